#include "core/jit/mlir/tune/tile.h"
#include <cstdio>
#include <cstdlib>

namespace wattlab::jit {
namespace {

/// Each shape is a routine to compile, so another has to beat the usual one by this much.
constexpr double least_gain = 1.03;
/// Two units that each take four cycles need eight sums, and a few more ride out a late load.
constexpr std::int64_t fewest_sums = 10;
/// What a column costs as a dot product, in columns of a tile.
constexpr double cost_of_a_dot = 3;

std::int64_t rounded_up(std::int64_t size, std::int64_t step) {
  return (size + step - 1) / step * step;
}

/// In multiply-adds for each step of depth. Loads are not free beside them.
double cost_of(const Tile& tile, std::int64_t rows, std::int64_t columns) {
  const std::int64_t left = columns % tile.width();
  const double across = tile.leaves_columns ? double(columns - left) + cost_of_a_dot * double(left)
                                            : double(rounded_up(columns, tile.width()));
  const double loads = 0.3 / double(tile.height) + 0.1 / double(tile.vectors);
  return double(rounded_up(rows, tile.height)) * across * (1 + loads);
}

}  // namespace

Tile choose_tile(std::int64_t lanes, std::int64_t registers, std::optional<std::int64_t> rows,
                 std::optional<std::int64_t> columns) {
  Tile best{lanes, registers >= 32 ? 12 : 6, 2};
  if (const char* t = getenv("K_TILE")) {
    int h, v, l;
    sscanf(t, "%d,%d,%d", &h, &v, &l);
    return {lanes, h, v, l != 0 && *columns > lanes * v};
  }
  if (!rows || !columns) return best;
  double least = cost_of(best, *rows, *columns) / least_gain;
  for (std::int64_t vectors = 2; vectors <= 4; ++vectors) {
    // A row of B and an element of A need registers too.
    for (std::int64_t height = (registers - 1) / vectors - 1; height * vectors >= fewest_sums;
         --height) {
      for (const bool leaves_columns : {false, true}) {
        const Tile tile{lanes, height, vectors, leaves_columns};
        const double cost = cost_of(tile, *rows, *columns);
        if (cost >= least || (leaves_columns && *columns < tile.width())) continue;
        best = tile;
        least = cost;
      }
    }
  }
  if (getenv("K_SAY"))
    printf("tile %ld x %ld %d\n", best.height, best.vectors, best.leaves_columns);
  return best;
}

}  // namespace wattlab::jit
