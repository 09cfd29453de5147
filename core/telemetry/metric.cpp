#include "core/telemetry/metric.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace wattlab::telemetry {
namespace {

constexpr std::array<MetricInfo, metric_count> table{{
    {Metric::power, "power_w", "Power", Unit::watts, 0.001, true},
    {Metric::utilization, "util_pct", "Utilization", Unit::percent, 0.1, true},
    {Metric::memory_used, "mem_used_bytes", "Memory", Unit::bytes, 4096, true},
    {Metric::memory_total, "mem_total_bytes", "Total memory", Unit::bytes, 4096, true},
    {Metric::temperature, "temp_c", "Temperature", Unit::celsius, 0.1, true},
    {Metric::clock, "clock_mhz", "Clock", Unit::megahertz, 1, true},
    {Metric::average_power, "power_avg_w", "Averaged power", Unit::watts, 0.01},
    {Metric::power_limit, "power_limit_w", "Power limit", Unit::watts, 0.01},
    {Metric::core_power, "core_power_w", "Power of the cores", Unit::watts, 0.001},
    {Metric::graphics_power, "graphics_power_w", "Power of the graphics", Unit::watts, 0.001},
    {Metric::dram_power, "dram_power_w", "DRAM power", Unit::watts, 0.001},
    {Metric::platform_power, "platform_power_w", "Platform power", Unit::watts, 0.001},
    {Metric::energy, "energy_j", "Energy counter", Unit::joules, 0.001},
    {Metric::renderer_utilization, "renderer_util_pct", "Renderer utilization", Unit::percent, 0.1},
    {Metric::memory_clock, "mem_clock_mhz", "Memory clock", Unit::megahertz, 1},
    {Metric::fan, "fan_pct", "Fan", Unit::percent, 1},
    {Metric::fan_speed, "fan_rpm", "Fan speed", Unit::rpm, 1},
    {Metric::pcie_receive, "pcie_rx_bytes_per_s", "PCIe to the device", Unit::bytes_per_second,
     1024},
    {Metric::pcie_transmit, "pcie_tx_bytes_per_s", "PCIe from the device", Unit::bytes_per_second,
     1024},
    {Metric::charge, "charge_pct", "Charge", Unit::percent, 0.1},
    {Metric::throttle, "throttle", "Throttling", Unit::flags, 1},
}};

static_assert([] {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (static_cast<std::size_t>(table[row].metric) != row) return false;
  }
  return true;
}());

}  // namespace

std::span<const MetricInfo> metrics() { return table; }

const MetricInfo& describe(Metric metric) { return table[static_cast<std::size_t>(metric)]; }

std::optional<Metric> find_metric(std::string_view key) {
  const auto* row = std::ranges::find(table, key, &MetricInfo::key);
  return row == table.end() ? std::nullopt : std::optional(row->metric);
}

bool is_possible(Metric metric, double value) {
  switch (describe(metric).unit) {
    case Unit::watts:
      // Drivers write a limit of 0 for none.
      return value <= 10'000 && (metric == Metric::power_limit ? value > 0 : value >= 0);
    case Unit::percent:
      // A fan may run above its rated speed.
      return value >= 0 && value <= (metric == Metric::fan ? 200 : 100);
    case Unit::celsius:
      return value > -100 && value < 250;
    case Unit::megahertz:
    case Unit::rpm:
      return value >= 0 && value < 60'000;
    case Unit::bytes:
    case Unit::bytes_per_second:
      return value >= 0 && value < 0x1p50;
    case Unit::joules:
    case Unit::flags:
      break;
  }
  return value >= 0;
}

std::string format_value(Metric metric, double value) {
  switch (describe(metric).unit) {
    case Unit::watts:
      return fmt::format("{:.{}f} W", value, value < 9.995 ? 2 : 1);
    case Unit::joules:
      return to_string(Joules(value));
    case Unit::percent:
      return fmt::format("{:.0f}%", value);
    case Unit::bytes:
      return format_bytes(static_cast<std::uint64_t>(std::clamp(value, 0.0, 1e19)));
    case Unit::bytes_per_second:
      return format_si(value, "B/s");
    case Unit::celsius:
      return fmt::format("{:.0f} °C", value);
    case Unit::megahertz:
      return fmt::format("{:.0f} MHz", value);
    case Unit::rpm:
      return fmt::format("{:.0f} rpm", value);
    case Unit::flags:
      break;
  }
  const Throttle reasons(static_cast<unsigned>(std::clamp(value, 0.0, 255.0)));
  return reasons.any() ? fmt::format("{}", fmt::join(reasons.names(), ", ")) : "none";
}

std::string format_watt_hours(Joules energy) {
  const double watt_hours = energy.value / 3600;
  return watt_hours < 1 ? fmt::format("{:.3f} Wh", watt_hours) : format_si(watt_hours, "Wh");
}

std::vector<std::string_view> Throttle::names() const {
  std::vector<std::string_view> names;
  if (reasons_ & Throttle::power) names.emplace_back("power limit");
  if (reasons_ & thermal) names.emplace_back("temperature");
  if (reasons_ & power_brake) names.emplace_back("power brake");
  if (reasons_ & other) names.emplace_back("hardware slowdown");
  return names;
}

}  // namespace wattlab::telemetry
