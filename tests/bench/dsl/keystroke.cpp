// From a key press in the PTX panel to the regenerated, checked PTX on the screen.

#include <fmt/format.h>

#include <QApplication>
#include <QEventLoop>
#include <QKeyEvent>
#include <algorithm>

#include "core/experiment/experiment.h"
#include "ui/ptx/ptx_panel.h"

namespace {

using namespace wattlab;

constexpr int keystrokes = 200;

void report(std::string_view what, std::vector<Seconds> times) {
  std::ranges::sort(times);
  fmt::print("{:44} median {:6.2f} ms   95% {:6.2f} ms\n", what,
             to_milliseconds(times[times.size() / 2]),
             to_milliseconds(times[times.size() * 95 / 100]));
}

void wait_for_preview(ui::PtxPanel& panel) {
  QEventLoop loop;
  QObject::connect(&panel, &ui::PtxPanel::previewed, &loop, &QEventLoop::quit);
  loop.exec();
}

/// Types in a comment that is emitted, so that each key changes the PTX.
Status measure(ui::PtxPanel& panel, const fs::path& path, int count) {
  TRY(panel.open(path));
  ui::CodeEditor& editor = *panel.editor();
  const bool is_lua = panel.experiment().language == lab::Language::lua;
  const std::string_view code = editor.code();
  const std::size_t body = code.find(is_lua ? "body = function" : "__global__");
  const int line =
      static_cast<int>(std::ranges::count(code.substr(0, body), '\n')) + (is_lua ? 1 : 0);
  editor.insertAt(is_lua ? "comment('')\n" : "//\n", line, 0);
  editor.setCursorPosition(line, is_lua ? 9 : 2);
  wait_for_preview(panel);
  auto* ptx = panel.findChild<ui::CodeEditor*>("generated");
  if (ptx->length() == 0) return fail("{} gives no PTX here", path.filename().string());

  std::vector<Seconds> shown;
  std::vector<Seconds> generated;
  for (int i = 0; i < count; ++i) {
    // The PTX of a CUDA C++ text that was seen before is kept, so that one only grows.
    const bool adds = !is_lua || i % 2 == 0;
    QKeyEvent key(QEvent::KeyPress, adds ? Qt::Key_1 : Qt::Key_Backspace, {}, adds ? "1" : "");
    Instant start = Clock::now();
    QApplication::sendEvent(&editor, &key);
    wait_for_preview(panel);
    ptx->viewport()->repaint();
    shown.push_back(elapsed_since(start));
    if (!is_lua) continue;

    start = Clock::now();
    const lab::Preview preview = lab::preview_lua(panel.source(), panel.experiment().params);
    generated.push_back(elapsed_since(start));
    if (has_errors(preview.diagnostics)) return failed(preview.diagnostics);
  }
  const std::string name = fs::path(panel.experiment().source).filename();
  report(name + ", key to screen", shown);
  if (is_lua) report(name + ", generating and checking", generated);
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  ui::Workspace workspace;
  ui::PtxPanel panel(workspace);
  panel.resize(1280, 600);
  panel.show();
  for (const auto& [name, count] : {std::pair{"sum_of_squares.toml", keystrokes},
                                    {"flame.toml", keystrokes},
                                    {"warp_scan.toml", 10}}) {
    if (const Status status = measure(panel, resource_folder() / "examples/ptx" / name, count);
        !status) {
      fmt::print(stderr, "{}\n", status.error().text());
      return 1;
    }
  }
}
