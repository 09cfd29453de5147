#pragma once

#include <QObject>
#include <optional>

#include "core/base/files.h"

namespace wattlab::ui {

class MainWindow;
class SessionView;

/// Opens stored sessions and other tools' logs, each in a tab of its own.
class SessionTabs : public QObject {
  Q_OBJECT

 public:
  explicit SessionTabs(MainWindow& window);

  /// Whether the file is a session or a log, and so not for a kernel panel.
  static bool opens(const fs::path& path);
  /// The tab loads in the background.
  Status open(const fs::path& path);
  /// Keeps the event loop going until the tab that was opened last has loaded, or failed to.
  Status wait_until_loaded();

 signals:
  void settled();

 private:
  void open_log(SessionView& view, const fs::path& path);
  void settle(Status outcome);

  MainWindow& window_;
  /// Empty while a tab is loading.
  std::optional<Status> outcome_ = Status();
};

}  // namespace wattlab::ui
