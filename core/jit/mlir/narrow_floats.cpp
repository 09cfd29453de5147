#include "core/jit/mlir/narrow_floats.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using Builder = mlir::ImplicitLocOpBuilder;
using Predicate = arith::CmpIPredicate;
using llvm::APFloat;
using mlir::Operation;
using mlir::Value;

bool is_narrow(mlir::Type type) {
  auto real = mlir::dyn_cast<mlir::FloatType>(mlir::getElementTypeOrSelf(type));
  return real && real.getWidth() <= 8 && !mlir::isa<mlir::BaseMemRefType>(type);
}

/// The one format with neither a sign nor a mantissa, which upstream converts.
bool is_scale(mlir::Type type) {
  return mlir::isa<mlir::Float8E8M0FNUType>(mlir::getElementTypeOrSelf(type));
}

/// A mask's region holds one operation and no more.
Builder in_front_of(Operation* operation) {
  Operation* parent = operation->getParentOp();
  return {operation->getLoc(), mlir::isa<vector::MaskOp>(parent) ? parent : operation};
}

struct Format {
  explicit Format(mlir::Type type) {
    const auto& format =
        mlir::cast<mlir::FloatType>(mlir::getElementTypeOrSelf(type)).getFloatSemantics();
    const auto bits_of = [](const APFloat& number) {
      return number.bitcastToAPInt().getZExtValue();
    };
    width = APFloat::semanticsSizeInBits(format);
    mantissa = static_cast<int>(APFloat::semanticsPrecision(format)) - 1;
    least_exponent = APFloat::semanticsMinExponent(format);
    sign = std::uint64_t{1} << (width - 1);
    largest = bits_of(APFloat::getLargest(format));
    has_infinity = APFloat::semanticsHasInf(format);
    nan = APFloat::semanticsHasNaN(format) ? bits_of(APFloat::getNaN(format)) : largest;
    overflow = has_infinity ? largest + 1 : nan;
  }

  /// In the FNUZ formats, the bits of a negative zero are the one NaN.
  bool has_negative_zero() const { return nan != sign; }

  unsigned width = 0;
  int mantissa = 0;
  int least_exponent = 0;
  bool has_infinity = false;
  // The bits of these values.
  std::uint64_t sign = 0;
  std::uint64_t largest = 0;
  std::uint64_t nan = 0;
  std::uint64_t overflow = 0;
};

/// Converts between a narrow float and `f32` or `f64`, in integers as wide as the latter.
class Conversion {
 public:
  Conversion(Builder& code, mlir::Type narrow, mlir::Type wide)
      : code_(code),
        narrow_(narrow),
        wide_(wide),
        narrow_type_(narrow),
        wide_type_(wide),
        byte_(with_element(narrow, code.getIntegerType(narrow_.width))),
        word_(with_element(wide, code.getIntegerType(wide_.width))) {}

  Value widen(Value narrow) {
    const Value bits = arith::ExtUIOp::create(code_, word_, bitcast(byte_, narrow));
    const Value size = with<arith::AndIOp>(bits, narrow_.sign - 1);
    const Value normal = with<arith::AddIOp>(with<arith::ShLIOp>(size, dropped()), rebias());
    const Value subnormal = arith::MulFOp::create(
        code_, arith::SIToFPOp::create(code_, wide_type_, size), power_of_two(0));
    Value result = choose(size, Predicate::ult, std::uint64_t{1} << narrow_.mantissa,
                          bitcast(word_, subnormal), normal);
    result = choose(size, Predicate::ugt, narrow_.largest, number(wide_.nan), result);
    if (narrow_.has_infinity) {
      result = choose(size, Predicate::eq, narrow_.overflow, number(wide_.overflow), result);
    }
    if (!narrow_.has_negative_zero()) {
      result = choose(bits, Predicate::eq, narrow_.nan, number(wide_.nan), result);
    }
    const Value sign =
        with<arith::ShLIOp>(with<arith::AndIOp>(bits, narrow_.sign), wide_.width - narrow_.width);
    return bitcast(wide_type_, arith::OrIOp::create(code_, result, sign));
  }

  Value narrow(Value wide) {
    const Value bits = bitcast(word_, wide);
    const Value size = with<arith::AndIOp>(bits, wide_.sign - 1);
    const Value odd = with<arith::AndIOp>(with<arith::ShRUIOp>(size, dropped()), 1);
    const std::uint64_t below_half = (std::uint64_t{1} << (dropped() - 1)) - 1;
    const Value normal = with<arith::ShRUIOp>(
        with<arith::SubIOp>(arith::AddIOp::create(code_, size, odd), rebias() - below_half),
        dropped());
    // Adding a number whose last bit is worth the least subnormal leaves the rounding to the adder.
    const Value pivot = power_of_two(wide_.mantissa);
    const Value sum = arith::AddFOp::create(code_, bitcast(wide_type_, size), pivot);
    const Value subnormal =
        arith::SubIOp::create(code_, bitcast(word_, sum), bitcast(word_, pivot));
    const std::uint64_t least_normal = rebias() + (std::uint64_t{1} << wide_.mantissa);
    Value result = choose(size, Predicate::ult, least_normal, subnormal, normal);
    result = choose(result, Predicate::ugt, narrow_.largest, number(narrow_.overflow), result);
    result = choose(size, Predicate::ugt, wide_.overflow, number(narrow_.nan), result);
    Value sign =
        with<arith::ShRUIOp>(with<arith::AndIOp>(bits, wide_.sign), wide_.width - narrow_.width);
    if (!narrow_.has_negative_zero()) sign = choose(result, Predicate::eq, 0, number(0), sign);
    return bitcast(narrow_type_, arith::TruncIOp::create(
                                     code_, byte_, arith::OrIOp::create(code_, result, sign)));
  }

 private:
  int dropped() const { return wide_.mantissa - narrow_.mantissa; }
  /// The difference between the exponents' biases, in the place of the wide exponent.
  std::uint64_t rebias() const {
    return static_cast<std::uint64_t>(narrow_.least_exponent - wide_.least_exponent)
           << wide_.mantissa;
  }

  Value constant(mlir::Type type, mlir::TypedAttr value) {
    if (const auto lanes = mlir::dyn_cast<mlir::VectorType>(type)) {
      value = mlir::DenseElementsAttr::get(lanes, mlir::Attribute(value));
    }
    return arith::ConstantOp::create(code_, value);
  }
  Value number(std::uint64_t bits) {
    return constant(word_, code_.getIntegerAttr(mlir::getElementTypeOrSelf(word_),
                                                llvm::APInt(wide_.width, bits)));
  }
  /// The least narrow subnormal, doubled that many times.
  Value power_of_two(int doublings) {
    const double value = std::ldexp(1, narrow_.least_exponent - narrow_.mantissa + doublings);
    return constant(wide_type_, code_.getFloatAttr(mlir::getElementTypeOrSelf(wide_type_), value));
  }
  Value bitcast(mlir::Type type, Value value) {
    return arith::BitcastOp::create(code_, type, value);
  }
  template <typename Op>
  Value with(Value left, std::uint64_t right) {
    return Op::create(code_, left, number(right));
  }
  Value choose(Value left, Predicate predicate, std::uint64_t right, Value yes, Value no) {
    const Value holds = arith::CmpIOp::create(code_, predicate, left, number(right));
    return arith::SelectOp::create(code_, holds, yes, no);
  }

  Builder& code_;
  Format narrow_;
  Format wide_;
  mlir::Type narrow_type_;
  mlir::Type wide_type_;
  mlir::Type byte_;
  mlir::Type word_;
};

/// Any float as `f32`, or as `f64` if it is wider, so that it is not rounded twice.
Value as_wide(Builder& code, Value value) {
  const unsigned width = mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  const mlir::Type wide =
      with_element(value.getType(), width > 32 ? code.getF64Type() : code.getF32Type());
  if (value.getType() == wide) return value;
  if (width > 64) return arith::TruncFOp::create(code, wide, value);
  if (width > 8 || is_scale(value.getType())) return arith::ExtFOp::create(code, wide, value);
  return Conversion(code, value.getType(), wide).widen(value);
}

Value converted(Builder& code, Value value, mlir::Type type) {
  value = as_wide(code, value);
  if (value.getType() == type) return value;
  if (is_narrow(type) && !is_scale(type)) {
    return Conversion(code, type, value.getType()).narrow(value);
  }
  if (mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() >
      mlir::getElementTypeOrSelf(value).getIntOrFloatBitWidth()) {
    return arith::ExtFOp::create(code, type, value);
  }
  return arith::TruncFOp::create(code, type, value);
}

bool computes_with_narrow_floats(Operation* operation) {
  const llvm::StringRef dialect = operation->getName().getDialectNamespace();
  const bool computes =
      dialect == "math" ||
      (dialect == "arith" &&
       !mlir::isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(operation)) ||
      mlir::isa<vector::ContractionOp, vector::FMAOp, vector::MultiDimReductionOp,
                vector::OuterProductOp, vector::PrintOp, vector::ReductionOp, vector::ScanOp>(
          operation);
  return computes && (llvm::any_of(operation->getOperandTypes(), is_narrow) ||
                      llvm::any_of(operation->getResultTypes(), is_narrow));
}

void compute_wide(Operation* operation) {
  Builder code = in_front_of(operation);
  if (mlir::isa<arith::ExtFOp, arith::TruncFOp>(operation)) {
    auto rounding = mlir::dyn_cast<arith::TruncFOp>(operation);
    if (rounding && rounding.getRoundingmode().value_or(arith::RoundingMode::to_nearest_even) !=
                        arith::RoundingMode::to_nearest_even) {
      operation->emitError("a float of 8 bits or fewer can only be rounded to_nearest_even");
      return;
    }
    Value result = operation->getResult(0);
    result.replaceAllUsesWith(converted(code, operation->getOperand(0), result.getType()));
    operation->erase();
    return;
  }
  for (mlir::OpOperand& operand : operation->getOpOperands()) {
    if (is_narrow(operand.get().getType())) operand.set(as_wide(code, operand.get()));
  }
  auto mask = mlir::dyn_cast<vector::MaskOp>(operation->getParentOp());
  Operation* outermost = mask ? mask.getOperation() : operation;
  code.setInsertionPointAfter(outermost);
  for (auto [own, result] : llvm::zip(operation->getResults(), outermost->getResults())) {
    const mlir::Type narrow = result.getType();
    if (!is_narrow(narrow)) continue;
    const auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    own.setType(with_element(narrow, code.getF32Type()));
    result.setType(own.getType());
    const Value rounded = converted(code, result, narrow);
    for (mlir::OpOperand* use : uses) use->set(rounded);
  }
}

mlir::Type sum_type(vector::ContractionOp product) {
  return mlir::getElementTypeOrSelf(product.getAccType());
}

/// Integers are taken as signed, as the operation's definition says.
Value promoted(Builder& code, Value factor, mlir::Type element) {
  const mlir::Type own = mlir::getElementTypeOrSelf(factor);
  const mlir::Type type = with_element(factor.getType(), element);
  if (own == element || !own.isIntOrFloat() || !element.isIntOrFloat()) return factor;
  if (own.isFloat()) return element.isFloat() ? converted(code, factor, type) : factor;
  if (element.isFloat()) return arith::SIToFPOp::create(code, type, factor);
  if (own.getIntOrFloatBitWidth() > element.getIntOrFloatBitWidth()) {
    return arith::TruncIOp::create(code, type, factor);
  }
  return arith::ExtSIOp::create(code, type, factor);
}

}  // namespace

void widen_contractions(Passes& passes) {
  auto products = collect<vector::ContractionOp>(passes.module());
  llvm::erase_if(products, [](vector::ContractionOp product) {
    return product.getLhsType().getElementType() == sum_type(product) &&
           product.getRhsType().getElementType() == sum_type(product);
  });
  if (products.empty()) return;
  passes.apply("wattlab-widen-contractions", [&](mlir::ModuleOp) {
    for (vector::ContractionOp product : products) {
      Builder code = in_front_of(product);
      for (mlir::OpOperand* factor : {&product.getLhsMutable(), &product.getRhsMutable()}) {
        factor->set(promoted(code, factor->get(), sum_type(product)));
      }
    }
  });
}

void lower_narrow_floats(Passes& passes) {
  auto found = collect<Operation*>(passes.module());
  llvm::erase_if(found, std::not_fn(computes_with_narrow_floats));
  if (found.empty()) return;
  const bool has_scales = llvm::any_of(found, [](Operation* operation) {
    return llvm::any_of(operation->getOperandTypes(), is_scale) ||
           llvm::any_of(operation->getResultTypes(), is_scale);
  });
  passes.apply("wattlab-lower-narrow-floats", [&](mlir::ModuleOp) {
    for (Operation* operation : found) compute_wide(operation);
  });
  if (has_scales) passes.run("arith-expand{include-f8e8m0}");
}

}  // namespace wattlab::jit
