#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.h"

namespace wattlab::selftest {

enum class Group { answers, examples, fragments, launches, faults, time, energy, files };
inline constexpr std::array<std::string_view, 8> group_names{
    "answers", "examples", "fragments", "launches", "faults", "time", "energy", "files"};

enum class Outcome {
  passed,
  failed,
  /// This machine lacks something that the check needs, or was too busy for it.
  not_checked,
  /// The time ran out, or the user stopped it.
  unfinished,
};

/// What came of a check.
struct CheckResult {
  Outcome outcome = Outcome::passed;
  std::string detail;
  /// By their keys in the report.
  std::vector<std::pair<std::string, double>> figures;
};

struct Check {
  Group group = Group::answers;
  std::string title;
  CheckResult finding;
};

struct Device {
  std::string id;
  std::string name;
  std::string driver_version;
  /// Such as "NVML". Empty where nothing gives its power.
  std::string sensor;
  /// False for one that Wattlab only monitors.
  bool runs_kernels = false;
  std::vector<Check> checks;
};

/// A kind of device of which none was found.
struct Absent {
  std::string name;
  std::string reason;
};

struct Findings {
  std::vector<Device> devices;
  std::vector<Absent> absent;
  Seconds took{};

  std::size_t count(Outcome outcome) const {
    std::size_t found = 0;
    for (const Device& device : devices) {
      for (const Check& check : device.checks) found += check.finding.outcome == outcome ? 1 : 0;
    }
    return found;
  }
};

}  // namespace wattlab::selftest
