#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace wattlab {

/// A number that cannot be mixed up with one of another unit.
template <typename Unit>
struct Quantity {
  double value = 0;

  constexpr Quantity() = default;
  constexpr explicit Quantity(double amount) : value(amount) {}

  constexpr auto operator<=>(const Quantity&) const = default;
  constexpr Quantity operator+(Quantity other) const { return Quantity(value + other.value); }
  constexpr Quantity operator-(Quantity other) const { return Quantity(value - other.value); }
  constexpr Quantity operator*(double factor) const { return Quantity(value * factor); }
  constexpr Quantity operator/(double divisor) const { return Quantity(value / divisor); }
  constexpr double operator/(Quantity other) const { return value / other.value; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
};

using Watts = Quantity<struct WattsUnit>;
using Joules = Quantity<struct JoulesUnit>;
using Celsius = Quantity<struct CelsiusUnit>;
using Megahertz = Quantity<struct MegahertzUnit>;
using Percent = Quantity<struct PercentUnit>;
using Seconds = std::chrono::duration<double>;

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

constexpr Joules operator*(Watts power, Seconds time) { return Joules(power.value * time.count()); }
constexpr Watts operator/(Joules energy, Seconds time) {
  return Watts(energy.value / time.count());
}

constexpr double to_milliseconds(Seconds time) { return time.count() * 1e3; }
inline Seconds elapsed_since(Instant start) { return Clock::now() - start; }
inline Instant after(Instant start, Seconds time) {
  return start + std::chrono::duration_cast<Clock::duration>(time);
}

/// Three significant digits and an SI prefix: "753 µs", "4.30 TB/s".
std::string format_si(double value, std::string_view unit);
std::string to_string(Seconds time);
std::string to_string(Watts power);
std::string to_string(Joules energy);
/// With a binary prefix: "1.50 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace wattlab
