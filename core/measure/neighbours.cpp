#include "core/measure/neighbours.h"

#include <unistd.h>

#include <array>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

namespace wattlab::lab {
namespace {

/// False where the system does not say.
bool parent_is_running() {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(::getppid()) + "/stat"), status);
  // The state follows the name, which is in brackets and may hold anything.
  const std::size_t name_end = status.rfind(") ");
  return name_end != std::string::npos && status[name_end + 2] == 'R';
}

}  // namespace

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

void let_parent_settle(Seconds longest) {
  // A window also sleeps for a moment between the steps of its work.
  constexpr int looks_needed = 4;
  const Instant start = Clock::now();
  for (int asleep = 0; asleep < looks_needed && elapsed_since(start) < longest;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    asleep = parent_is_running() ? 0 : asleep + 1;
  }
}

}  // namespace wattlab::lab
