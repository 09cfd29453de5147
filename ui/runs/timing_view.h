#pragma once

#include <QScrollArea>

#include "core/record/job.h"
#include "core/record/run.h"

class QCheckBox;
class QVBoxLayout;

namespace wattlab::ui {

class Plot;

/// A run's figures and their distribution, and the choices of how the next run is measured.
class TimingView : public QScrollArea {
 public:
  TimingView();

  void clear();
  void show_run(const lab::Run& run);
  void apply_choices(lab::MeasureOptions& options) const;

 private:
  void show_lines(QWidget* lines);

  QCheckBox* cold_;
  QCheckBox* restore_;
  QCheckBox* energy_;
  Plot* plot_;
  QVBoxLayout* column_;
  QWidget* lines_ = nullptr;
};

}  // namespace wattlab::ui
