#include "core/jit/mlir/memory/partial_writes.h"

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

using Pin = mlir::UnrealizedConversionCastOp;
constexpr llvm::StringLiteral pin_mark = "wattlab.keeps_init";

}  // namespace

void pin_inits(mlir::ModuleOp module) {
  namespace linalg = mlir::linalg;
  for (auto operation : collect<linalg::LinalgOp>(module)) {
    if (!mlir::isa<linalg::GenericOp, linalg::ReduceOp>(*operation)) continue;
    for (mlir::OpOperand& init : operation.getDpsInitsMutable()) {
      if (is_memref(init.get()) || writes_all_of(operation, init)) continue;
      mlir::OpOperand* yielded = operation.getMatchingYieldValue(&init);
      const mlir::Value old = operation.getMatchingBlockArgument(&init);
      // A use in a sum or the like stays; any other could be folded away.
      if (llvm::is_contained(old.getUsers(), yielded->get().getDefiningOp()) &&
          spans(operation, init)) {
        continue;
      }
      mlir::OpBuilder builder(yielded->getOwner());
      auto pin = Pin::create(builder, operation.getLoc(), mlir::TypeRange(old.getType()),
                             mlir::ValueRange{yielded->get(), old});
      pin->setAttr(pin_mark, builder.getUnitAttr());
      yielded->set(pin.getResult(0));
    }
  }
}

void unpin_inits(mlir::ModuleOp module) {
  for (auto pin : collect<Pin>(module)) {
    if (!pin->hasAttr(pin_mark)) continue;
    pin.getResult(0).replaceAllUsesWith(pin.getOperand(0));
    pin.erase();
  }
}

}  // namespace wattlab::jit
