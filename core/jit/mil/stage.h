#pragma once

#include "core/jit/mil/print_module.h"
#include "core/jit/mlir/compiler.h"
#include "core/mil/ops/ir/interpret.h"

namespace wattlab::jit {

/// A printed module, compiled. These functions throw mil::ir::Refusal.
class Stage {
 public:
  /// `known` holds each of the module's parameters.
  Stage(MlirCompiler& compiler, const GraphSlice& slice, const PrintedModule& module,
        const mil::ir::Known& known, const CompileOptions& options);

  Kernel& kernel() const { return *kernel_; }
  /// Replaces what the next bind() gives to a parameter.
  void set(std::size_t parameter, const Tensor& data);
  Status bind() { return kernel_->bind(arguments_); }

 private:
  std::vector<Argument> arguments_;
  std::unique_ptr<Kernel> kernel_;
};

/// Adds `roots` to `known`: by the interpreter where that is quicker than compiling, and otherwise
/// by a kernel that runs once.
void evaluate(MlirCompiler& compiler, std::span<const mil::ir::Node* const> roots,
              mil::ir::Known& known);

}  // namespace wattlab::jit
