#pragma once

#include <QWidget>

#include "core/record/job.h"
#include "ui/workbench/finding_list.h"

class QProgressBar;
class QTreeWidget;

namespace wattlab::lab {
struct Placement;
struct Roofline;
}  // namespace wattlab::lab

namespace wattlab::ui {

class ToneLabel;

/// The answer on one page: right or not, how fast, at what cost, and what to look at next. Each
/// part has the same place before, during and after a run.
class RunSummary : public QWidget {
  Q_OBJECT

 public:
  RunSummary();

  void show_ready(const QString& description);
  void show_sweeping();
  /// With the figures of its fastest point, if it has one.
  void show_sweep_ended(const lab::Run* fastest);
  void show_started();
  void show_progress(lab::Progress progress);
  /// For the answer while measuring goes on, and again when the run is over.
  void show_run(const lab::Run& run, bool over);
  /// Says how the figures differ from those of an earlier run.
  void show_change(const lab::Run& earlier, const lab::Run& run);
  /// Either may be null. Without both, there is a link to the page that can find them.
  void show_roofline(const lab::Placement* placement, const lab::Roofline* roofline);
  void show_diagnostics(Diagnostics diagnostics);
  /// What a check found. A run's facts are shown beside them, and win where both have one.
  void show_checked_facts(std::vector<Fact> facts);
  /// Dims a verdict that was for an earlier text.
  void mark_outdated();
  /// Whether its figures were measured on the document as it now is.
  bool has_current_figures() const { return measured_.has_value(); }

 signals:
  void chosen(const wattlab::ui::SummaryLine& finding);

 private:
  class Figure;

  void lay_out();
  void dim();
  void show_figures(const lab::Run& run);
  void show_kept_figures(const lab::Run& measured);
  void refresh_findings();
  void refresh_facts();

  ToneLabel* verdict_;
  ToneLabel* where_;
  ToneLabel* detail_;
  QProgressBar* progress_;
  Figure* time_;
  Figure* energy_;
  Figure* rate_;
  Figure* roofline_;
  FindingList* findings_;
  QTreeWidget* facts_;

  Diagnostics diagnostics_;
  std::vector<SummaryLine> from_run_;
  std::vector<Fact> checked_facts_;
  std::vector<Fact> run_facts_;
  /// Its figures stand in for those that a profiled or sanitized run of the same text lacks.
  std::optional<lab::Run> measured_;
  bool answered_ = false;
};

}  // namespace wattlab::ui
