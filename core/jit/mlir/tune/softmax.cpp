#include "core/jit/mlir/tune/softmax.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/accesses.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
using mlir::Operation;
using mlir::Value;
using mlir::linalg::LinalgOp;
using Steps = llvm::ArrayRef<LinalgOp>;

/// A value in the body of the last of `steps`.
struct Element {
  Steps steps;
  Value value;

  /// Follows a block argument back to what earlier steps stored there.
  Element origin() const {
    LinalgOp reader = steps.back();
    const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
    if (!argument || argument.getOwner() != reader.getBlock()) return *this;
    const Value operand = reader.getMatchingOpOperand(argument)->get();
    if (!mlir::isa<mlir::MemRefType>(operand.getType())) return {steps, operand};
    for (Steps earlier = steps.drop_back(); !earlier.empty(); earlier = earlier.drop_back()) {
      LinalgOp writer = earlier.back();
      for (mlir::OpOperand& output : writer.getDpsInitsMutable()) {
        if (output.get() != operand) continue;
        if (!spans(writer, output)) return *this;
        return Element{earlier, writer.getMatchingYieldValue(&output)->get()}.origin();
      }
    }
    return *this;
  }
};

/// A step of a reduction that starts from a constant.
struct Reduction {
  mlir::OpOperand* term = nullptr;
  llvm::APFloat start;
};

std::optional<Reduction> match_reduction(Steps steps, Operation* combiner) {
  LinalgOp step = steps.back();
  if (combiner == nullptr || step.isAllParallelLoops() || step.getNumDpsInits() != 1 ||
      step.getBlock()->back().getOperand(0).getDefiningOp() != combiner) {
    return std::nullopt;
  }
  const Value total = step.getRegionOutputArgs().front();
  llvm::APFloat start(0.0F);
  if (!total.getType().isF32() || !total.hasOneUse() || *total.user_begin() != combiner ||
      !mlir::matchPattern(Element{steps, total}.origin().value, mlir::m_ConstantFloat(&start))) {
    return std::nullopt;
  }
  return Reduction{&combiner->getOpOperand(combiner->getOperand(0) == total ? 1 : 0), start};
}

/// x86 has a maximum of one instruction only where LLVM knows that it meets no NaN.
void skip_nans_first(Steps steps, arith::MaxNumFOp maximum) {
  const auto reduction = match_reduction(steps, maximum);
  if (!reduction || reduction->start.isNaN()) return;
  mlir::ImplicitLocOpBuilder code(maximum.getLoc(), maximum);
  const Value term = reduction->term->get();
  const Value start =
      arith::ConstantOp::create(code, code.getFloatAttr(term.getType(), reduction->start));
  const Value counts = arith::CmpFOp::create(code, arith::CmpFPredicate::OGT, term, start);
  reduction->term->set(arith::SelectOp::create(code, counts, term, start));
  maximum.setFastmath(arith::FastMathFlags::nnan | arith::FastMathFlags::nsz);
}

/// Such a sum is never subnormal, so its reciprocal does not overflow.
bool is_sum_of_exponentials(const Element& element) {
  const auto sum = match_reduction(element.steps, element.value.getDefiningOp<arith::AddFOp>());
  return sum && sum->start.isZero() &&
         Element{element.steps, sum->term->get()}.origin().value.getDefiningOp<mlir::math::ExpOp>();
}

/// LLVM takes the reciprocal out of the loop along the row.
void multiply_by_reciprocal(Steps steps, arith::DivFOp quotient) {
  if (!is_sum_of_exponentials(Element{steps, quotient.getRhs()}.origin())) return;
  mlir::ImplicitLocOpBuilder code(quotient.getLoc(), quotient);
  const Value one = arith::ConstantOp::create(code, code.getF32FloatAttr(1));
  const Value reciprocal = arith::DivFOp::create(code, one, quotient.getRhs());
  quotient->replaceAllUsesWith(arith::MulFOp::create(code, quotient.getLhs(), reciprocal));
  quotient.erase();
}

}  // namespace

void simplify_softmax(Steps steps) {
  for (; !steps.empty(); steps = steps.drop_back()) {
    for (auto maximum : collect<arith::MaxNumFOp>(steps.back())) skip_nans_first(steps, maximum);
    for (auto quotient : collect<arith::DivFOp>(steps.back())) {
      multiply_by_reciprocal(steps, quotient);
    }
  }
}

}  // namespace wattlab::jit
