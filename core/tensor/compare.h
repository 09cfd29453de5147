#pragma once

#include "core/tensor/tensor.h"

namespace wattlab {

/// An element passes when |got − want| ≤ absolute + relative·|want|. NaN equals NaN.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  bool operator==(const Tolerance&) const = default;
};

struct Difference {
  std::size_t index = 0;
  Number got;
  Number want;
};

struct Comparison {
  std::size_t elements = 0;
  std::size_t mismatches = 0;
  /// Over all elements, passing or not. Infinite where only one side is NaN.
  double largest_error = 0;
  /// The mismatch with the largest error.
  std::optional<Difference> worst;

  bool matches() const { return mismatches == 0; }
};

bool within(Number got, Number want, Tolerance tolerance);

/// What rounding may do to `want` when it is computed in `type` by sums of some thousand terms, in
/// any order. A lost term of such a sum is well outside it. Integers get none.
Tolerance default_tolerance(ElementType type, const Tensor& want);

/// The types may differ. The shapes must agree, apart from dimensions of size 1.
Result<Comparison> compare(const Tensor& got, const Tensor& want, Tolerance tolerance);

}  // namespace wattlab
