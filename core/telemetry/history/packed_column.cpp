#include "core/telemetry/history/packed_column.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wattlab::telemetry {

static_assert(std::endian::native == std::endian::little);

PackedColumn::PackedColumn(std::span<const double, block_rows> values, double resolution,
                           int max_bits) {
  bool complete = true;
  for (const double value : values) {
    if (std::isnan(value)) complete = false;
    if (std::isnan(bounds_.low) || value < bounds_.low) bounds_.low = value;
    if (std::isnan(bounds_.high) || value > bounds_.high) bounds_.high = value;
  }
  const double spread = bounds_.high - bounds_.low;
  if (!std::isfinite(spread) || (spread == 0 && complete)) return;

  // A whole number of steps spans the spread, so that both extremes come back exactly.
  const double steps = std::min(std::ceil(spread / resolution - 1e-6), std::ldexp(1, max_bits) - 2);
  step_ = steps > 0 ? spread / steps : 1;
  bits_ = static_cast<std::uint8_t>(std::bit_width(static_cast<std::uint64_t>(steps + 1)));
  codes_ = std::make_unique<std::uint8_t[]>(bytes());
  for (std::size_t group = 0; group < block_rows / group_rows; ++group) {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    for (std::size_t row = group * group_rows; row < (group + 1) * group_rows; ++row) {
      if (std::isnan(values[row])) continue;
      const std::uint64_t code = std::llround((values[row] - bounds_.low) / step_) + 1;
      store(row, code);
      low = low == 0 ? code : std::min(low, code);
      high = std::max(high, code);
    }
    store(block_rows + 2 * group, low);
    store(block_rows + 2 * group + 1, high);
  }
}

std::size_t PackedColumn::bytes() const {
  constexpr std::size_t slots = block_rows + 2 * block_rows / group_rows;
  return bits_ == 0 ? 0 : slots * bits_ / 8 + sizeof(std::uint64_t);
}

void PackedColumn::store(std::size_t slot, std::uint64_t code) {
  std::uint64_t word = 0;
  std::memcpy(&word, &codes_[slot * bits_ / 8], sizeof word);
  word |= code << (slot * bits_ % 8);
  std::memcpy(&codes_[slot * bits_ / 8], &word, sizeof word);
}

}  // namespace wattlab::telemetry
