#pragma once

#include <QObject>
#include <QTimer>

#include "ui/window/kept_runs.h"
#include "ui/window/recovery.h"
#include "ui/window/settings.h"

namespace wattlab::ui {

class MainWindow;

struct UserFolders {
  fs::path settings;
  fs::path state;
};

UserFolders user_folders();

/// Gives a window its settings, documents, runs and unsaved edits from before, and keeps them for
/// the next start. A window without one touches none of the user's folders.
class Memory : public QObject {
 public:
  /// Make it before the window is shown, and destroy it first.
  Memory(MainWindow& window, const UserFolders& folders);
  ~Memory() override;

 private:
  void recover(const fs::path& file);
  void reopen(const QString& path);
  void store_settings();
  void close();

  MainWindow& window_;
  fs::path settings_file_;
  Settings stored_;
  Recovery recovery_;
  KeptRuns runs_;
  QTimer timer_;
  /// One thread, so that the last settings are written last.
  QThreadPool writer_;
};

/// Makes SIGTERM, SIGINT and SIGHUP end the event loop without a question, so that a Memory keeps
/// the unsaved edits. A second signal ends the process at once.
void exit_on_termination();

}  // namespace wattlab::ui
