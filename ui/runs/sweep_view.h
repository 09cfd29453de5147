#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/common/jobs.h"
#include "ui/runs/sweep_model.h"

class QComboBox;
class QProgressBar;
class QPushButton;
class QStackedWidget;
class QTableView;

namespace wattlab::ui {

class KernelPanel;
class Plot;
class ToneLabel;

/// Runs the panel's experiment over its [sweep], and shows the points as they come.
class SweepView : public QWidget {
 public:
  explicit SweepView(KernelPanel& panel);

  void show_sweep(lab::Sweep sweep);

 private:
  void lay_out();
  void forget();
  void start(bool fresh);
  void show_progress(std::optional<Seconds> left);
  void finish(Result<lab::Sweep> sweep);
  void load_point(int index);
  void refresh();
  void refresh_controls();
  void offer_pictures(bool has_energy);

  KernelPanel& panel_;
  SweepModel* model_;
  QPushButton* start_;
  QPushButton* start_over_;
  QProgressBar* bar_;
  ToneLabel* status_;
  QComboBox* picture_;
  QStackedWidget* pages_;
  Plot* plot_;
  QTableView* table_;
  ToneLabel* summary_;

  bool running_ = false;
  QTimer refresh_pause_;
  Background work_;
};

}  // namespace wattlab::ui
