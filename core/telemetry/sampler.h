#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/telemetry/history/history.h"
#include "core/telemetry/sensor.h"

namespace wattlab::telemetry {

inline constexpr Seconds min_interval{0.01};
inline constexpr Seconds max_interval{3600};

struct SamplerOptions {
  Seconds interval{0.1};
  Machine machine;
  std::vector<Family> families = all_families();
  /// How long the first tick waits for every family to find its devices. Later ones join later.
  Seconds timeout{0.05};
  /// Where ticks are recorded; null to keep none.
  std::shared_ptr<History> history = std::make_shared<History>();
  /// Called on the sampler's thread.
  std::function<void(const Tick&)> on_tick;
  std::function<Timestamp()> wall_clock = [] { return std::chrono::system_clock::now(); };
};

/// Why a family has no devices.
struct MissingFamily {
  std::string name;
  Absence absence;
};

/// Reads every device at an interval. Neither making nor destroying it waits for a driver: each
/// family is searched, and each device read, on a thread of its own.
class Sampler {
 public:
  explicit Sampler(SamplerOptions options = {});
  ~Sampler();

  const std::shared_ptr<History>& history() const;
  const Machine& machine() const;
  Seconds interval() const;
  void set_interval(Seconds interval);
  /// The place of `instant` in the history.
  Timestamp timestamp(Instant instant) const;
  std::vector<MissingFamily> missing_families() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace wattlab::telemetry
