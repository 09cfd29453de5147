#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/telemetry/metric.h"

namespace wattlab::telemetry {

/// Seconds since 1970.
using Timestamp = std::chrono::time_point<std::chrono::system_clock, Seconds>;

/// What a device's power and energy figures include.
enum class Coverage { card, module, package, chip, block, system, rail };
/// Such as "the whole GPU".
std::string_view to_string(Coverage coverage);

struct DeviceInfo {
  /// "cpu", "ane" and "cuda:N" are also the names under which kernels run. Others are "nvidia:N"
  /// for a GPU that CUDA does not show, "amd:N", "intel:N", "apple:0" and "battery:N".
  std::string id;
  std::string vendor;
  std::string name;
  /// The interface that is read, such as "NVML".
  std::string source;
  Coverage coverage = Coverage::card;
  std::string uuid;
  std::string pci_address;
  std::string driver_version;
  /// Devices are listed by this, then by id.
  int rank = 0;
  /// A reading of power is the mean over this long before it.
  Seconds power_window{};

  /// The same for as long as the device exists, which its id need not be.
  const std::string& key() const { return pci_address.empty() ? id : pci_address; }
  bool operator==(const DeviceInfo&) const = default;
};
bool listed_before(const DeviceInfo& a, const DeviceInfo& b);

/// Why something is not measured.
struct Absence {
  std::string reason;
  /// What would give it, if anything. Lines after the first are commands.
  std::string remedy;

  /// The reason and the first line of the remedy, as sentences.
  std::string summary() const;
  bool operator==(const Absence&) const = default;
};

struct ProcessUse {
  int pid = 0;
  std::string name;
  std::optional<std::uint64_t> memory_bytes;
  /// The part of the device's time that it takes.
  std::optional<Percent> share;

  bool operator==(const ProcessUse&) const = default;
};

/// One of a device's thermometers.
struct Temperature {
  /// As the driver labels it, such as "junction" or "Core 3".
  std::string name;
  double celsius = 0;
};

enum class DeviceState {
  active,
  asleep,
  /// Its answer did not come in time for this tick.
  late,
  unresponsive,
  gone,
};
std::string_view to_string(DeviceState state);

struct Sample {
  DeviceState state = DeviceState::active;
  Reading reading;
  /// Why readings are absent. A rate that waits for its second sample has no entry.
  std::map<Metric, Absence> absences;
  /// Empty where the device cannot list them.
  std::optional<std::vector<ProcessUse>> processes;
  std::vector<Temperature> temperatures;
  /// Of each logical CPU, by its number. One that is offline has none.
  std::vector<std::optional<Percent>> core_loads;

  void set(Metric metric, std::optional<double> value);
  void lack(Metric metric, const Absence& absence);
  /// Drops every reading and gives one reason for all.
  void lack_all(DeviceState new_state, const Absence& absence);
};

struct DeviceReport {
  DeviceInfo info;
  /// When it was read, on the clock of Tick::time.
  Timestamp time;
  Sample sample;
};

/// A reason for missing readings, given once.
struct Notice {
  /// Empty if it concerns them all.
  std::string device;
  Absence absence;
  /// The readings were there before.
  bool is_fault = false;

  std::string text() const;
};

struct Tick {
  /// Never goes back, even if the wall clock does.
  Timestamp time;
  Timestamp wall_time;
  /// Nothing is known of the time between the tick before and this one.
  bool follows_gap = false;
  std::vector<DeviceReport> devices;
  std::vector<Notice> notices;
};

}  // namespace wattlab::telemetry
