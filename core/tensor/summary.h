#pragma once

#include "core/tensor/pyramid.h"

namespace wattlab {

/// Of every element, and not of a sample. The mean and the deviation are of the finite ones.
struct Summary {
  std::size_t count = 0;
  std::size_t zeros = 0;
  std::size_t nans = 0;
  std::size_t infinities = 0;
  Extent extent;
  double mean = 0;
  double deviation = 0;
  /// The first index of each.
  std::optional<std::size_t> least_at;
  std::optional<std::size_t> greatest_at;
  std::optional<std::size_t> not_finite_at;
};

/// Empty if it was stopped.
std::optional<Summary> summarize(const Slice& slice, const Watch& watch);

/// How many of the finite values fall in each of some bins of equal width.
struct Distribution {
  /// From the first bin's start to the last one's end.
  Extent range;
  /// How many whole numbers a bin takes in, or 0 for real ones.
  double integers_per_bin = 0;
  std::vector<std::size_t> bins;
};

/// Empty if it was stopped.
std::optional<Distribution> distribute(const Slice& slice, const Watch& watch);

enum class Direction { forwards, backwards };

/// The nearest wrong element beyond `from`, going round at the ends. Empty if there is none, or if
/// it was stopped.
std::optional<std::size_t> find_mismatch(const Values& values, std::size_t from,
                                         Direction direction, const Watch& watch);

}  // namespace wattlab
