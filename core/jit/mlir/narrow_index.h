#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace wattlab::jit {

/// What `convert-to-llvm` does, with `index` as i32. That pass has no option for the width, and
/// takes it from the data layout only since MLIR 22.
void convert_to_llvm_with_32_bit_index(mlir::ModuleOp module);

}  // namespace wattlab::jit
