#include "core/base/units.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace wattlab {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  const int decimals = size >= 99.95 ? 0 : (size >= 9.995 ? 1 : 2);
  return fmt::format("{:.{}f}", value, decimals);
}

}  // namespace

std::string format_si(double value, std::string_view unit) {
  constexpr std::array prefixes{"n", "µ", "m", "", "k", "M", "G", "T", "P"};
  if (value == 0 || !std::isfinite(value)) return fmt::format("{} {}", value, unit);
  std::size_t prefix = 0;
  for (value *= 1e9; std::abs(value) >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) {
    value /= 1000;
  }
  return fmt::format("{} {}{}", three_digits(value), prefixes[prefix], unit);
}

std::string to_string(Seconds time) {
  return time >= Seconds(1) ? three_digits(time.count()) + " s" : format_si(time.count(), "s");
}

std::string to_string(Watts power) { return format_si(power.value, "W"); }
std::string to_string(Joules energy) { return format_si(energy.value, "J"); }

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{} {}", three_digits(amount), units[unit]);
}

}  // namespace wattlab
