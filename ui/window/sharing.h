#pragma once

#include <QObject>

#include "core/base/files.h"

namespace wattlab::ui {

class MainWindow;

/// Puts recording, stored sessions, exports and remote machines into the window.
class Sharing : public QObject {
  Q_OBJECT

 public:
  /// The window's menus and tool bar must exist.
  explicit Sharing(MainWindow& window);

  /// Whether the file is a session or a log, and so not for a kernel panel.
  static bool opens(const fs::path& path);
  /// Shows the file in a tab of its own.
  void open(const fs::path& path);

 private:
  MainWindow& window_;
};

}  // namespace wattlab::ui
