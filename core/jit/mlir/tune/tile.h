#pragma once

#include <cstdint>
#include <optional>

namespace wattlab::jit {

/// The part of a product's output that is summed in registers.
struct Tile {
  std::int64_t lanes = 0;
  std::int64_t height = 0;
  std::int64_t vectors = 0;
  /// The few columns past the last whole tile are dot products along the depth.
  bool leaves_columns = false;

  std::int64_t width() const { return lanes * vectors; }
};

struct TileLimits {
  std::int64_t lanes = 0;
  std::int64_t registers = 0;
  std::int64_t max_height = 0;
  bool can_leave_columns = false;
  /// A B that is read in place comes faster in longer pieces.
  bool prefers_wide = false;
};

/// The shape that wastes least at the edges of the output, where its sizes are known.
Tile choose_tile(const TileLimits& limits, std::optional<std::int64_t> rows,
                 std::optional<std::int64_t> columns);

}  // namespace wattlab::jit
