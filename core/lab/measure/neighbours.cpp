#include "core/lab/measure/neighbours.h"

#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>
#include <string>

namespace wattlab::lab {

CpuUse read_cpu_use() {
  std::ifstream totals("/proc/stat");
  std::string label;
  std::array<double, 8> ticks{};
  totals >> label;
  for (double& count : ticks) totals >> count;
  if (!totals) return {};
  const auto [user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen] = ticks;
  const auto per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return {Seconds((user + nice + system + interrupts + soft_interrupts + stolen) / per_second),
          Seconds((idle + waiting) / per_second),
          Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC)};
}

std::optional<Percent> share_of_others(const CpuUse& before, const CpuUse& now) {
  constexpr double least_share = 0.25;
  // The system counts in ticks of 10 ms, so a few of them prove nothing.
  constexpr Seconds least_time{0.04};
  const Seconds busy = now.busy - before.busy;
  const Seconds all = busy + now.idle - before.idle;
  const Seconds others = busy - (now.own - before.own);
  if (others < least_time || others < least_share * all) return std::nullopt;
  return Percent(100 * (others / all));
}

}  // namespace wattlab::lab
