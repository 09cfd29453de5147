#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::jit {

using Nodes = std::vector<const mil::ir::Node*>;

/// Merges each elementwise node that is read once, with no element twice, into its reader. That
/// saves a pass over memory at run time and a loop nest at compile time.
class Fusion {
 public:
  Fusion(std::span<const mil::ir::Node* const> roots,
         const std::function<bool(const mil::ir::Node&)>& is_given);

  /// What is left to compute at one depth of loops, in order. A reshape is no statement.
  Nodes statements(const Nodes& roots, int depth) const;
  /// The operands of a statement, now that others are merged into it.
  Nodes reads(const mil::ir::Node& node) const;
  /// The id of the last statement that reads a node's elements; the largest number for a root.
  std::size_t last_reader(const mil::ir::Node* node) const { return last_readers_.at(node); }
  /// A Compute's formula, or an Update's target followed by its formula.
  const mil::ir::Index& formulas(const mil::ir::Node* node) const { return formulas_.at(node); }
  /// A statement, and the nodes that are merged into it.
  Nodes members(const mil::ir::Node* statement) const;

 private:
  void count_reads(const mil::ir::Node& node);
  void merge_into(const mil::ir::Node& reader);

  std::function<bool(const mil::ir::Node&)> is_given_;
  std::unordered_map<const mil::ir::Node*, std::size_t> last_readers_;
  std::unordered_map<const mil::ir::Node*, int> reads_;
  std::unordered_map<const mil::ir::Node*, mil::ir::Index> formulas_;
  std::unordered_set<const mil::ir::Node*> merged_;
};

/// The arithmetic of a node's own formula over all of its elements, with one step for each store.
double steps_of(const mil::ir::Node& node);

}  // namespace wattlab::jit
