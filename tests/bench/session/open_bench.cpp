// How long a long session takes to save, to load, and to open into drawn charts.

#include <QApplication>
#include <QEventLoop>
#include <algorithm>
#include <random>

#include "core/base/temporary.h"
#include "core/session/store.h"
#include "tests/core/session/every_kind.h"
#include "ui/session/session_view.h"

using namespace wattlab;

namespace {

constexpr int devices = 8;

/// Eight GPUs at 10 Hz with the fourteen readings of a GPU, all noisy, and a run every 10 s.
session::Session long_session(int samples_each) {
  using enum telemetry::Metric;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same.
  std::uniform_real_distribution<double> noise(0.9, 1.1);
  session::Session made;
  for (int gpu = 0; gpu < devices; ++gpu) {
    session::DeviceLog& log = made.devices.emplace_back();
    log.info = {.id = fmt::format("cuda:{}", gpu), .name = "Made-up card"};
    for (int tenth = 0; tenth < samples_each; ++tenth) {
      telemetry::Reading reading;
      for (const auto metric : {power, utilization, memory_used, memory_total, temperature,
                                telemetry::Metric::clock, average_power, power_limit, energy,
                                memory_clock, fan, pcie_receive, pcie_transmit, throttle}) {
        reading.set(metric, (40 + 5 * gpu) * noise(random));
      }
      session::append(log, testing::moment(tenth / 10.0), reading, false);
    }
  }
  for (int second = 0; second < samples_each / 10; second += 10) {
    made.runs.push_back(testing::made_up_stored_run(1, second));
  }
  return made;
}

void report(std::string_view what, const std::function<void()>& work) {
  std::array<Seconds, 5> times{};
  for (Seconds& time : times) {
    const Instant start = Clock::now();
    work();
    time = elapsed_since(start);
  }
  std::ranges::sort(times);
  fmt::print("{:<36} median {}, slowest {}\n", what, to_string(times[2]), to_string(times.back()));
}

void save_or_stop(const fs::path& path, const session::Session& made) {
  const Status saved = session::save(path, made);
  if (saved) return;
  fmt::print(stderr, "{}\n", saved.error().text());
  std::abort();
}

void open_and_draw(const fs::path& path) {
  ui::SessionView view;
  view.resize(1280, 800);
  view.show();
  QEventLoop loop;
  QObject::connect(&view, &ui::SessionView::loaded, &loop, &QEventLoop::quit);
  QObject::connect(&view, &ui::SessionView::failed, [] { std::abort(); });
  view.open(path);
  loop.exec();
  QApplication::processEvents();
  view.grab();
}

}  // namespace

int main(int argc, char** argv) {
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString&) {});
  const QApplication application(argc, argv);
  const TemporaryFolder folder = TemporaryFolder::create().value();
  const fs::path path = argc > 1 ? fs::path(argv[1]) : folder.path() / "long.wattlab";
  const session::Session million = long_session(1'000'000 / devices);
  report("save a million rows", [&] { save_or_stop(path, million); });
  save_or_stop(path, long_session(36'000));
  fmt::print("an hour of eight devices at 10 Hz takes {}\n", format_bytes(fs::file_size(path)));
  report("load it", [&] { session::load(path).value(); });
  report("open it in a view, and draw", [&] { open_and_draw(path); });
}
