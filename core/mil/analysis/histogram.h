#pragma once

#include <array>

#include "core/mil/scope.h"

namespace wattlab::mil {

/// How a tensor's finite elements are spread between the least and the greatest.
struct Histogram {
  /// A larger tensor is sampled.
  static constexpr std::size_t most_samples = 4 << 20;

  std::array<std::size_t, 64> bins{};
  double least = 0;
  double greatest = 0;
  double mean = 0;
  double deviation = 0;
  std::size_t samples = 0;
  std::size_t zeros = 0;
  std::size_t not_finite = 0;
  bool sampled = false;
};

Histogram histogram_of(const Tensor& tensor);

struct Weights {
  Tensor values;
  /// True where compressed weights were not expanded, so that these are their stored codes.
  bool compressed = false;
};

/// The values of a constant operand, with `constexpr_*` ops expanded unless they are very large.
Result<Weights> weights_of(const Program& program, const Function& function, const Scope& scope,
                           const Operand& operand);

}  // namespace wattlab::mil
