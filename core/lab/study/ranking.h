#pragma once

#include <span>

#include "core/record/run.h"

namespace wattlab::lab {

/// The standing of runs by one figure, as indices.
struct Standings {
  /// The best first.
  std::vector<std::size_t> order;
  /// Those that are not clearly worse than the best.
  std::vector<std::size_t> ties;

  std::optional<std::size_t> best() const {
    return order.empty() ? std::nullopt : std::optional(order.front());
  }
};

struct Ranking {
  Standings time;
  Standings energy;
  /// The runs that no other beats in both time and energy, fastest first.
  std::vector<std::size_t> front;
};

/// Ranks only the runs that are comparable with the first tuned one that has figures.
Ranking rank(std::span<const Run> runs);

}  // namespace wattlab::lab
