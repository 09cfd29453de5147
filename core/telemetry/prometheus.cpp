#include "core/telemetry/prometheus.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry {
namespace {

struct Gauge {
  Metric metric;
  /// Without its unit.
  std::string_view name;
  std::string_view help;
};

constexpr auto gauges = std::to_array<Gauge>({
    {Metric::power, "power", "Power that the device draws."},
    {Metric::average_power, "average_power", "Power as the driver averages it."},
    {Metric::power_limit, "power_limit", "Power above which the device is slowed."},
    {Metric::core_power, "core_power", "The part of a processor's power that its cores draw."},
    {Metric::graphics_power, "graphics_power", "The part of a processor's power for graphics."},
    {Metric::dram_power, "dram_power", "Power that main memory draws."},
    {Metric::platform_power, "platform_power", "Power that the whole machine draws."},
    {Metric::utilization, "utilization", "The part of the time that the device is busy."},
    {Metric::renderer_utilization, "renderer_utilization", "The part of the time spent rendering."},
    {Metric::memory_used, "memory_used", "Memory in use."},
    {Metric::memory_total, "memory_total", "Memory that the device has."},
    {Metric::temperature, "temperature", "Temperature of the chip."},
    {Metric::clock, "clock", "Clock of the cores."},
    {Metric::memory_clock, "memory_clock", "Clock of the memory."},
    {Metric::fan, "fan", "Speed of the fan, as a part of its highest."},
    {Metric::fan_speed, "fan_speed", "Turns of the fan in a second."},
    {Metric::pcie_receive, "pcie_receive", "PCIe traffic to the device."},
    {Metric::pcie_transmit, "pcie_transmit", "PCIe traffic from the device."},
    {Metric::charge, "charge", "The part of the battery that is charged."},
});
static_assert(gauges.size() == metric_count - 2, "all but energy and throttling are gauges");

struct BaseUnit {
  std::string_view name;
  double multiplier = 1;
  double divisor = 1;
};

BaseUnit base_unit(Unit unit) {
  switch (unit) {
    case Unit::watts:
      return {"watts"};
    case Unit::joules:
      return {"joules"};
    case Unit::percent:
      return {"ratio", 1, 100};
    case Unit::bytes:
      return {"bytes"};
    case Unit::bytes_per_second:
      return {"bytes_per_second"};
    case Unit::celsius:
      return {"celsius"};
    case Unit::megahertz:
      return {"hertz", 1e6};
    case Unit::rpm:
      return {"hertz", 1, 60};
    case Unit::flags:
      break;
  }
  return {};
}

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : sysfs::printable(value)) {
    if (c == '\\' || c == '"') text += '\\';
    text += c;
  }
  return text + '"';
}

/// The samples of one metric. It says nothing of a metric that has none.
class Series {
 public:
  Series(std::string& out, std::string_view name, std::string_view type, std::string_view help)
      : out_(out),
        name_(fmt::format("wattlab_{}", name)),
        heading_(fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type)) {}

  void add(const DeviceInfo& device, double value, const std::string& more_labels = {}) {
    out_ += std::exchange(heading_, {});
    out_ +=
        fmt::format("{}{{{}{}}} {:.15g}\n", name_, label("device", device.id), more_labels, value);
  }

 private:
  std::string& out_;
  std::string name_;
  std::string heading_;
};

std::string info_labels(const DeviceInfo& info) {
  const std::array<std::pair<std::string_view, std::string_view>, 7> fields{{
      {"vendor", info.vendor},
      {"name", info.name},
      {"uuid", info.uuid},
      {"pci_address", info.pci_address},
      {"driver_version", info.driver_version},
      {"sensor", info.source},
      {"power_covers", to_string(info.coverage)},
  }};
  std::string labels;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) labels += ',' + label(name, value);
  }
  return labels;
}

void add_throttling(Series& series, const DeviceInfo& device, const Reading& reading) {
  const std::optional<double> bits = reading[Metric::throttle];
  if (!bits) return;
  for (const unsigned reason :
       {Throttle::power, Throttle::thermal, Throttle::power_brake, Throttle::other}) {
    const bool applies = (static_cast<unsigned>(std::clamp(*bits, 0.0, 255.0)) & reason) != 0;
    series.add(device, applies ? 1 : 0, ',' + label("reason", Throttle(reason).names().front()));
  }
}

}  // namespace

void EnergyTally::add(Timestamp time, const Reading& reading) {
  const std::optional<double> power = reading[Metric::power];
  if (power && last_power_time_ && time > *last_power_time_) {
    since_counter_ += Watts(std::max(*power, 0.0)) * (time - *last_power_time_);
  }
  last_power_time_ = power ? std::optional(time) : std::nullopt;

  const std::optional<double> energy = reading[Metric::energy];
  if (energy && counter_ != Joules(*energy)) {
    const Joules counter(*energy);
    const bool continues = counter_ && counter > *counter_;
    at_counter_ += continues ? counter - *counter_ : since_counter_;
    since_counter_ = {};
    counter_ = counter;
  }
  if (power || energy) total_ = std::max(total_.value_or(Joules()), at_counter_ + since_counter_);
}

void PrometheusPage::record(const Tick& tick, Instant now) {
  for (const DeviceReport& report : tick.devices) {
    const auto is_same = [&](const Device& known) { return known.info.id == report.info.id; };
    auto device = std::ranges::find_if(devices_, is_same);
    if (device == devices_.end()) device = devices_.insert(device, {report.info});
    // Ids can pass from one GPU to another, whose counter has nothing to do with this one's.
    if (device->info.key() != report.info.key()) device->energy.forget_counter();
    device->info = report.info;
    const DeviceState state = report.sample.state;
    if (tick.follows_gap) device->energy.interrupt();
    if (state == DeviceState::late) continue;
    device->reading = report.sample.reading;
    device->read = state == DeviceState::active ? std::optional(now) : std::nullopt;
    device->energy.add(report.time, device->reading);
  }
}

std::string PrometheusPage::text(Instant now) const {
  std::string out;
  std::vector<const Device*> fresh;
  Series info(out, "device_info", "gauge", "What the device is. The value is always 1.");
  for (const Device& device : devices_) info.add(device.info, 1, info_labels(device.info));
  Series up(out, "device_up", "gauge", "1 if the device is awake and its readings are fresh.");
  for (const Device& device : devices_) {
    const bool is_fresh = device.read && now - *device.read <= fresh_for_;
    up.add(device.info, is_fresh ? 1 : 0);
    if (is_fresh) fresh.push_back(&device);
  }
  Series energy(out, "energy_joules_total", "counter", "Energy used since the server started.");
  for (const Device* device : fresh) {
    const bool is_measured = device->reading[Metric::power] || device->reading[Metric::energy];
    if (is_measured)
      energy.add(device->info, std::round(device->energy.total()->value * 1e3) / 1e3);
  }
  for (const Gauge& gauge : gauges) {
    const BaseUnit unit = base_unit(describe(gauge.metric).unit);
    Series series(out, fmt::format("{}_{}", gauge.name, unit.name), "gauge", gauge.help);
    for (const Device* device : fresh) {
      const std::optional<double> value = device->reading[gauge.metric];
      if (value) series.add(device->info, *value * unit.multiplier / unit.divisor);
    }
  }
  Series throttled(out, "throttled", "gauge", "1 if this reason holds the device's clock down.");
  for (const Device* device : fresh) add_throttling(throttled, device->info, device->reading);
  return out;
}

}  // namespace wattlab::telemetry
