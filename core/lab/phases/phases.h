#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.h"

namespace wattlab::lab {

inline constexpr std::size_t max_phase_name_bytes = 200;
inline constexpr std::size_t max_phase_names = 1000;
inline constexpr std::size_t max_open_phases = 10'000;
inline constexpr std::size_t max_phase_spans = 10'000;

/// The truth lies from `low` to `high`.
struct BoundedEnergy {
  Joules estimate;
  Joules low;
  Joules high;

  Joules error() const { return std::max(estimate - low, high - estimate); }
};

/// All that a device drew while a phase was open.
struct PhaseEnergy {
  std::string device;
  std::optional<BoundedEnergy> energy;
  std::string why_absent;
};

/// The sum of all the times that a program marked one name.
struct Phase {
  std::string name;
  std::uint64_t count = 0;
  Seconds time{};
  /// Less than `time` where it overlapped itself, as in several threads.
  Seconds wall_time{};
  /// One for each device that has a sensor.
  std::vector<PhaseEnergy> devices;
};

/// One time that a phase was open, from the start of the program.
struct PhaseSpan {
  /// An index into Phases::totals.
  std::size_t phase = 0;
  Seconds begin{};
  Seconds end{};
  /// It stays the same while the span grows.
  std::uint64_t serial = 0;
};

struct Phases {
  /// In the order in which they were first begun.
  std::vector<Phase> totals;
  /// The longest ones, in order of their beginnings, outer before inner.
  std::vector<PhaseSpan> spans;
  /// Marks and programs that were malformed or past a limit.
  std::uint64_t dropped = 0;
};

}  // namespace wattlab::lab
