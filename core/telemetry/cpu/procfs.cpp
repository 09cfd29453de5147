#include "core/telemetry/cpu/procfs.h"

#include <dirent.h>
#include <unistd.h>

#include <ctime>
#include <memory>

#include "core/base/text.h"
#include "core/telemetry/linux/sysfs.h"

namespace wattlab::telemetry::procfs {
namespace {

struct ProcessStat {
  std::string name;
  Seconds time;
  std::optional<std::uint64_t> memory_bytes;
};

/// From proc/PID/stat: "7 (a name) S 1 …". The name may hold spaces and parentheses.
std::optional<ProcessStat> read_stat(const fs::path& root, int pid) {
  // Counted from the state, which is the third field in proc(5).
  constexpr std::size_t user_ticks = 11;
  constexpr std::size_t system_ticks = 12;
  constexpr std::size_t resident_pages = 21;
  // USER_HZ is 100 on every architecture that Linux still runs on, but Alpha.
  constexpr double ticks_per_second = 100;
  const std::string whole = sysfs::read_text(root / fmt::format("proc/{}/stat", pid)).value_or("");
  const std::string_view text = whole;
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(") ");
  if (close == text.npos || open >= close) return std::nullopt;
  const std::vector<std::string_view> fields = split(text.substr(close + 2), ' ');
  if (fields.size() <= resident_pages) return std::nullopt;
  const std::optional<double> user = sysfs::leading_number(fields[user_ticks]);
  const std::optional<double> system = sysfs::leading_number(fields[system_ticks]);
  if (!user || !system) return std::nullopt;
  ProcessStat process{sysfs::printable(text.substr(open + 1, close - open - 1)),
                      Seconds((*user + *system) / ticks_per_second)};
  if (const auto pages = parse_integer<std::uint32_t>(fields[resident_pages])) {
    process.memory_bytes = *pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  }
  return process;
}

std::optional<Seconds> time_of(const fs::path& root, int pid) {
#ifdef __linux__
  // The process's clock takes a twentieth of the time to read that its file does.
  if (root.native() == "/") {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return {};
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
#endif
  const std::optional<ProcessStat> stat = read_stat(root, pid);
  return stat ? std::optional(stat->time) : std::nullopt;
}

}  // namespace

std::optional<CpuTicks> ticks_in(std::string_view line) {
  // user, nice, system, idle, iowait, irq, softirq, steal; guests are within user and nice.
  std::vector<double> ticks;
  for (const std::string_view word : split(line, ' ')) {
    if (const auto count = sysfs::leading_number(word)) ticks.push_back(*count);
  }
  if (ticks.size() < 4) return std::nullopt;
  ticks.resize(8);
  return CpuTicks{ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6] + ticks[7],
                  ticks[3] + ticks[4]};
}

std::vector<std::optional<CpuTicks>> read_cores(const fs::path& root) {
  // The most that Linux can be built for.
  constexpr std::size_t most_cores = 8192;
  constexpr std::string_view prefix = "cpu";
  const std::string text = sysfs::read_text(root / "proc/stat", 128 * most_cores).value_or("");
  std::vector<std::optional<CpuTicks>> cores;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(prefix)) break;
    const auto core =
        parse_integer<std::size_t>(line.substr(0, line.find(' ')).substr(prefix.size()));
    if (!core || *core >= most_cores) continue;
    cores.resize(std::max(cores.size(), *core + 1));
    cores[*core] = ticks_in(line);
  }
  return cores;
}

std::vector<ProcessTime> read_processes(const fs::path& root) {
  std::vector<ProcessTime> all;
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> folder(::opendir((root / "proc").c_str()));
  while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
    const std::optional<int> pid = parse_integer<int>(entry->d_name);
    if (!pid) continue;
    if (const std::optional<Seconds> time = time_of(root, *pid)) all.push_back({*pid, *time});
  }
  return all;
}

void describe_process(const fs::path& root, ProcessUse& process) {
  if (std::optional<ProcessStat> stat = read_stat(root, process.pid)) {
    process.name = std::move(stat->name);
    process.memory_bytes = stat->memory_bytes;
  }
}

}  // namespace wattlab::telemetry::procfs
