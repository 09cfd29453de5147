#include "core/telemetry/cpu/load.h"

#include <algorithm>

namespace wattlab::telemetry {

std::optional<double> CpuLoad::update(CpuTicks ticks, Instant now) {
  // Ticks come every 10 ms, so a shorter window would show nothing but 0 and 100.
  constexpr Seconds shortest_window(0.045);
  if (read_ && now - *read_ < shortest_window) return percent_;
  const double worked = ticks.busy - ticks_.busy;
  const double passed = worked + ticks.idle - ticks_.idle;
  // macOS repeats its last answer for up to a second once programs have asked a few times.
  constexpr Seconds longest_repeat(1.5);
  if (read_ && worked == 0 && passed == 0 && now - *read_ < longest_repeat) return percent_;
  percent_.reset();
  // Linux lets the count of I/O wait, which is part of `idle`, fall a little.
  if (read_ && worked >= 0 && passed > 0) percent_ = std::min(100 * worked / passed, 100.0);
  ticks_ = ticks;
  read_ = now;
  return percent_;
}

bool CoreLoads::is_due(Instant now) const {
  const bool has_any = std::ranges::any_of(loads_, [](auto load) { return load.has_value(); });
  return !has_any || now - read_ > Seconds(0.95);
}

void CoreLoads::update(std::span<const std::optional<CpuTicks>> cores, Instant now) {
  read_ = now;
  meters_.resize(cores.size());
  loads_.assign(cores.size(), std::nullopt);
  for (std::size_t core = 0; core < cores.size(); ++core) {
    const std::optional<CpuTicks>& ticks = cores[core];
    if (!ticks) {
      meters_[core] = {};
    } else if (const std::optional<double> percent = meters_[core].update(*ticks, now)) {
      loads_[core] = Percent(*percent);
    }
  }
}

bool ProcessLoads::is_due(Instant now) const {
  // Each process costs a few system calls, so a crowded machine is looked at less often.
  const Seconds period(std::max(1.9, static_cast<double>(times_.size()) / 1000));
  return !read_ || now - *read_ > (busiest_ ? period : Seconds(0.9));
}

void ProcessLoads::update(std::span<const ProcessTime> all, std::size_t cores, Instant now,
                          const std::function<void(ProcessUse&)>& describe) {
  constexpr std::size_t most = 10;
  constexpr double least_part_of_a_core = 0.015;
  std::unordered_map<int, Seconds> times;
  times.reserve(all.size());
  std::vector<ProcessUse> busy;
  for (const auto& [pid, time] : all) {
    times[pid] = time;
    if (!read_ || now <= *read_) continue;
    // All the time of a new process is recent, even if it has the id of an old one.
    const auto before = times_.find(pid);
    const bool is_new = before == times_.end() || time < before->second;
    const double used_cores = (is_new ? time : time - before->second) / (now - *read_);
    if (used_cores < least_part_of_a_core) continue;
    const double part = used_cores / static_cast<double>(std::max<std::size_t>(cores, 1));
    busy.push_back({.pid = pid, .share = Percent(100 * std::min(part, 1.0))});
  }
  std::ranges::sort(busy, {}, [](const ProcessUse& use) {
    return std::pair(-use.share.value_or(Percent()).value, use.pid);
  });
  busy.resize(std::min(busy.size(), most));
  std::ranges::for_each(busy, describe);
  if (read_) busiest_ = std::move(busy);
  times_ = std::move(times);
  read_ = now;
}

}  // namespace wattlab::telemetry
