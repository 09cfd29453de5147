#pragma once

#include <QObject>
#include <memory>

#include "core/base/files.h"

namespace wattlab::ui {

class LiveSession;
class Machines;
class MainWindow;
struct ExportSource;

/// Puts recording, exports and remote machines into the window.
class Sharing : public QObject {
 public:
  /// The window's menus and tool bar must exist.
  explicit Sharing(MainWindow& window);
  ~Sharing() override;

  bool may_close();

  /// The commands that reached other machines are kept in this folder from now on.
  void remember_in(const fs::path& folder);
  void listen_for_phases();
  /// As Connect does.
  void connect_via(const QString& prefix);

 private:
  ExportSource export_source() const;

  MainWindow& window_;
  std::unique_ptr<LiveSession> live_;
  std::unique_ptr<Machines> machines_;
};

}  // namespace wattlab::ui
