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

/// The shape that wastes least at the edges of the output, where its sizes are known.
Tile choose_tile(std::int64_t lanes, std::int64_t registers, std::optional<std::int64_t> rows,
                 std::optional<std::int64_t> columns);

}  // namespace wattlab::jit
