#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::jit {

/// Merges each elementwise node that is read once, with no element twice, into its reader. That
/// saves a pass over memory at run time and a loop nest at compile time.
class Fusion {
 public:
  Fusion(std::span<const mil::ir::Node* const> roots,
         const std::function<bool(const mil::ir::Node&)>& is_given);

  bool is_merged(const mil::ir::Node* node) const { return merged_.contains(node); }
  /// A Compute's formula, or an Update's target followed by its formula.
  const mil::ir::Index& formulas(const mil::ir::Node* node) const { return formulas_.at(node); }

 private:
  void count_reads(const mil::ir::Node& node);
  void merge_into(const mil::ir::Node& reader);

  std::unordered_map<const mil::ir::Node*, int> reads_;
  std::unordered_map<const mil::ir::Node*, mil::ir::Index> formulas_;
  std::unordered_set<const mil::ir::Node*> merged_;
};

}  // namespace wattlab::jit
