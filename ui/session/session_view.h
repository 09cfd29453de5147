#pragma once

#include <QWidget>
#include <functional>
#include <memory>
#include <stop_token>

#include "core/session/session.h"

namespace wattlab::ui {

/// A stored session or an imported log: its charts, runs, sweeps, comparisons, notes and machine.
class SessionView : public QWidget {
  Q_OBJECT

 public:
  using Loader = std::function<Result<session::Session>(const std::stop_token&)>;

  explicit SessionView(QWidget* parent = nullptr);
  ~SessionView() override;

  /// Loads in the background, and follows a file that is still being recorded.
  void open(const fs::path& path);
  /// Shows what `loader` gives on another thread, such as the log at `path`.
  void open(const fs::path& path, Loader loader);

  const fs::path& path() const;
  /// Null until it has loaded.
  std::shared_ptr<const session::Session> session() const;
  /// The range that is selected in the charts, if any.
  std::optional<session::TimeRange> selected_range() const;
  /// The numbers of the runs that are selected in the table.
  std::vector<int> selected_runs() const;

 signals:
  void loaded();
  /// The view shows the reason too.
  void failed(const QString& reason);
  /// Asks the window to put a run's job in its panel. Nothing is launched.
  void restore_requested(const wattlab::lab::Job& job);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace wattlab::ui
