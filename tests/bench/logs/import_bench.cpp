// Times `wattlab import` on a million rows of each kind of log, from start to exit.

#include <algorithm>
#include <random>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/session/export/writers.h"
#include "core/session/store.h"

using namespace wattlab;

namespace {

constexpr int rows = 1'000'000;
constexpr int gpus = 8;

/// `write_row` takes the day, the time of day, the GPU, and two numbers that change.
template <typename WriteRow>
std::string make_log(std::string text, const WriteRow& write_row) {
  std::minstd_rand random(text.size());
  for (int row = 0; row < rows; ++row) {
    const int second = row / gpus;
    const std::string clock =
        fmt::format("{:02}:{:02}:{:02}", second / 3600 % 24, second / 60 % 60, second % 60);
    const double watts = 100 + static_cast<double>(random() % 50'000) / 100;
    text += write_row(20 + second / 86'400, clock, row % gpus, watts, random() % 101);
  }
  return text;
}

std::string query_log() {
  return make_log(
      "timestamp, name, index, utilization.gpu [%], utilization.memory [%], memory.used [MiB], "
      "power.draw [W], temperature.gpu, clocks.current.sm [MHz], fan.speed [%]\n",
      [](int day, const std::string& clock, int gpu, double watts, auto load) {
        return fmt::format(
            "2026/12/{} {}.277, NVIDIA H200, {}, {} %, 0 %, 2579 MiB, {:.2f} W, 41, 1980 MHz, "
            "[N/A]\n",
            day, clock, gpu, load, watts);
      });
}

std::string dmon_log() {
  return make_log(
      "#Date Time gpu pwr gtemp mtemp sm mem enc dec jpg ofa mclk pclk\n",
      [](int day, const std::string& clock, int gpu, double watts, auto load) {
        return fmt::format(
            " 202612{} {:>11} {:7} {:6.0f} {:6} {:6} {:6} {:6} {:6} {:6} {:6} {:6} {:6} {:6} \n",
            day, clock, gpu, watts, 41, 43, load, 0, 0, 0, 0, 0, 3201, 1980);
      });
}

std::string as_powershell_saves(std::string_view text) {
  std::string bytes = "\xFF\xFE";
  for (const char c : text) {
    if (c == '\n') bytes.append({'\r', '\0'});
    bytes.append({c, '\0'});
  }
  return bytes;
}

Status time_import(std::string_view kind, const fs::path& folder, const std::string& log) {
  TRY(write_file(folder / "log", log));
  const Command command{program_folder() / "wattlab", "import", folder / "log", "--force", "-o",
                        folder / "log.wattlab"};
  std::array<Seconds, 3> times;
  for (Seconds& time : times) {
    const Instant start = Clock::now();
    const Captured run = TRY(capture(command, Seconds(120)));
    time = elapsed_since(start);
    if (!run.exit.succeeded()) return fail("{}", run.errors);
  }
  std::ranges::sort(times);
  fmt::print("{:<22} {:>9} {:>8}\n", kind, format_bytes(log.size()), to_string(times[1]));
  return {};
}

Status run() {
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  fmt::print("A million rows of {} cards; the median of three runs. The target is 5 s.\n", gpus);
  TRY(time_import("dmon", folder.path(), dmon_log()));
  TRY(time_import("--query-gpu", folder.path(), query_log()));
  TRY(time_import("--query-gpu in UTF-16", folder.path(), as_powershell_saves(query_log())));
  const session::Session session = TRY(session::load(folder.path() / "log.wattlab"));
  const Instant start = Clock::now();
  const std::string csv = session::exporting::samples_csv(session);
  const Seconds writing = elapsed_since(start);
  TRY(time_import("Wattlab's CSV", folder.path(), csv));
  fmt::print("Formatting that CSV took {}.\n", to_string(writing));
  return {};
}

}  // namespace

int main() {
  const Status status = run();
  if (!status) fmt::print(stderr, "{}\n", status.error().text());
  return status ? 0 : 1;
}
