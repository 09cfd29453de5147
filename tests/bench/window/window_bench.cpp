// The window's three promises of speed: first paint, Run to result, and no stall of the UI thread.

#include <fmt/format.h>

#include <QApplication>
#include <QEventLoop>
#include <algorithm>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "tests/bench/timed_application.h"
#include "ui/window/documents.h"
#include "ui/window/main_window.h"

using namespace wattlab;
using namespace std::chrono_literals;

namespace {

constexpr int repeats = 9;

void pass_time(std::chrono::milliseconds time) {
  QEventLoop loop;
  QTimer::singleShot(time, &loop, &QEventLoop::quit);
  loop.exec();
}

void print_row(std::string_view what, std::vector<Seconds> times, Seconds target) {
  std::ranges::sort(times);
  fmt::print("{:<32} median {:>8}   worst {:>8}   target {}\n", what,
             to_string(times[times.size() / 2]), to_string(times.back()), to_string(target));
}

/// From starting a process to the line that it prints once its window has been painted.
Seconds time_first_paint(const std::string& program) {
  const Instant start = Clock::now();
  const Child child = Child::spawn({program, "--paint"}).value();
  std::string line;
  child.output.read_some(line);
  if (line.empty()) qFatal("the window did not paint");
  return elapsed_since(start);
}

/// From pressing Run to the verdict with its measured time, painted.
Seconds time_run(ui::KernelPanel& panel, int& disturbed) {
  QEventLoop loop;
  QObject::connect(&panel, &ui::KernelPanel::ran, &loop, [&](const lab::Job&, const lab::Run& run) {
    if (run.status != lab::RunStatus::ok || !run.measurement) qFatal("an example failed");
    for (const lab::Caveat& caveat : run.measurement->caveats) {
      if (caveat.kind == lab::CaveatKind::shared_device) ++disturbed;
    }
    loop.quit();
  });
  const Instant start = Clock::now();
  QTimer::singleShot(0, &panel, [&] { panel.run(); });
  loop.exec();
  QApplication::processEvents();
  const Seconds taken = elapsed_since(start);
  pass_time(300ms);
  return taken;
}

void time_large_file(TimedApplication& application, ui::MainWindow& window, std::size_t megabytes) {
  std::string text = ".version 7.0\n.target sm_75\n.entry k() {\n.reg .u32 %r;\n";
  while (text.size() < megabytes * 1'000'000) text += "    add.u32 %r, %r, 1;  // one more\n";
  const TemporaryFolder folder = TemporaryFolder::create().value();
  if (!write_file(folder.path() / "large.ptx", {text, "}\n"})) qFatal("cannot write the file");
  application.longest = {};
  const Instant start = Clock::now();
  window.open_or_explain(folder.path() / "large.ptx");
  while (window.documents().loading()) pass_time(10ms);
  const Seconds opening = elapsed_since(start);
  pass_time(1s);
  fmt::print("{:<32} {}, longest stall {}\n", fmt::format("opening {} MB of PTX", megabytes),
             to_string(opening), to_string(application.longest));
  window.documents().close(*window.current_panel());
}

}  // namespace

int main(int argc, char** argv) {
  const bool only_paint = argc > 1 && std::string_view(argv[1]) == "--paint";
  if (!only_paint) {
    std::vector<Seconds> times(repeats);
    std::ranges::generate(times, [&] { return time_first_paint(argv[0]); });
    print_row("first paint", times, 500ms);
  }

  TimedApplication application(argc, argv);
  ui::MainWindow window;
  window.show();
  while (!application.painted) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  if (only_paint) {
    fmt::print("painted\n");
    return std::fflush(stdout);
  }

  application.longest = application.most_work = {};
  pass_time(1500ms);
  int disturbed = 0;
  for (const char* title : {"PTX", "MIL", "MLIR"}) {
    QTimer::singleShot(0, &window, [&] { window.show_tab(title); });
    pass_time(500ms);
    std::vector<Seconds> times(repeats);
    std::ranges::generate(times, [&] { return time_run(*window.current_panel(), disturbed); });
    print_row(fmt::format("Run to result, {}", title), times, 300ms);
  }
  fmt::print("{:<32} {} of {}\n", "runs that other work disturbed", disturbed, 3 * repeats);
  fmt::print("{:<32} {} ({} of processor time)   target 50 ms\n", "longest stall of the UI thread",
             to_string(application.longest), to_string(application.most_work));
  for (const std::size_t megabytes : {10, 100}) time_large_file(application, window, megabytes);
}
