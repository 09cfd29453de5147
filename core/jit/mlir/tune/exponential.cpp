#include "core/jit/mlir/tune/exponential.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <numbers>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

/// The polynomial of least relative error for eʳ, where |r| ≤ ln 2 ÷ 2, from the highest power.
constexpr std::array coefficients{0.00829028990, 0.0418980643, 0.166676372,
                                  0.499991477,   0.999999702,  1.0};
/// A sum with this is rounded to a whole number, and has that number plus 126 in its lowest bits.
constexpr double rounder = (3 << 22) + 126;

/// eˣ is 2eʳ × 2ⁿ⁻¹. With 2ⁿ, the largest results would need an exponent that `f32` lacks.
Value write_exponential(mlir::ImplicitLocOpBuilder& code, Value x) {
  auto lanes = mlir::dyn_cast<mlir::VectorType>(x.getType());
  const auto constant = [&](mlir::TypedAttr value) -> Value {
    if (lanes)
      value = mlir::DenseElementsAttr::get(lanes.clone(value.getType()), mlir::Attribute(value));
    return arith::ConstantOp::create(code, value);
  };
  const auto number = [&](double value) {
    return constant(code.getF32FloatAttr(static_cast<float>(value)));
  };
  const auto multiply_add = [&](Value a, Value b, Value c) -> Value {
    return mlir::math::FmaOp::create(code, a, b, c);
  };
  // Past these the result is 0 or infinite. NaN fails both comparisons, and stays.
  for (const auto& [beyond, end] :
       {std::pair{arith::CmpFPredicate::OLT, -87.5}, {arith::CmpFPredicate::OGT, 89.0}}) {
    const Value limit = number(end);
    x = arith::SelectOp::create(code, arith::CmpFOp::create(code, beyond, x, limit), limit, x);
  }
  const Value rounded = multiply_add(x, number(std::numbers::log2e), number(rounder));
  const Value n = arith::SubFOp::create(code, rounded, number(rounder));
  const Value r = multiply_add(n, number(-std::numbers::ln2), x);
  Value sum = number(2 * coefficients.front());
  for (const double next : llvm::drop_begin(coefficients))
    sum = multiply_add(sum, r, number(2 * next));

  const Value mantissa_bits = constant(code.getI32IntegerAttr(23));
  const Value bits = arith::BitcastOp::create(code, mantissa_bits.getType(), rounded);
  const Value scale =
      arith::BitcastOp::create(code, x.getType(), arith::ShLIOp::create(code, bits, mantissa_bits));
  return arith::MulFOp::create(code, sum, scale);
}

}  // namespace

void expand_exponentials(mlir::ModuleOp module) {
  for (auto exponential : collect<mlir::math::ExpOp>(module)) {
    const mlir::Type type = exponential.getType();
    const unsigned width = mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth();
    if (width > 32) continue;
    mlir::ImplicitLocOpBuilder code(exponential.getLoc(), exponential);
    const mlir::Type wide = with_element(type, code.getF32Type());
    Value value = exponential.getOperand();
    if (type != wide) value = arith::ExtFOp::create(code, wide, value);
    value = write_exponential(code, value);
    if (type != wide) value = arith::TruncFOp::create(code, type, value);
    exponential.replaceAllUsesWith(value);
    exponential.erase();
  }
}

}  // namespace wattlab::jit
