#include "core/jit/ptx/translate/lanes.h"

#include <algorithm>

namespace wattlab::jit::simt {
namespace {

using Op = llvm::Instruction;

std::uint64_t offset_of(const Lanes& a, int lane) {
  return a.pattern() == nullptr ? 0 : (*a.pattern())[lane];
}

llvm::Constant* constant_of(llvm::Type* type, std::int64_t value) {
  return llvm::ConstantInt::get(
      type,
      llvm::APInt(64, static_cast<std::uint64_t>(value)).sextOrTrunc(type->getIntegerBitWidth()));
}

llvm::Constant* constant_vector(llvm::Type* type, const Pattern& values) {
  PerLane<llvm::Constant*> elements{};
  for (int lane = 0; lane < warp_size; ++lane) elements[lane] = constant_of(type, values[lane]);
  return llvm::ConstantVector::get(elements);
}

/// Whether the pattern stays within the low bits that are zero in lane 0, so that adding is `or`.
bool is_disjoint(const Lanes& a) {
  const unsigned zeros = std::min<unsigned>(a.builder().bounds(a.first()).low_zeros, a.bits() - 1);
  return std::ranges::all_of(*a.pattern(),
                             [zeros](std::uint64_t offset) { return offset >> zeros == 0; });
}

/// The result's pattern, if the operation keeps one.
std::optional<Pattern> pattern_after(Op::BinaryOps operation, const Lanes& a, const Lanes& b) {
  if (a.is_vector() || b.is_vector()) return std::nullopt;
  const auto factor = static_cast<std::uint64_t>(b.constant().value_or(0));
  const bool linear = operation == Op::Add || operation == Op::Sub;
  if (!linear && !b.constant()) return std::nullopt;
  const bool bitwise = operation == Op::And || operation == Op::LShr || operation == Op::AShr;
  if (bitwise ? !is_disjoint(a) : !linear && operation != Op::Mul && operation != Op::Shl) {
    return std::nullopt;
  }
  Pattern pattern{};
  for (int lane = 0; lane < warp_size; ++lane) {
    const std::uint64_t x = offset_of(a, lane);
    const std::uint64_t y = offset_of(b, lane);
    pattern[lane] = operation == Op::Add   ? x + y
                    : operation == Op::Sub ? x - y
                    : operation == Op::Mul ? x * factor
                    : operation == Op::Shl ? x << factor % 64
                    : operation == Op::And ? x & factor
                                           : x >> factor % 64;
  }
  return pattern;
}

/// Whether no lane wraps around, so that extending lane 0 extends them all.
bool extends_exactly(const Lanes& a, bool is_signed) {
  const auto [least, most] = std::ranges::minmax(*a.pattern());
  const llvm::ConstantRange range = a.builder().bounds(a.first()).range;
  if (is_signed) {
    return llvm::isIntN(a.bits(), range.getSignedMin().getSExtValue() + least) &&
           llvm::isIntN(a.bits(), range.getSignedMax().getSExtValue() + most);
  }
  return llvm::isUIntN(a.bits(), range.getUnsignedMin().getZExtValue() + least) &&
         llvm::isUIntN(a.bits(), range.getUnsignedMax().getZExtValue() + most);
}

std::pair<llvm::Value*, llvm::Value*> alike(const Lanes& a, const Lanes& b) {
  if (a.is_uniform() && b.is_uniform()) return {a.first(), b.first()};
  return {a.vector(), b.vector()};
}

Lanes arithmetic(Op::BinaryOps whole, Op::BinaryOps real, const Lanes& a, const Lanes& b) {
  return binary(a.type()->isFloatingPointTy() ? real : whole, a, b);
}

unsigned low_zeros_after(unsigned opcode, const Bounds& a, const Bounds& b) {
  const llvm::APInt* count = b.range.getSingleElement();
  const auto shift = static_cast<unsigned>(count == nullptr ? 0 : count->getLimitedValue(64));
  switch (opcode) {
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Xor:
      return std::min(a.low_zeros, b.low_zeros);
    case Op::And:
      return std::max(a.low_zeros, b.low_zeros);
    case Op::Mul:
      return a.low_zeros + b.low_zeros;
    case Op::Shl:
      return a.low_zeros + shift;
    case Op::LShr:
    case Op::AShr:
      return count == nullptr ? 0 : a.low_zeros - std::min(a.low_zeros, shift);
    default:
      return 0;
  }
}

}  // namespace

Lanes Builder::integer(int bits, std::int64_t value) {
  return {*this, constant_of(getIntNTy(bits), value)};
}

Lanes Builder::uniform(llvm::Value* scalar) { return {*this, scalar}; }

Lanes Builder::patterned(llvm::Value* first, const Pattern& pattern) {
  Pattern wrapped{};
  for (int lane = 0; lane < warp_size; ++lane) {
    wrapped[lane] = llvm::SignExtend64(pattern[lane], first->getType()->getIntegerBitWidth());
  }
  if (wrapped == Pattern{}) return uniform(first);
  return {*this, first, &patterns_.emplace_back(wrapped)};
}

Lanes Builder::table(int bits, const Pattern& values) {
  return {*this, constant_vector(getIntNTy(bits), values)};
}

Lanes Builder::lane_index() {
  Pattern pattern{};
  for (int lane = 0; lane < warp_size; ++lane) pattern[lane] = lane;
  return patterned(getInt32(0), pattern);
}

Lanes Builder::lanes_of(llvm::Value* mask) {
  // Not a bitcast, which AVX2 would widen again for each use.
  Pattern bits{};
  for (int lane = 0; lane < warp_size; ++lane) bits[lane] = std::int64_t{1} << lane;
  const Lanes own = table(32, bits);
  return equal(uniform(mask) & own, own);
}

Bounds Builder::bounds(llvm::Value* scalar) {
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(scalar)) {
    return {number->getValue(), number->getValue().countr_zero()};
  }
  if (const auto found = bounds_.find(scalar); found != bounds_.end()) return found->second;
  return {llvm::ConstantRange::getFull(scalar->getType()->getIntegerBitWidth())};
}

void Builder::assume(llvm::Value* scalar, Bounds known) {
  known.low_zeros = std::min(known.low_zeros, known.range.getBitWidth());
  if (!llvm::isa<llvm::Constant>(scalar)) bounds_.try_emplace(scalar, std::move(known));
}

llvm::Value* Lanes::vector() const {
  if (is_vector()) return value_;
  llvm::Value* spread = builder_->CreateVectorSplat(warp_size, value_);
  if (pattern_ == nullptr) return spread;
  return builder_->CreateAdd(spread, constant_vector(type(), *pattern_));
}

llvm::Value* Lanes::mask() const {
  if (is_uniform()) return builder_->CreateSExt(value_, builder_->getInt32Ty());
  return builder_->CreateBitCast(vector(), builder_->getInt32Ty());
}

std::optional<std::int64_t> Lanes::constant() const {
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value_);
  if (number == nullptr || !is_uniform()) return std::nullopt;
  return number->getSExtValue();
}

std::optional<Pattern> Lanes::constants() const {
  if (!llvm::isa<llvm::Constant>(value_)) return std::nullopt;
  const auto* all = llvm::cast<llvm::Constant>(vector());
  Pattern values{};
  for (int lane = 0; lane < warp_size; ++lane) {
    const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(all->getAggregateElement(lane));
    if (number == nullptr) return std::nullopt;
    values[lane] = static_cast<std::int64_t>(number->getZExtValue());
  }
  return values;
}

Lanes Lanes::like(std::int64_t value) const {
  if (type()->isFloatingPointTy()) return like_real(static_cast<double>(value));
  return builder_->integer(bits(), value);
}

Lanes Lanes::like_real(double value) const {
  return {*builder_, llvm::ConstantFP::get(type(), value)};
}

Lanes Lanes::cast(Op::CastOps operation, llvm::Type* to) const {
  llvm::Value* from = plain();
  if (auto* earlier = llvm::dyn_cast<llvm::BitCastInst>(from);
      earlier != nullptr && operation == Op::BitCast) {
    from = earlier->getOperand(0);
  }
  if (!is_uniform()) to = llvm::FixedVectorType::get(to, warp_size);
  return {*builder_, builder_->CreateCast(operation, from, to)};
}

Lanes Lanes::resized(int to_bits, bool is_signed) const {
  if (to_bits == bits()) return *this;
  const Op::CastOps operation = to_bits < bits() ? Op::Trunc : is_signed ? Op::SExt : Op::ZExt;
  llvm::Type* to = builder_->getIntNTy(to_bits);
  if (is_vector() ||
      (pattern_ != nullptr &&
       (to_bits == 1 || (operation != Op::Trunc && !extends_exactly(*this, is_signed))))) {
    return cast(operation, to);
  }
  llvm::Value* first = builder_->CreateCast(operation, value_, to);
  const Bounds known = builder_->bounds(value_);
  builder_->assume(first, {known.range.castOp(operation, to_bits), known.low_zeros});
  return builder_->patterned(first, pattern_ == nullptr ? Pattern{} : *pattern_);
}

Lanes Lanes::as_float() const {
  if (type()->isFloatingPointTy()) return *this;
  return cast(Op::BitCast, bits() == 64 ? builder_->getDoubleTy() : builder_->getFloatTy());
}

Lanes Lanes::as_integer() const {
  return type()->isIntegerTy() ? *this : cast(Op::BitCast, builder_->getIntNTy(bits()));
}

Lanes binary(Op::BinaryOps operation, const Lanes& a, const Lanes& b) {
  Builder& builder = a.builder();
  if (Op::isCommutative(operation) && a.constant() && !b.constant()) return binary(operation, b, a);
  const bool zero_is_neutral =
      operation == Op::Add || operation == Op::Or || Op::isShift(operation);
  if (zero_is_neutral && b.constant() == 0) return a;
  const bool uniform = a.is_uniform() && b.is_uniform();
  const std::optional<Pattern> pattern = uniform ? Pattern{} : pattern_after(operation, a, b);
  if (!pattern) return {builder, builder.CreateBinOp(operation, a.vector(), b.vector())};
  llvm::Value* first = builder.CreateBinOp(operation, a.first(), b.first());
  if (!a.type()->isIntegerTy()) return builder.uniform(first);
  const Bounds x = builder.bounds(a.first());
  const Bounds y = builder.bounds(b.first());
  builder.assume(first, {x.range.binaryOp(operation, y.range), low_zeros_after(operation, x, y)});
  return builder.patterned(first, *pattern);
}

Lanes compare(llvm::CmpInst::Predicate predicate, const Lanes& a, const Lanes& b) {
  const auto [x, y] = alike(a, b);
  return {a.builder(), a.builder().CreateCmp(predicate, x, y)};
}

Lanes select(const Lanes& condition, const Lanes& if_true, const Lanes& if_false) {
  if (const auto known = condition.constant()) return *known != 0 ? if_true : if_false;
  Builder& builder = condition.builder();
  if (condition.is_uniform() && if_true.is_uniform() && if_false.is_uniform()) {
    return {builder, builder.CreateSelect(condition.first(), if_true.first(), if_false.first())};
  }
  return {builder, builder.CreateSelect(condition.vector(), if_true.vector(), if_false.vector())};
}

Lanes intrinsic(llvm::Intrinsic::ID id, std::initializer_list<Lanes> operands) {
  const bool uniform = std::ranges::all_of(operands, &Lanes::is_uniform);
  llvm::SmallVector<llvm::Value*, 3> values;
  for (const Lanes& operand : operands)
    values.push_back(uniform ? operand.first() : operand.vector());
  Builder& builder = operands.begin()->builder();
  return {builder, builder.CreateIntrinsic(id, {values.front()->getType()}, values)};
}

Lanes leading_zeros(const Lanes& a) {
  Builder& builder = a.builder();
  llvm::Value* value = a.plain();
  return {builder, builder.CreateIntrinsic(llvm::Intrinsic::ctlz, {value->getType()},
                                           {value, builder.getFalse()})};
}

Lanes operator+(const Lanes& a, const Lanes& b) { return arithmetic(Op::Add, Op::FAdd, a, b); }
Lanes operator-(const Lanes& a, const Lanes& b) { return arithmetic(Op::Sub, Op::FSub, a, b); }
Lanes operator*(const Lanes& a, const Lanes& b) { return arithmetic(Op::Mul, Op::FMul, a, b); }
Lanes operator/(const Lanes& a, const Lanes& b) { return arithmetic(Op::UDiv, Op::FDiv, a, b); }
Lanes operator&(const Lanes& a, const Lanes& b) { return binary(Op::And, a, b); }
Lanes operator|(const Lanes& a, const Lanes& b) { return binary(Op::Or, a, b); }
Lanes operator^(const Lanes& a, const Lanes& b) { return binary(Op::Xor, a, b); }
Lanes operator<<(const Lanes& a, const Lanes& b) { return binary(Op::Shl, a, b); }
Lanes operator>>(const Lanes& a, const Lanes& b) { return binary(Op::LShr, a, b); }
Lanes operator~(const Lanes& a) { return a ^ -1; }

Lanes operator-(const Lanes& a) {
  if (a.type()->isIntegerTy()) return a.like(0) - a;
  return {a.builder(), a.builder().CreateFNeg(a.plain())};
}

Lanes shift_right(const Lanes& a, const Lanes& count, bool is_signed) {
  return binary(is_signed ? Op::AShr : Op::LShr, a, count);
}

Lanes equal(const Lanes& a, const Lanes& b) {
  return compare(a.type()->isIntegerTy() ? llvm::CmpInst::ICMP_EQ : llvm::CmpInst::FCMP_OEQ, a, b);
}

Lanes less(const Lanes& a, const Lanes& b, bool is_signed) {
  if (!a.type()->isIntegerTy()) return compare(llvm::CmpInst::FCMP_OLT, a, b);
  return compare(is_signed ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT, a, b);
}

Lanes minimum(const Lanes& a, const Lanes& b, bool is_signed) {
  return select(less(a, b, is_signed), a, b);
}

Lanes maximum(const Lanes& a, const Lanes& b, bool is_signed) {
  return select(less(b, a, is_signed), a, b);
}

Lanes saturate(const Lanes& a, int bits, bool to_signed) {
  const std::int64_t least = to_signed ? llvm::minIntN(bits) : 0;
  const auto most = static_cast<std::int64_t>(llvm::maxUIntN(to_signed ? bits - 1 : bits));
  return minimum(maximum(a, a.like(least), true), a.like(most), true);
}

Lanes field(const Lanes& a, int start, int count, bool is_signed) {
  if (!is_signed) return a >> start & static_cast<std::int64_t>(llvm::maxUIntN(count));
  return shift_right(a << (a.bits() - start - count), a.like(a.bits() - count), true);
}

Lanes concatenate(std::span<const Lanes> parts) {
  const int step = parts.front().bits();
  const int bits = step * static_cast<int>(parts.size());
  Lanes whole = parts.front().resized(bits);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    whole = whole | parts[i].resized(bits) << step * static_cast<int>(i);
  }
  return whole;
}

}  // namespace wattlab::jit::simt
