#pragma once

namespace wattlab::lab {

/// A figure of B over that of A.
struct Ratio {
  double value = 1;
  /// What the ratio could be, given the scatter of the figures.
  double low = 1;
  double high = 1;
};

enum class Direction { no_clear_difference, b_is_lower, b_is_higher };

/// The one rule for "clearly faster": all that the ratio could be lies on one side of 1, by more
/// than a rounding error.
constexpr Direction judge(const Ratio& ratio) {
  constexpr double negligible = 0.001;
  if (ratio.low > 1 + negligible) return Direction::b_is_higher;
  return ratio.high < 1 - negligible ? Direction::b_is_lower : Direction::no_clear_difference;
}

constexpr bool is_clear(const Ratio& ratio) {
  return judge(ratio) != Direction::no_clear_difference;
}

}  // namespace wattlab::lab
