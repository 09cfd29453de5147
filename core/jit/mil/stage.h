#pragma once

#include <map>

#include "core/jit/mil/print_module.h"
#include "core/jit/mlir/compiler.h"

namespace wattlab::jit {

/// A slice of a graph, compiled.
class Stage {
 public:
  Kernel& kernel() const { return *kernel_; }
  const std::string& mlir() const { return mlir_; }
  /// Binds the weights, and the model's arguments if any are given.
  Status bind(std::span<const Argument> inputs);
  /// Restores those of the model's states that are named.
  Status restore(std::span<const Argument> inputs, std::span<const std::string> names);
  /// For each parameter of the MLIR that takes one of the model's arguments, that one's name.
  std::map<std::string, std::string> names_of(std::span<const Argument> inputs) const;

 private:
  friend class StageCompiler;

  std::string mlir_;
  std::vector<Argument> arguments_;
  std::map<std::size_t, std::size_t> argument_of_input_;
  std::unique_ptr<Kernel> kernel_;
};

/// Its functions throw mil::ir::Refusal.
class StageCompiler {
 public:
  StageCompiler(MlirCompiler& compiler, const mil::Program& program, GridDevice device = {})
      : compiler_(compiler), program_(program), device_(std::move(device)) {}

  /// First works out what the slice takes as given.
  Stage compile(const GraphSlice& slice, mil::ir::Known& known,
                const CompileOptions& options) const;

  /// Adds `roots` to `known`: by the interpreter where that is quicker than compiling, and
  /// otherwise by a kernel that runs once.
  void evaluate(std::span<const mil::ir::Node* const> roots, mil::ir::Known& known) const;

 private:
  void run_once(std::span<const mil::ir::Node* const> roots, mil::ir::Known& known) const;

  MlirCompiler& compiler_;
  const mil::Program& program_;
  GridDevice device_;
};

}  // namespace wattlab::jit
