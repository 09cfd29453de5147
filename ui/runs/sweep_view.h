#pragma once

#include <QTimer>
#include <QWidget>

#include "core/lab/study/sweep.h"
#include "ui/common/background.h"

class QCheckBox;
class QLineEdit;
class QProgressBar;
class QPushButton;

namespace wattlab::ui {

class KernelPanel;
class SweepPictures;
class ToneLabel;

/// Runs the panel's experiment over its [sweep], and shows the points as they come.
class SweepView : public QWidget {
 public:
  explicit SweepView(KernelPanel& panel);

  void show_sweep(lab::Sweep sweep);

 private:
  void lay_out();
  void forget();
  void show_values();
  /// False, with the reason on show, if the typed values cannot be taken.
  bool take_values();
  lab::Job make_job();
  void start(bool fresh);
  void show_progress(std::optional<Seconds> left);
  void finish(Result<lab::Sweep> sweep);
  void load_point(int index);
  void refresh();

  KernelPanel& panel_;
  SweepPictures* pictures_;
  QLineEdit* values_;
  QCheckBox* once_;
  QCheckBox* sanitize_;
  QPushButton* start_;
  QPushButton* start_over_;
  QProgressBar* bar_;
  ToneLabel* status_;

  bool running_ = false;
  QTimer refresh_pause_;
  Background work_;
};

}  // namespace wattlab::ui
