#include "core/jit/mlir/tune/tile.h"

#include <algorithm>

namespace wattlab::jit {
namespace {

/// Each shape is a routine to compile, so another has to beat the usual one by this much.
constexpr double least_gain = 1.02;
/// Two units that each take four cycles need eight sums, and a few more ride out a late load.
constexpr std::int64_t fewest_sums = 10;
/// What a column costs as a dot product, in columns of a tile.
constexpr double cost_of_a_dot = 3;

std::int64_t rounded_up(std::int64_t size, std::int64_t step) {
  return (size + step - 1) / step * step;
}

/// In multiply-adds for each step of depth. Loads are not free beside them.
double cost_of(const Tile& tile, std::int64_t rows, std::int64_t columns, bool prefers_wide) {
  const std::int64_t left = columns % tile.width();
  const double across = tile.leaves_columns ? double(columns - left) + cost_of_a_dot * double(left)
                                            : double(rounded_up(columns, tile.width()));
  const double loads =
      0.3 / double(tile.height) + (prefers_wide ? 0.2 : 0.1) / double(tile.vectors);
  return double(rounded_up(rows, tile.height)) * across * (1 + loads);
}

}  // namespace

Tile choose_tile(const TileLimits& limits, std::optional<std::int64_t> rows,
                 std::optional<std::int64_t> columns) {
  const auto [lanes, registers, max_height, can_leave_columns, prefers_wide] = limits;
  Tile best{lanes, 6, registers >= 32 ? 4 : 2};
  if (registers >= 32 && max_height >= 12) best = {lanes, 12, 2};
  if (!rows || !columns) return best;
  double least = cost_of(best, *rows, *columns, prefers_wide) / least_gain;
  for (std::int64_t vectors = 2; vectors <= 4; ++vectors) {
    // A row of B and an element of A need registers too.
    for (std::int64_t height = std::min((registers - 1) / vectors - 1, max_height);
         height * vectors >= fewest_sums; --height) {
      for (const bool leaves_columns : {false, true}) {
        const Tile tile{lanes, height, vectors, leaves_columns};
        const double cost = cost_of(tile, *rows, *columns, prefers_wide);
        if (cost >= least || (leaves_columns && (!can_leave_columns || *columns < tile.width())))
          continue;
        best = tile;
        least = cost;
      }
    }
  }
  return best;
}

}  // namespace wattlab::jit
