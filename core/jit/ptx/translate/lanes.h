#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/IRBuilder.h>

#include <deque>
#include <optional>
#include <span>

#include "core/jit/ptx/runtime/program.h"

namespace wattlab::jit::simt {

/// Each lane's distance from lane 0.
using Pattern = PerLane<std::int64_t>;

/// What is known of a scalar integer before the kernel runs.
struct Bounds {
  llvm::ConstantRange range;
  unsigned low_zeros = 0;
};

class Lanes;

class Builder : public llvm::IRBuilder<> {
 public:
  using IRBuilder::IRBuilder;

  Lanes integer(int bits, std::int64_t value);
  Lanes uniform(llvm::Value* scalar);
  /// `first` in lane 0, and the pattern added in the others.
  Lanes patterned(llvm::Value* first, const Pattern& pattern);
  /// A constant for each lane.
  Lanes table(int bits, const Pattern& values);
  Lanes lane_index();
  /// A predicate from a bit for each lane.
  Lanes lanes_of(llvm::Value* mask);

  Bounds bounds(llvm::Value* scalar);
  void assume(llvm::Value* scalar, Bounds known);

 private:
  std::deque<Pattern> patterns_;
  llvm::DenseMap<llvm::Value*, Bounds> bounds_;
};

/// A value in each lane of a warp, in the cheapest form that is known to hold: one scalar for all,
/// a scalar plus a constant pattern, or a vector. Operators keep the cheap forms where they can.
/// Integers are unsigned unless a name says otherwise, and a shift must be less than the width.
class Lanes {
 public:
  Lanes() = default;
  Lanes(Builder& builder, llvm::Value* value, const Pattern* pattern = nullptr)
      : builder_(&builder), value_(value), pattern_(pattern) {}

  explicit operator bool() const { return value_ != nullptr; }
  Builder& builder() const { return *builder_; }
  /// Of one lane.
  llvm::Type* type() const { return value_->getType()->getScalarType(); }
  int bits() const { return static_cast<int>(value_->getType()->getScalarSizeInBits()); }

  bool is_vector() const { return value_->getType()->isVectorTy(); }
  bool is_uniform() const { return !is_vector() && pattern_ == nullptr; }
  const Pattern* pattern() const { return pattern_; }
  /// Lane 0, unless it is a vector.
  llvm::Value* first() const { return value_; }
  llvm::Value* vector() const;
  /// A scalar if it is uniform, otherwise a vector.
  llvm::Value* plain() const { return is_uniform() ? value_ : vector(); }
  /// A bit for each lane of a predicate.
  llvm::Value* mask() const;

  /// Sign-extended, if it is one integer constant.
  std::optional<std::int64_t> constant() const;
  /// Zero-extended, if each lane is an integer constant.
  std::optional<Pattern> constants() const;

  /// Constants of this type.
  Lanes like(std::int64_t value) const;
  Lanes like_real(double value) const;

  Lanes cast(llvm::Instruction::CastOps operation, llvm::Type* to) const;
  /// Truncates or extends an integer.
  Lanes resized(int to_bits, bool is_signed = false) const;
  /// The same bits.
  Lanes as_float() const;
  Lanes as_integer() const;

 private:
  Builder* builder_ = nullptr;
  llvm::Value* value_ = nullptr;
  const Pattern* pattern_ = nullptr;
};

Lanes binary(llvm::Instruction::BinaryOps operation, const Lanes& a, const Lanes& b);
Lanes compare(llvm::CmpInst::Predicate predicate, const Lanes& a, const Lanes& b);
Lanes select(const Lanes& condition, const Lanes& if_true, const Lanes& if_false);
/// For an intrinsic whose operands and result have one type.
Lanes intrinsic(llvm::Intrinsic::ID id, std::initializer_list<Lanes> operands);
Lanes leading_zeros(const Lanes& a);

Lanes operator+(const Lanes& a, const Lanes& b);
Lanes operator-(const Lanes& a, const Lanes& b);
Lanes operator*(const Lanes& a, const Lanes& b);
Lanes operator/(const Lanes& a, const Lanes& b);
Lanes operator&(const Lanes& a, const Lanes& b);
Lanes operator|(const Lanes& a, const Lanes& b);
Lanes operator^(const Lanes& a, const Lanes& b);
Lanes operator<<(const Lanes& a, const Lanes& b);
Lanes operator>>(const Lanes& a, const Lanes& b);
Lanes operator~(const Lanes& a);
Lanes operator-(const Lanes& a);
inline Lanes operator+(const Lanes& a, std::int64_t b) { return a + a.like(b); }
inline Lanes operator-(const Lanes& a, std::int64_t b) { return a - a.like(b); }
inline Lanes operator&(const Lanes& a, std::int64_t b) { return a & a.like(b); }
inline Lanes operator|(const Lanes& a, std::int64_t b) { return a | a.like(b); }
inline Lanes operator^(const Lanes& a, std::int64_t b) { return a ^ a.like(b); }
inline Lanes operator<<(const Lanes& a, std::int64_t b) { return a << a.like(b); }
inline Lanes operator>>(const Lanes& a, std::int64_t b) { return a >> a.like(b); }
Lanes shift_right(const Lanes& a, const Lanes& count, bool is_signed);

/// False for NaN.
Lanes equal(const Lanes& a, const Lanes& b);
Lanes less(const Lanes& a, const Lanes& b, bool is_signed = false);
inline Lanes is_zero(const Lanes& a) { return equal(a, a.like(0)); }
inline Lanes is_negative(const Lanes& a) { return less(a, a.like(0), true); }
/// For integers.
Lanes minimum(const Lanes& a, const Lanes& b, bool is_signed = false);
Lanes maximum(const Lanes& a, const Lanes& b, bool is_signed = false);
/// Clamps a signed value to what an integer of `bits` holds, and keeps its width.
Lanes saturate(const Lanes& a, int bits, bool to_signed);
/// Bits [start, start + count), extended to the whole width.
Lanes field(const Lanes& a, int start, int count, bool is_signed = false);
/// One integer from parts of equal width, the first lowest.
Lanes concatenate(std::span<const Lanes> parts);

}  // namespace wattlab::jit::simt
