#pragma once

#include <QMenu>
#include <functional>
#include <memory>

#include "core/session/session.h"

class QActionGroup;
class QProgressDialog;

namespace wattlab::ui {

class Background;

/// What the window shows, and what is selected in it.
struct ExportSource {
  /// The report's title, and the start of the suggested file name.
  QString name;
  /// Called on another thread, so it must capture by value.
  std::function<Result<session::Session>()> read;
  std::optional<session::TimeRange> range;
  /// Run numbers.
  std::vector<int> runs;
  /// Stands in for `read` where runs can be selected that are no part of the whole.
  std::function<Result<session::Session>()> read_every_run;
};

/// Reports, data and pictures of a session or a part of it, and screenshots of the window.
class ExportMenu : public QMenu {
  Q_OBJECT

 public:
  enum class Scope { whole, range, runs };

  /// `source` is asked whenever the menu opens or an export starts.
  ExportMenu(std::function<ExportSource()> source, QWidget* window);
  ~ExportMenu() override;

  /// Writes in the background, in the format that the extension names, and replaces what is there.
  void export_to(const fs::path& path, Scope scope);

 signals:
  /// A sentence for the status bar: saved, copied, cancelled or failed.
  void finished(const QString& message);

 private:
  void add_scopes();
  void add_screenshots();
  void refresh_scopes();
  Scope chosen_scope() const;
  void set_busy(bool busy);
  void finish(const fs::path& path, const Status& outcome);

  std::function<ExportSource()> source_;
  QWidget* window_;
  QActionGroup* scopes_;
  QAction* identify_ = nullptr;
  QProgressDialog* progress_ = nullptr;
  std::unique_ptr<Background> work_;
};

}  // namespace wattlab::ui
