#pragma once

#include <QObject>
#include <memory>
#include <optional>

#include "core/base/files.h"

namespace wattlab::ui {

class LiveSession;
class Machines;
class MainWindow;
class SessionView;
struct ExportSource;

/// Puts recording, stored sessions, exports and remote machines into the window.
class Sharing : public QObject {
  Q_OBJECT

 public:
  /// The window's menus and tool bar must exist.
  explicit Sharing(MainWindow& window);
  ~Sharing() override;

  /// Whether the file is a session or a log, and so not for a kernel panel.
  static bool opens(const fs::path& path);
  /// Shows the file in a tab of its own, which loads in the background.
  Status open(const fs::path& path);
  /// Keeps the event loop going until the tab that was opened last has loaded, or failed to.
  Status wait_until_loaded();
  bool may_close();

  /// The commands that reached other machines are kept in this folder from now on.
  void remember_in(const fs::path& folder);
  void listen_for_phases();
  /// As Connect does.
  void connect_via(const QString& prefix);

 signals:
  void settled();

 private:
  ExportSource export_source() const;
  void open_log(SessionView& view, const fs::path& path);
  void settle(Status outcome);

  MainWindow& window_;
  std::unique_ptr<LiveSession> live_;
  std::unique_ptr<Machines> machines_;
  /// Empty while a tab is loading.
  std::optional<Status> outcome_ = Status();
};

}  // namespace wattlab::ui
