#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/units.h"

namespace wattlab::lab {

/// What each measured launch starts from.
struct Conditions {
  /// The device's caches are emptied before each launch.
  bool cold_cache = false;
  /// The buffers get their first contents back before each launch.
  bool restore_inputs = false;

  bool prepares_each_launch() const { return cold_cache || restore_inputs; }
  bool operator==(const Conditions&) const = default;
};

struct MeasureOptions {
  /// How long to go on sampling a time that is not yet steady.
  Seconds budget{0.1};
  /// How long to count energy for, after the sensor has settled. Empty to measure time alone.
  std::optional<Seconds> energy_window = Seconds(1);
  Conditions conditions;
  /// Whether to restore the inputs unasked, if what a launch leaves would change the next one's
  /// work.
  bool restore_when_needed = true;
  /// Whether each of several launches is measured alone too.
  bool each_launch = true;
  /// If set, one batch of about this length is timed in place of the loop, to check the loop by.
  std::optional<Seconds> long_batch;
};

struct TimeInterval {
  Seconds low{};
  Seconds high{};
};

/// The time of one launch. A sample is the mean of a batch of launches. The extremes and quartiles
/// are empty where only a median was stored.
struct Timing {
  Seconds median{};
  std::optional<Seconds> min;
  int samples = 0;
  std::optional<Seconds> max;
  /// The middle half of the samples.
  std::optional<TimeInterval> quartiles;
  /// Holds the true median with 95% confidence. Empty with fewer than six samples.
  std::optional<TimeInterval> interval;
  /// Launches in a sample.
  int batch = 1;
  /// The samples in rising order, thinned evenly if there are many.
  std::vector<Seconds> distribution;

  /// Half the interval, as a part of the median.
  std::optional<double> relative_error() const {
    if (!interval || median <= Seconds(0)) return std::nullopt;
    return (interval->high - interval->low) / 2 / median;
  }
  /// The width of the middle half, as a part of the median.
  std::optional<double> spread() const {
    if (!quartiles) return std::nullopt;
    return median > Seconds(0) ? (quartiles->high - quartiles->low) / median : 0;
  }
};

enum class EnergyMethod { counter_edges, integrated_power };

struct AboveIdle {
  Joules per_launch;
  Joules error;
  Watts idle_power;
};

struct Energy {
  /// All that the sensor covers, idle draw included.
  Joules per_launch;
  /// Bounds the method's error and the drift of a warming chip, but not the sensor's calibration.
  Joules error;
  Watts mean_power;
  /// Empty if the sensor gave no idle power.
  std::optional<AboveIdle> above_idle;
  EnergyMethod method = EnergyMethod::counter_edges;
  Seconds window{};
  /// Values that the sensor gave in the window.
  int updates = 0;
  /// Such as "NVML".
  std::string sensor;
  /// Such as "the whole GPU".
  std::string coverage;
};

/// Why there is no energy.
struct NoEnergy {
  std::string reason;
  /// What would give it, if anything.
  std::string remedy;
};

enum class CaveatKind { throttled, shared_device, sensors_disagree, idle_gaps, inputs_change };

/// Something that makes the figures less trustworthy.
struct Caveat {
  CaveatKind kind = CaveatKind::throttled;
  std::string text;
};

/// What one launch does, where the program or the experiment tells.
struct Work {
  std::optional<double> operations;
  std::optional<double> bytes;
};

struct Measurement {
  Timing time;
  std::optional<Energy> energy;
  NoEnergy no_energy;
  Conditions conditions;
  std::vector<Caveat> caveats;
  Work work;
  /// Why the inputs were restored unasked, such as "its work depends on what it leaves in next".
  std::string restore_reason;
};

}  // namespace wattlab::lab
