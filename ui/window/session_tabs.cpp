#include "ui/window/session_tabs.h"

#include <QEventLoop>
#include <QTabWidget>

#include "core/session/import/import.h"
#include "core/session/store.h"
#include "ui/session/session_view.h"
#include "ui/window/main_window.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

QString summary_of(const Diagnostics& diagnostics) {
  constexpr std::size_t most = 3;
  QStringList lines;
  for (const Diagnostic& diagnostic :
       std::span(diagnostics).first(std::min(most, diagnostics.size()))) {
    lines << to_qt(to_string(diagnostic));
  }
  if (diagnostics.size() > most || lines.join(' ').contains(" --")) {
    lines << "`wattlab import` takes such flags, and lists every remark.";
  }
  return lines.join('\n');
}

Result<session::Session> read_log(const fs::path& path, const std::stop_token& stop,
                                  Diagnostics& remarks) {
  auto imported =
      session::import_file(path, {.progress = [&](double) { return !stop.stop_requested(); }});
  if (imported) {
    remarks = std::move(imported->diagnostics);
    return std::move(imported->session);
  }
  for (Diagnostic& diagnostic : imported.error().diagnostics) {
    if (diagnostic.message.find(" --") == std::string::npos) continue;
    diagnostic.message +=
        ". That is a flag of `wattlab import`, which makes a session to open here";
  }
  return Failed(std::move(imported.error()));
}

}  // namespace

SessionTabs::SessionTabs(MainWindow& window) : QObject(&window), window_(window) {}

bool SessionTabs::opens(const fs::path& path) {
  return session::is_session_path(path) || session::is_log_path(path);
}

Status SessionTabs::open(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return fail(Location{path}, "{}", error ? error.message() : "this is not a file");
  }
  auto* tabs = window_.findChild<QTabWidget*>("tabs");
  for (SessionView* shown : tabs->findChildren<SessionView*>()) {
    if (tabs->indexOf(shown) < 0 || !fs::equivalent(shown->path(), path, error)) continue;
    // A log may have grown, and a file that failed may have been mended.
    if (session::is_log_path(path) || shown->session() == nullptr) {
      tabs->removeTab(tabs->indexOf(shown));
      shown->disconnect(this);
      shown->deleteLater();
      break;
    }
    tabs->setCurrentWidget(shown);
    return {};
  }

  auto* view = new SessionView;
  outcome_.reset();
  connect(view, &SessionView::loaded, this, [this] { settle({}); });
  connect(view, &SessionView::failed, this,
          [this](const QString& reason) { settle(fail("{}", reason.toStdString())); });
  connect(view, &SessionView::restore_requested, &window_.workspace(),
          &Workspace::restore_requested);
  session::is_session_path(path) ? view->open(path) : open_log(*view, path);
  window_.add_closable_tab(view, file_name(path));
  return {};
}

void SessionTabs::open_log(SessionView& view, const fs::path& path) {
  const auto remarks = std::make_shared<Diagnostics>();
  connect(&view, &SessionView::loaded, this, [this, remarks] {
    if (remarks->empty()) return;
    window_.notice()->tell(summary_of(*remarks), Tone::warning);
    connect(&window_, &MainWindow::current_tab_changed, window_.notice(), &QWidget::hide,
            Qt::SingleShotConnection);
  });
  view.open(path, [path, remarks](const std::stop_token& stop) {
    return read_log(path, stop, *remarks);
  });
}

void SessionTabs::settle(Status outcome) {
  outcome_ = std::move(outcome);
  emit settled();
}

Status SessionTabs::wait_until_loaded() {
  QEventLoop loop;
  connect(this, &SessionTabs::settled, &loop, &QEventLoop::quit);
  if (!outcome_) loop.exec();
  return outcome_.value_or(Status());
}

}  // namespace wattlab::ui
