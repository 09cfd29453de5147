#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "core/tensor/tensor.h"

namespace wattlab::jit {

/// The ends of the finite values, and the number of the others.
struct Spread {
  double min = HUGE_VAL;
  double max = -HUGE_VAL;
  std::uint64_t nonfinite = 0;

  void add(const Spread& more);
};

Spread spread_of(const Tensor& values);

/// The squares of ‖got − want‖ and of ‖want‖, over the elements where `want` is finite. The first
/// is infinite if the two disagree on an infinity or a NaN.
struct Distance {
  double squared_error = 0;
  double squared_size = 0;
};

Distance distance_of(std::span<const float> got, std::span<const float> want);

}  // namespace wattlab::jit
