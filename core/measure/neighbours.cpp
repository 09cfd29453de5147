#include "core/measure/neighbours.h"

#include <unistd.h>
#ifdef __APPLE__
#include <mach/mach.h>
#endif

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

struct Ticks {
  double busy = 0;
  double idle = 0;
};

#ifdef __APPLE__
/// Core by core, since the kernel rations the totals.
std::optional<Ticks> read_ticks() {
  static const host_t host = ::mach_host_self();
  natural_t cores = 0;
  processor_info_array_t counts = nullptr;
  mach_msg_type_number_t size = 0;
  if (::host_processor_info(host, PROCESSOR_CPU_LOAD_INFO, &cores, &counts, &size) !=
      KERN_SUCCESS) {
    return std::nullopt;
  }
  Ticks ticks;
  for (natural_t i = 0; i < size; ++i) {
    (i % CPU_STATE_MAX == CPU_STATE_IDLE ? ticks.idle : ticks.busy) +=
        static_cast<natural_t>(counts[i]);
  }
  ::vm_deallocate(mach_task_self(), reinterpret_cast<vm_address_t>(counts), size * sizeof *counts);
  return ticks;
}
#else
std::optional<Ticks> read_ticks() {
  std::ifstream totals("/proc/stat");
  std::string label;
  std::array<double, 8> ticks{};
  totals >> label;
  for (double& count : ticks) totals >> count;
  if (!totals) return {};
  const auto [user, nice, system, idle, waiting, interrupts, soft_interrupts, stolen] = ticks;
  return Ticks{user + nice + system + interrupts + soft_interrupts + stolen, idle + waiting};
}
#endif

}  // namespace

CpuUse read_cpu_use() {
  const std::optional<Ticks> ticks = read_ticks();
  if (!ticks) return {};
  const auto per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return {Seconds(ticks->busy / per_second), Seconds(ticks->idle / per_second),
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
