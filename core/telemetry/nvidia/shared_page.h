#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/telemetry/sensor.h"

namespace wattlab::telemetry::nvidia {

/// Where the sections of the page begin. Each is a stamp, then its data.
struct PageLayout {
  int first_driver;
  int last_driver;
  std::size_t size;
  std::size_t utilization;
  std::size_t power_limit;
  std::size_t temperature;
  std::size_t average_power;
  std::size_t instant_power;
};

/// How much of the page a driver of this version lets one ask for; empty if it has none.
std::optional<std::size_t> page_size(std::string_view driver_version);

/// Reads the driver's page. Its layout has moved within one release, so the version only narrows
/// the choice: nothing is shown until exactly one layout has stamps close to each other and values
/// in range.
class SharedPage {
 public:
  /// `bytes` is aligned to 8, and outlives this.
  SharedPage(std::span<const std::byte> bytes, std::string_view driver_version);

  void read(Instant now, Sample& sample);

 private:
  const PageLayout* prove() const;

  std::span<const std::byte> bytes_;
  int driver_;
  const PageLayout* layout_ = nullptr;
  std::uint64_t newest_stamp_ = 0;
  Instant changed_;
};

}  // namespace wattlab::telemetry::nvidia
