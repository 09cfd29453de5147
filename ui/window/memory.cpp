#include "ui/window/memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <QDir>
#include <QGuiApplication>
#include <QSocketNotifier>
#include <QStandardPaths>
#include <csignal>

#include "ui/window/documents.h"
#include "ui/window/main_window.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

/// A signal handler can reach nothing but a global.
const std::array<int, 2>& termination_pipe() {
  static const std::array<int, 2> ends = [] {
    std::array<int, 2> made{-1, -1};
    if (::pipe(made.data()) != 0) return made;
    for (const int end : made) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    return made;
  }();
  return ends;
}

}  // namespace

UserFolders user_folders() {
  const fs::path settings =
      QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation).toStdString();
  fs::path state = qEnvironmentVariable("XDG_STATE_HOME").toStdString();
  if (!state.is_absolute()) state = fs::path(QDir::homePath().toStdString()) / ".local" / "state";
  return {settings / "wattlab", state / "wattlab"};
}

Memory::Memory(MainWindow& window, const UserFolders& folders)
    : window_(window),
      settings_file_(folders.settings / "window.json"),
      stored_(read_settings(settings_file_)),
      recovery_(folders.state / "recovery"),
      runs_(folders.state / "runs", window.workspace(), *window.runs_tab()) {
  writer_.setMaxThreadCount(1);
  Documents& documents = window.documents();
  for (KernelPanel* panel : documents.all()) recovery_.follow(panel->document());
  connect(&documents, &Documents::added, this,
          [this](KernelPanel* panel) { recovery_.follow(panel->document()); });
  connect(&documents, &Documents::removing, this,
          [this](KernelPanel* panel) { recovery_.forget(panel->document()); });
  connect(&recovery_, &Recovery::failed, this, [this](const QString& reason) {
    window_.notice()->tell("Unsaved edits will not survive a crash. " + reason, Tone::bad);
  });
  connect(&runs_, &KeptRuns::failed, this, [this](const QString& reason) {
    window_.notice()->tell("Runs will not survive closing the window. " + reason, Tone::bad);
  });
  connect(&window, &MainWindow::closed, this, &Memory::close);
  connect(qGuiApp, &QGuiApplication::commitDataRequest, this, [this] { recovery_.flush(); });

  for (const fs::path& file : recovery_.claim_orphans()) recover(file);
  for (const QString& path : std::as_const(stored_.documents)) reopen(path);
  window.apply(stored_);
  connect(&timer_, &QTimer::timeout, this, &Memory::store_settings);
  timer_.start(std::chrono::seconds(2));
}

Memory::~Memory() {
  if (timer_.isActive()) store_settings();
}

void Memory::recover(const fs::path& file) {
  const auto show = [this, file](const Result<KernelPanel*>& loaded) {
    if (loaded) {
      KernelPanel& panel = **loaded;
      recovery_.attach(panel.document(), file);
      if (!panel.document().modified()) return;
      panel.notice()->tell("These unsaved edits were recovered from a window that did not close.",
                           Tone::accent);
      window_.show_panel(panel);
    } else if (loaded.error().kind != FailureKind::unavailable) {
      window_.notice()->tell(
          to_qt(fmt::format("Some unsaved edits cannot be recovered: {}. It is kept as {}",
                            loaded.error().message(), recovery_.set_aside(file).string())),
          Tone::bad);
    }
  };
  window_.documents().load({}, [file] { return read_recovery_file(file); }, show);
}

void Memory::reopen(const QString& path) {
  const fs::path file = path.toStdString();
  const bool front = stored_.front_documents.contains(path);
  Documents& documents = window_.documents();
  documents.load(
      file, [file] { return read_document(file); },
      [&documents, front](const Result<KernelPanel*>& loaded) {
        if (!loaded) return;
        documents.keep(**loaded);
        DocumentsTab& tabs = documents.tabs_for((*loaded)->experiment().language);
        if (front && !tabs.current()->document().modified()) tabs.select(**loaded);
      });
}

void Memory::store_settings() {
  Settings now = window_.settings();
  if (window_.documents().loading()) {
    now.documents = stored_.documents;
    now.front_documents = stored_.front_documents;
  }
  if (now == stored_) return;
  stored_ = std::move(now);
  // Settings that cannot be written are not worth an interruption.
  writer_.start([file = settings_file_, settings = stored_] {
    std::ignore = write_settings(file, settings);
  });
}

void Memory::close() {
  timer_.stop();
  store_settings();
  for (KernelPanel* panel : window_.documents().all()) recovery_.forget(panel->document());
}

void exit_on_termination() {
  auto* notifier = new QSocketNotifier(termination_pipe()[0], QSocketNotifier::Read, qApp);
  QObject::connect(notifier, &QSocketNotifier::activated, qApp, [notifier] {
    notifier->setEnabled(false);
    QCoreApplication::exit();
  });
  struct sigaction action{};
  action.sa_handler = [](int) { std::ignore = ::write(termination_pipe()[1], "", 1); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    struct sigaction before{};
    // As under nohup, a signal that was being ignored stays so.
    if (::sigaction(number, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
      ::sigaction(number, &action, nullptr);
    }
  }
}

}  // namespace wattlab::ui
