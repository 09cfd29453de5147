#pragma once

#include <mlir/Dialect/Linalg/IR/Linalg.h>

namespace wattlab::jit {

/// Makes the maximum and the division of a softmax cheaper, if `steps` has them. The steps are
/// operations on memrefs that follow one another.
void simplify_softmax(llvm::ArrayRef<mlir::linalg::LinalgOp> steps);

}  // namespace wattlab::jit
