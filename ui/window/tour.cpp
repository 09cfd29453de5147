#include "ui/window/tour.h"

#include <array>

#include "ui/window/main_window.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

struct Step {
  /// In the folder of resources.
  const char* file;
  const char* text;
  void (*start)(KernelPanel& panel);
};

constexpr std::array<Step, 3> steps{{
    {"examples/ptx/saxpy.toml",
     "A first kernel. Run compiles it, launches it with the values in Arguments, checks the answer "
     "and times it. The Summary has the verdict. You can edit the source and press F5 to run "
     "again.",
     [](KernelPanel& panel) { panel.run(); }},
    {"tour/race.toml",
     "A bug. This kernel lacks a barrier, and the sanitizer finds the race. Click the finding in "
     "the Summary to go to its line. Then remove the // before bar.sync and press F6.",
     [](KernelPanel& panel) { panel.run(RunMode::sanitize); }},
    {"examples/ptx/block_sweep.toml",
     "A sweep. Each block size is checked and timed with each amount of work for a thread. Click "
     "the fastest point to load its values. To begin your own kernel, use File > New.",
     [](KernelPanel& panel) { panel.start_page("Sweep"); }},
}};

void show_step(MainWindow& window, std::size_t index) {
  const Step& step = steps.at(index);
  window.open_or_explain(
      resource_folder() / step.file, [&window, &step, index](KernelPanel& panel) {
        std::vector<NoticeBar::Choice> choices{{"En&d the tour", [] {}}};
        if (index + 1 < steps.size())
          choices.push_back({"&Next", [&window, index] { show_step(window, index + 1); }});
        step.start(panel);
        panel.notice()->tell(QString("%1 of %2: ").arg(index + 1).arg(steps.size()) + step.text,
                             Tone::accent, std::move(choices));
      });
}

}  // namespace

void start_tour(MainWindow& window) { show_step(window, 0); }

}  // namespace wattlab::ui
