#include "ui/window/screenshot.h"

#include <QEventLoop>
#include <QThreadPool>

#include "core/base/text.h"
#include "core/record/target.h"
#include "ui/common/theme.h"
#include "ui/window/main_window.h"
#include "ui/window/session_tabs.h"

namespace wattlab::ui {
namespace {

using namespace std::chrono_literals;

void pass_time(std::chrono::milliseconds time) {
  QEventLoop loop;
  QTimer::singleShot(time, &loop, &QEventLoop::quit);
  loop.exec();
}

/// Lets layouts, pictures and the like arrive, within reason.
void let_background_work_end() {
  constexpr Seconds timeout(20);
  const Instant start = Clock::now();
  do {
    pass_time(100ms);
  } while (QThreadPool::globalInstance()->activeThreadCount() > 0 &&
           elapsed_since(start) < timeout);
  pass_time(100ms);
}

lab::Run run_and_wait(KernelPanel& panel, RunMode mode) {
  QEventLoop loop;
  QObject::connect(&panel, &KernelPanel::checked, &loop, &QEventLoop::quit);
  loop.exec();
  panel.disconnect(&loop);
  let_background_work_end();

  lab::Run result;
  QObject::connect(&panel, &KernelPanel::ran, &loop, [&](const lab::Job&, const lab::Run& run) {
    result = run;
    loop.quit();
  });
  panel.run(mode);
  loop.exec();
  return result;
}

}  // namespace

Result<QSize> parse_window_size(const QString& text) {
  constexpr int least = 200;
  constexpr int most = 8192;
  const QStringList parts = text.toLower().split('x');
  const QSize size(parts.value(0).toInt(), parts.value(1).toInt());
  if (parts.size() == 2 && size == size.expandedTo({least, least}).boundedTo({most, most}))
    return size;
  return fail("--size takes WIDTHxHEIGHT, each from {} to {}, not '{}'", least, most,
              text.toStdString());
}

Result<std::optional<lab::Run>> take_screenshot(const ScreenshotRequest& request) {
  if (to_lower(request.output.extension().string()) != ".png") {
    return fail(Location{request.output}, "a screenshot's name must end in .png");
  }
  MainWindow window({.machine = request.machine});
  window.setFixedSize(request.size);
  window.show();
  QStringList titles = request.tabs.split(',', Qt::SkipEmptyParts);
  for (QString& title : titles) title = title.trimmed();
  std::optional<lab::Run> run;
  if (request.file.empty()) {
    pass_time(2s);  // The charts need readings to show.
  } else if (KernelPanel* panel = TRY(window.open(request.file))) {
    const bool profiled =
        titles.contains("Layers", Qt::CaseInsensitive) ||
        (titles.contains("Profile", Qt::CaseInsensitive) && runs_as_ptx(panel->chosen()));
    run = run_and_wait(*panel, profiled ? RunMode::profile : RunMode::measure);
  } else {
    TRY(window.session_tabs().wait_until_loaded());
  }
  for (const QString& title : std::as_const(titles)) {
    if (!window.show_tab(title)) return fail("there is no tab named '{}'", title.toStdString());
    pass_time(400ms);
    KernelPanel* panel = window.current_panel();
    if (panel == nullptr || title.compare("Compare", Qt::CaseInsensitive) != 0) continue;
    panel->start_page(title);
    while (panel->can_stop()) pass_time(100ms);
  }
  let_background_work_end();
  pass_time(500ms);
  TRY(window.save_screenshot(request.output));
  return run;
}

}  // namespace wattlab::ui
