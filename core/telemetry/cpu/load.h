#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/telemetry/device.h"

/// The arithmetic of a CPU's load, apart from where each system keeps its counts.
namespace wattlab::telemetry {

struct CpuTicks {
  double busy = 0;
  double idle = 0;
};

/// Utilization from the system's counts of busy and idle ticks.
class CpuLoad {
 public:
  /// Empty until the counts have moved, and when they fall.
  std::optional<double> update(CpuTicks ticks, Instant now);

 private:
  CpuTicks ticks_;
  std::optional<Instant> read_;
  std::optional<double> percent_;
};

/// The utilization of each logical CPU, over about a second.
class CoreLoads {
 public:
  bool is_due(Instant now) const;
  /// One that is offline has no ticks.
  void update(std::span<const std::optional<CpuTicks>> cores, Instant now);
  const std::vector<std::optional<Percent>>& loads() const { return loads_; }

 private:
  std::vector<CpuLoad> meters_;
  std::vector<std::optional<Percent>> loads_;
  Instant read_;
};

struct ProcessTime {
  int pid = 0;
  /// On any core, since the process started.
  Seconds time{};
};

/// The processes that keep the CPU busiest. A share of 100% is all of its cores.
class ProcessLoads {
 public:
  bool is_due(Instant now) const;
  /// `describe` adds the name and the memory, and is called only for the busiest.
  void update(std::span<const ProcessTime> all, std::size_t cores, Instant now,
              const std::function<void(ProcessUse&)>& describe);
  /// Empty until the second update.
  const std::optional<std::vector<ProcessUse>>& busiest() const { return busiest_; }

 private:
  std::unordered_map<int, Seconds> times_;
  std::optional<Instant> read_;
  std::optional<std::vector<ProcessUse>> busiest_;
};

}  // namespace wattlab::telemetry
