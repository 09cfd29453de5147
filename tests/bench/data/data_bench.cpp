// A result of 100 million floats with one wrong, from the runner to each view of the Output tab.
// bench_data [SIDE] takes SIDE × SIDE elements.

#include <fmt/format.h>
#include <sys/resource.h>

#include <QApplication>
#include <QComboBox>
#include <QScrollBar>
#include <QToolButton>
#include <algorithm>

#include "core/base/temporary.h"
#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "tests/bench/timed_application.h"
#include "tests/ui/data/pictures.h"
#include "ui/common/jobs.h"
#include "ui/data/data_view.h"
#include "ui/data/histogram_view.h"
#include "ui/data/zoom_canvas.h"
#include "ui/workbench/output_view.h"

using namespace wattlab;
using namespace wattlab::ui;

namespace {

/// Leaves the random x alone, and spoils one of the zeros in y.
constexpr std::string_view kernel = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry spoil(.param .u64 x, .param .u64 y, .param .u64 wrong) {
  .reg .b64 %d<2>;
  ld.param.u64 %d0, [y];
  ld.param.u64 %d1, [wrong];
  mad.lo.u64 %d0, %d1, 4, %d0;
  st.global.f32 [%d0], 0f3F800000;
  ret;
})";

constexpr std::string_view experiment = R"(source = "spoil.ptx"
grid = [1]
block = [1]
timeout = 120
arg = [
  {{name = "x", type = "f32", shape = [{0}, {0}], fill = "random"}},
  {{name = "y", type = "f32", shape = [{0}, {0}], fill = "zeros", expect = 0}},
  {{name = "wrong", type = "u64", value = {1}}},
]
)";

/// Does `act` as an event would, and gives the time until `done`.
Seconds time_until(const std::function<void()>& act, const std::function<bool()>& done) {
  const Instant start = Clock::now();
  bool acted = false;
  QTimer::singleShot(0, qApp, [&] {
    act();
    acted = true;
  });
  while (true) {
    QApplication::processEvents();
    if (acted && done()) return elapsed_since(start);
    QThread::usleep(200);
  }
}

void print_time(std::string_view what, Seconds time) {
  fmt::print("{:<44} {}\n", what, to_string(time));
}

void print_times(const std::string& what, std::vector<Seconds> times) {
  std::ranges::sort(times);
  fmt::print("{:<44} median {}, worst {}\n", what, to_string(times[times.size() / 2]),
             to_string(times.back()));
}

/// Linux gives it in KiB.
std::uint64_t peak_memory() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) << 10;
}

/// Zooms in to single elements and out again, panning on the way.
void time_moves(ZoomCanvas& canvas, std::string_view name, int steps) {
  std::vector<Seconds> frames;
  std::vector<Seconds> sharp;
  for (int step = 0; step < 2 * steps; ++step) {
    const auto move = [&] {
      const Instant start = Clock::now();
      canvas.zoom_by(step < steps ? 1.25 : 0.8, canvas.rect().center());
      canvas.pan_by({step % 2 == 0 ? 40.0 : -25.0, 10});
      canvas.repaint();
      frames.push_back(elapsed_since(start));
    };
    sharp.push_back(time_until(move, [&] { return canvas.is_sharp(); }));
  }
  print_times(fmt::format("{}: frame while zooming and panning", name), frames);
  print_times(fmt::format("{}: until that frame is sharp", name), sharp);
}

void time_scrolling(DataView& view) {
  std::vector<Seconds> frames;
  for (QScrollBar* bar : view.findChildren<QScrollBar*>()) {
    for (int step = 1; step <= 50 && bar->isVisible(); ++step) {
      const auto drag = [&] { bar->setValue(bar->maximum() / 50 * step); };
      frames.push_back(time_until(drag, [&] { return (QApplication::processEvents(), true); }));
    }
  }
  print_times("Table: frame while dragging a scroll bar", frames);
}

void time_views(DataView& view) {
  for (const auto& [mode, name, title] :
       {std::tuple{DataMode::image, "picture", "Image"}, {DataMode::line, "line", "Line"}}) {
    ZoomCanvas& canvas = *view.findChild<ZoomCanvas*>(name);
    print_time(
        fmt::format("{}: first picture", title),
        time_until([&, next = mode] { view.set_mode(next); }, [&] { return canvas.is_sharp(); }));
    testing::keep_picture(view, QString("bench_") + name);
    time_moves(canvas, title, mode == DataMode::line ? 70 : 30);
  }
  const auto* histogram = static_cast<HistogramView*>(view.findChild<Canvas*>("histogram"));
  print_time("Histogram: first picture",
             time_until([&] { view.set_mode(DataMode::histogram); },
                        [&] { return !histogram->distribution().bins.empty(); }));
  view.set_mode(DataMode::table);
  time_scrolling(view);
}

}  // namespace

int main(int argc, char** argv) {
  TimedApplication application(argc, argv);
  const std::size_t side = argc > 1 ? QString(argv[1]).toULongLong() / 10 * 10 : 10'000;
  const std::size_t wrong = side * side / 3 + side / 3;
  const TemporaryFolder folder = TemporaryFolder::create().value();
  if (!write_file(folder.path() / "spoil.ptx", kernel) ||
      !write_file(folder.path() / "spoil.toml", fmt::format(experiment, side, wrong))) {
    qFatal("cannot write the experiment");
  }
  const Result<lab::Experiment> loaded = lab::load_experiment(folder.path() / "spoil.toml");
  if (!loaded) qFatal("%s", loaded.error().text().c_str());

  OutputView output;
  output.resize(900, 700);
  output.show();
  JobTracker tracker(std::make_shared<lab::Lab>());
  std::optional<lab::Run> run;
  QObject::connect(&tracker, &JobTracker::finished, [&](const lab::Run& done) { run = done; });
  const lab::Job job{.experiment = *loaded, .device = "cpu", .measure = {}, .keep_outputs = true};
  print_time("Run, check and bring back three buffers",
             time_until([&] { tracker.start(job); }, [&] { return run.has_value(); }));
  if (run->status != lab::RunStatus::mismatch)
    qFatal("%s", Failure{.diagnostics = run->report.diagnostics}.text().c_str());
  const std::uint64_t before = peak_memory();

  application.longest = application.most_work = {};
  DataView& view = *output.findChild<DataView*>();
  ZoomCanvas& map = *view.findChild<ZoomCanvas*>("error_map");
  print_time("Mismatches: first picture",
             time_until([&] { output.show_run(*run); }, [&] { return map.is_sharp(); }));
  time_until([] {}, [&] { return view.summary().has_value(); });
  testing::keep_picture(output, "bench_mismatch");
  time_moves(map, "Mismatches", 30);
  view.go_to(wrong + 1);
  print_time("Next mismatch, past every element",
             time_until([&] { view.findChild<QToolButton*>("next")->click(); },
                        [&] { return view.current() == wrong; }));
  auto& chooser = *output.findChild<QComboBox*>("outputs");
  chooser.setCurrentIndex(0);
  time_until([&] { emit chooser.activated(0); }, [] { return true; });
  print_time("Summary of the random buffer",
             time_until([] {}, [&] { return view.summary().has_value(); }));
  time_views(view);
  run.reset();
  time_until([&] { output.show_run({}); }, [] { return true; });

  print_time("Longest stall of the UI thread", application.longest);
  print_time("The same in processor time", application.most_work);
  fmt::print("{:<44} {}\n", "The three buffers", format_bytes(3 * side * side * sizeof(float)));
  fmt::print("{:<44} {}\n", "Peak memory once they have arrived", format_bytes(before));
  fmt::print("{:<44} {}\n", "Peak memory with every view made", format_bytes(peak_memory()));
}
