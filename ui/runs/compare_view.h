#pragma once

#include <QWidget>

#include "core/lab/study/kernel_comparison.h"
#include "ui/common/background.h"

class QPushButton;

namespace wattlab::ui {

class ComparisonPictures;
class KernelPanel;
class ToneLabel;

/// Runs the variants of the panel's experiment in turns, and shows them side by side.
class CompareView : public QWidget {
 public:
  explicit CompareView(KernelPanel& panel);

 private:
  Result<std::vector<lab::NamedJob>> make_jobs();
  void start();
  void finish(Result<lab::KernelComparison> comparison);
  void forget();
  void set_running(bool running);

  KernelPanel& panel_;
  ComparisonPictures* pictures_;
  QPushButton* start_;
  ToneLabel* status_;

  bool running_ = false;
  /// The text or the experiment has been edited since the comparison began.
  bool is_outdated_ = false;
  Background work_;
};

}  // namespace wattlab::ui
