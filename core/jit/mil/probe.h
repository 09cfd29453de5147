#pragma once

#include <cstddef>

#include "core/jit/mil/fuse.h"
#include "core/jit/mil/print_formula.h"

namespace wattlab::mil {
class Lowering;
struct Lowered;
}  // namespace wattlab::mil

namespace wattlab::jit {

class MlirCompiler;
class StageCompiler;
struct GraphSlice;

/// Follows a model as it runs, through calls that are compiled into it. Such a model has a
/// function for each group of statements, so that no work moves across a call.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  virtual ~Probe() = default;

  // At each compile, in this order.
  virtual void prepare(mil::Lowering& /*lowering*/) {}
  virtual void attach(mil::Lowered& lowered, const GraphSlice& slice,
                      const StageCompiler& compiler) = 0;
  /// Whether to call `tick` after these nodes, which run as one. The first group is empty.
  virtual bool times(const Nodes& /*group*/) { return false; }
  /// The nodes to call `observe` with, in the order of their ids.
  const Nodes& observed() const { return observed_; }

  // As the model runs.
  virtual void tick() {}
  virtual void observe(const std::byte* /*elements*/) {}

  void print_tick(MlirText& out) const;
  /// Prints nothing unless the node is observed.
  void print_observation(MlirText& out, const mil::ir::Node& node, const std::string& tensor) const;
  /// Of the functions that those two call.
  static std::string declarations();
  static void define_functions(MlirCompiler& compiler);

 protected:
  Nodes observed_;
};

}  // namespace wattlab::jit
