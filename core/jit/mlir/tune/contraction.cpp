#include "core/jit/mlir/tune/contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace linalg = mlir::linalg;
using mlir::Value;
using Factor = Contraction::Factor;

std::optional<Factor> match_factor(linalg::LinalgOp operation, Value value) {
  Factor factor{.cast = value.getDefiningOp()};
  if (factor.cast != nullptr) {
    if (!mlir::isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(
            factor.cast)) {
      return std::nullopt;
    }
    value = factor.cast->getOperand(0);
  }
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
  if (!argument || argument.getOwner() != operation.getBlock() || argument.getArgNumber() > 1) {
    return std::nullopt;
  }
  factor.operand = argument.getArgNumber();
  factor.stored = value.getType();
  const bool in_whole_bytes = value.getType().getIntOrFloatBitWidth() % 8 == 0;
  return in_whole_bytes ? std::optional(factor) : std::nullopt;
}

std::optional<Contraction> match_body(linalg::LinalgOp operation) {
  if (operation.getNumDpsInputs() != 2 || operation.getNumDpsInits() != 1 ||
      operation.getBlock()->getNumArguments() != 3 ||
      !llvm::all_of(operation->getOperandTypes(), llvm::IsaPred<mlir::MemRefType>)) {
    return std::nullopt;
  }
  const Value total = operation.getBlock()->getArgument(2);
  const mlir::Type type = total.getType();
  mlir::Operation* sum = operation.getBlock()->back().getOperand(0).getDefiningOp();
  if (!(type.isF16() || type.isBF16() || type.isF32() || type.isF64() || type.isInteger(32) ||
        type.isInteger(64)) ||
      !mlir::isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), total)) {
    return std::nullopt;
  }
  mlir::Operation* term = sum->getOperand(sum->getOperand(0) == total ? 1 : 0).getDefiningOp();
  if (!mlir::isa_and_present<arith::MulFOp, arith::MulIOp>(term)) return std::nullopt;
  const auto left = match_factor(operation, term->getOperand(0));
  const auto right = match_factor(operation, term->getOperand(1));
  if (!left || !right) return std::nullopt;
  return Contraction{{*left, *right}, type};
}

}  // namespace

std::optional<Contraction> match_contraction(linalg::LinalgOp operation) {
  using enum Contraction::Group;
  constexpr unsigned a = 0;
  constexpr unsigned b = 1;
  constexpr unsigned c = 2;
  std::optional<Contraction> product = match_body(operation);
  if (!product) return std::nullopt;
  const auto maps = operation.getIndexingMapsArray();
  const auto extents = operation.getStaticLoopRanges();
  const auto moves = [&](unsigned factor, unsigned loop) {
    return maps[product->factors[factor].operand].isFunctionOfDim(loop);
  };
  // Vectors run along the output's last dimension, and B is the factor that has it.
  for (const mlir::AffineExpr result : llvm::reverse(maps[c].getResults())) {
    const auto last = mlir::dyn_cast<mlir::AffineDimExpr>(result);
    if (!last || extents[last.getPosition()] == 1) continue;
    if (moves(a, last.getPosition())) std::swap(product->factors[a], product->factors[b]);
    if (moves(a, last.getPosition())) return std::nullopt;
    break;
  }

  std::array<double, depth + 1> sizes{1, 1, 1, 1};
  for (unsigned loop = 0; loop < extents.size(); ++loop) {
    Contraction::Group group = moves(a, loop) ? rows : columns;
    if (moves(a, loop) == moves(b, loop)) group = batch;
    if (!maps[c].isFunctionOfDim(loop)) group = depth;
    product->groups.push_back(group);
    sizes[group] *= mlir::ShapedType::isDynamic(extents[loop]) ? 1e6 : double(extents[loop]);
  }
  const bool pays = sizes[rows] >= 4 && sizes[columns] >= 4 && sizes[depth] >= 2 &&
                    sizes[rows] * sizes[columns] * sizes[depth] >= 2048;
  return pays ? product : std::nullopt;
}

}  // namespace wattlab::jit
