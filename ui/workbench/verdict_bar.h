#pragma once

#include <QWidget>

#include "core/record/job.h"
#include "core/record/run.h"

class QProgressBar;

namespace wattlab::ui {

class ToneLabel;

/// The answer in one line: right or not, how fast, and at what cost.
class VerdictBar : public QWidget {
 public:
  VerdictBar();

  void show_ready(const QString& description);
  void show_sweep(bool going_on);
  void show_started();
  void show_progress(lab::Progress progress);
  /// For the answer while measuring goes on, and again when the run is over.
  void show_run(const lab::Run& run, bool over);
  /// Dims a verdict that was for an earlier text.
  void mark_outdated();

 private:
  ToneLabel* verdict_;
  ToneLabel* figures_;
  ToneLabel* detail_;
  QProgressBar* progress_;
  bool answered_ = false;
};

}  // namespace wattlab::ui
