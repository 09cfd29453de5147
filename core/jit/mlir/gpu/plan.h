#pragma once

#include <mlir/Dialect/GPU/IR/GPUDialect.h>

#include <span>

#include "core/jit/mlir/ir.h"
#include "core/kernel/launch_plan.h"
#include "core/kernel/signature.h"

namespace wattlab::jit {

/// Describes launches, and calls each buffer by the same name in all of them.
class Planner {
 public:
  /// The parameters of `entries` keep their names.
  explicit Planner(std::span<const Signature> entries) : entries_(entries) {}

  PlannedKernel describe(mlir::gpu::LaunchFuncOp launch, mlir::gpu::GPUFuncOp kernel);
  std::string name_of(mlir::Value buffer);

 private:
  std::span<const Signature> entries_;
  llvm::DenseMap<mlir::Value, std::size_t> temporaries_;
};

}  // namespace wattlab::jit
