// A day of eight GPUs at 10 Hz: what it holds, and how long the Monitor tab takes to draw it.
// Run it again with QT_SCALE_FACTOR=2 for double density.
#include <sys/resource.h>

#include <QApplication>
#include <algorithm>

#include "tests/ui/monitor/made_up_gpus.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/monitor_tab.h"

using namespace wattlab;

namespace {

double peak_resident_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return static_cast<double>(usage.ru_maxrss) / 1e6;
#else
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
#endif
}

/// Each view is new, so the axes are drawn again too.
Seconds median_zoom(ui::Chart& chart, telemetry::Timestamp end, Seconds span) {
  std::vector<Seconds> times;
  for (int round = 0; round < 21; ++round) {
    const Instant start = Clock::now();
    chart.show_range({end - span * (1 - 0.003 * round), end});
    QApplication::processEvents();
    times.push_back(elapsed_since(start));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) {
  if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  const auto history = std::make_shared<telemetry::History>();
  testing::MadeUpGpus gpus(8);
  const double empty = peak_resident_megabytes();
  for (int hours = 0; const int more : {12, 12, 6}) {
    gpus.record(*history, std::chrono::hours(more));
    fmt::print("after {} h: {:.1f} h kept in {:.0f} MB; the process grew by {:.0f} MB\n",
               hours += more, history->extent()->length().count() / 3600,
               static_cast<double>(history->bytes()) / 1e6, peak_resident_megabytes() - empty);
  }

  ui::MonitorTab tab(history);
  tab.resize(1280, 800);
  tab.show();
  QApplication::processEvents();
  auto& chart = *tab.findChild<ui::Chart*>();
  fmt::print("zoom to pixels at density {}, median of 21:\n", tab.devicePixelRatio());
  Seconds worst{};
  for (const double span : {1, 10, 60, 300, 600, 800, 1800, 3600, 7200, 12000, 21600, 86400}) {
    const Seconds time = median_zoom(chart, history->extent()->end, Seconds(span));
    worst = std::max(worst, time);
    fmt::print("{:>8} s  {:5.1f} ms\n", span, to_milliseconds(time));
  }
  fmt::print("   worst    {:5.1f} ms (target 16)\n", to_milliseconds(worst));
}
