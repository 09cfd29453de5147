#include "core/telemetry/nvidia/shared_page.h"

#include <algorithm>
#include <atomic>

#include "core/abi/record.h"
#include "core/base/text.h"

namespace wattlab::telemetry::nvidia {
namespace {

constexpr int any_later = 9999;
constexpr std::size_t memory_offset = 16;
constexpr std::size_t clocks_offset = 72;

// The fourth was measured on 580.178.04. The others are from the driver's public headers.
constexpr std::array<PageLayout, 5> layouts{{
    {570, 574, 464, 112, 280, 296, 368, 392},
    {575, 579, 2464, 1976, 2144, 2160, 2280, 2304},
    {580, 589, 2600, 1976, 2280, 2296, 2416, 2440},
    {580, 589, 2600, 1976, 2280, 2296, 2424, 2448},
    {590, any_later, 3144, 1992, 2296, 2312, 2432, 2456},
}};

/// Stamps from here on are sequence numbers, odd during a write. Lesser ones are nanoseconds.
constexpr std::uint64_t first_sequence_number = 0xFF00'0000'0000'0000;
constexpr std::uint64_t most_stamp_spread = 5'000'000'000;
constexpr Seconds stale_after(3);

/// The data that follows a stamp, in each of its meanings.
struct Data : abi::Record<Data, 16> {
  static constexpr Field<std::uint32_t, 0> first{"first"};
  static constexpr Field<std::uint32_t, 4> second{"second"};
  static constexpr Field<std::uint32_t, 8> third{"third"};
  static constexpr Field<std::int32_t, 0> temperature{"1/256 °C"};
  static constexpr Field<std::uint64_t, 0> total_memory{"total"};
  static constexpr Field<std::uint64_t, 8> free_memory{"free"};
};

struct Section {
  std::uint64_t stamp = 0;
  Data data;
};

/// A stamp of 0 if there is no data, or the driver was writing every time.
Section read_section(std::span<const std::byte> page, std::size_t offset) {
  if (offset + sizeof(Section) > page.size()) return {};
  const auto* words = reinterpret_cast<const volatile std::uint64_t*>(&page[offset]);
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint64_t stamp = words[0];
    std::atomic_thread_fence(std::memory_order_acquire);
    const std::array<std::uint64_t, 2> data{words[1], words[2]};
    std::atomic_thread_fence(std::memory_order_acquire);
    const bool is_writing = stamp >= first_sequence_number && stamp % 2 == 1;
    if (!is_writing && stamp == words[0]) return {stamp, std::bit_cast<Data>(data)};
  }
  return {};
}

struct Value {
  Metric metric;
  std::uint64_t stamp;
  double number;
  double least;
  double most;
  /// Older GPUs give no averaged power.
  bool may_be_absent = false;

  bool is_believable(std::uint64_t newest) const {
    return stamp != 0 && stamp < first_sequence_number && newest - stamp <= most_stamp_spread &&
           number >= least && number <= most;
  }
};

std::array<Value, 7> polled_values(std::span<const std::byte> page, const PageLayout& layout) {
  const Section clocks = read_section(page, clocks_offset);
  const Section use = read_section(page, layout.utilization);
  const Section limit = read_section(page, layout.power_limit);
  const Section heat = read_section(page, layout.temperature);
  const Section average = read_section(page, layout.average_power);
  const Section instant = read_section(page, layout.instant_power);
  // From 590 on each clock takes eight bytes.
  const double memory_clock =
      layout.first_driver >= 590 ? clocks.data[Data::third] : clocks.data[Data::second];
  return {{
      {Metric::clock, clocks.stamp, 1.0 * clocks.data[Data::first], 1, 6000},
      {Metric::memory_clock, clocks.stamp, memory_clock, 1, 30000},
      {Metric::utilization, use.stamp, 1.0 * use.data[Data::first], 0, 100},
      {Metric::power_limit, limit.stamp, limit.data[Data::second] / 1e3, 5, 4000},
      {Metric::temperature, heat.stamp, heat.data[Data::temperature] / 256.0, -40, 150},
      {Metric::average_power, average.stamp, average.data[Data::first] / 1e3, 0.1, 4000, true},
      {Metric::power, instant.stamp, instant.data[Data::first] / 1e3, 0.1, 4000},
  }};
}

std::uint64_t newest_stamp(std::span<const Value> values) {
  return std::ranges::max(values, {}, &Value::stamp).stamp;
}

int major_of(std::string_view version) {
  return parse_integer<int>(split(version, '.').front()).value_or(0);
}

bool suits(const PageLayout& layout, int driver) {
  return driver >= layout.first_driver && driver <= layout.last_driver;
}

void read_memory(std::span<const std::byte> page, Sample& sample) {
  const Section memory = read_section(page, memory_offset);
  const std::uint64_t total = memory.data[Data::total_memory];
  const std::uint64_t free = memory.data[Data::free_memory];
  if (memory.stamp == 0 || total == 0 || free > total || total >> 44 != 0) {
    const Absence absence{"the driver's shared page does not give the memory"};
    sample.lack(Metric::memory_total, absence);
    return sample.lack(Metric::memory_used, absence);
  }
  sample.set(Metric::memory_total, static_cast<double>(total));
  sample.set(Metric::memory_used, static_cast<double>(total - free));
}

}  // namespace

std::optional<std::size_t> page_size(std::string_view driver_version) {
  for (const PageLayout& layout : layouts) {
    if (suits(layout, major_of(driver_version))) return layout.size;
  }
  return std::nullopt;
}

SharedPage::SharedPage(std::span<const std::byte> bytes, std::string_view driver_version)
    : bytes_(bytes), driver_(major_of(driver_version)) {}

const PageLayout* SharedPage::prove() const {
  const PageLayout* proved = nullptr;
  for (const PageLayout& layout : layouts) {
    if (!suits(layout, driver_)) continue;
    const auto values = polled_values(bytes_, layout);
    const bool holds = std::ranges::all_of(values, [&](const Value& value) {
      return value.is_believable(newest_stamp(values)) || (value.may_be_absent && value.stamp == 0);
    });
    if (holds && proved != nullptr) return nullptr;
    if (holds) proved = &layout;
  }
  return proved;
}

void SharedPage::read(Instant now, Sample& sample) {
  const std::string remedy = "install NVML (libnvidia-ml.so.1), which comes with the driver";
  if (layout_ == nullptr) layout_ = prove();
  if (layout_ == nullptr) {
    return sample.lack_all(DeviceState::active,
                           {"the driver's shared page matches no known layout", remedy});
  }
  const auto values = polled_values(bytes_, *layout_);
  const std::uint64_t newest = newest_stamp(values);
  if (std::exchange(newest_stamp_, newest) != newest) changed_ = now;
  if (now - changed_ > stale_after) {
    return sample.lack_all(DeviceState::unresponsive,
                           {"the driver has stopped updating its shared page", remedy});
  }
  for (const Value& value : values) {
    if (value.is_believable(newest)) {
      sample.set(value.metric, value.number);
    } else if (!value.may_be_absent) {
      sample.lack(value.metric, {"part of the driver's shared page is stale or out of range"});
    }
  }
  read_memory(bytes_, sample);
}

}  // namespace wattlab::telemetry::nvidia
