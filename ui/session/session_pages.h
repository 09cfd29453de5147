#pragma once

#include <QTabWidget>

#include "core/session/timeline.h"

namespace wattlab::ui {

class MonitorTab;
class RunsTab;
struct Section;

/// A tab for each kind of thing that a session holds.
class SessionPages : public QTabWidget {
  Q_OBJECT

 public:
  explicit SessionPages(const std::shared_ptr<telemetry::History>& history);

  /// Each session must extend the one before.
  void show_session(const std::shared_ptr<const session::Session>& session);

  std::optional<session::TimeRange> selected_range() const;
  std::vector<int> selected_runs() const;

 signals:
  void restore_requested(const wattlab::lab::Job& job);

 private:
  /// The tabs, in their order.
  enum class Page { charts, runs, sweeps, comparisons, programs, roofs, notes, machine };

  /// Puts the tab in its place, or gives the one that is there.
  template <typename Widget>
  Widget& page(Page which, const QString& title, const std::function<void(Widget&)>& wire);
  void show_runs(const session::Session& session);
  void show_sections(Page which, const QString& title, const std::vector<Section>& sections);
  void show_time(session::TimeRange time);

  std::shared_ptr<telemetry::History> history_;
  std::map<Page, QWidget*> pages_;
  MonitorTab* charts_;
  RunsTab* runs_ = nullptr;
  std::map<int, session::TimeRange> run_times_;
};

}  // namespace wattlab::ui
