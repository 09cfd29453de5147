#pragma once

#include <span>

#include "core/record/run.h"

namespace wattlab::lab {

/// The standing of runs by one figure, as indices.
struct Standings {
  /// The least first.
  std::vector<std::size_t> order;
  /// Those that are not clearly worse than the best.
  std::vector<std::size_t> ties;
  /// The runs solve problems of several sizes, so the least is not the best.
  bool spans_sizes = false;

  std::optional<std::size_t> best() const {
    return order.empty() || spans_sizes ? std::nullopt : std::optional(order.front());
  }
};

struct Ranking {
  Standings time;
  Standings energy;
  /// The runs that no other beats in both time and energy, fastest first.
  std::vector<std::size_t> front;
  /// Where there are several sizes, each run that is clearly quicker than the next of its size.
  std::vector<std::size_t> best_of_each_size;
};

/// Ranks only the runs that are comparable with the first tuned one that has figures. Sizes
/// differ if the stated work does, or the shape of a buffer other than scratch space.
Ranking rank(std::span<const Run> runs);

}  // namespace wattlab::lab
