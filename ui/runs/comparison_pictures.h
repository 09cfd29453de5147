#pragma once

#include <QWidget>

#include "core/lab/study/kernel_comparison.h"

class QComboBox;
class QHBoxLayout;
class QStackedWidget;
class QTableWidget;

namespace wattlab::ui {

class Plot;
class ToneLabel;

/// Compared kernels side by side, or as a plot, against a baseline that the user chooses.
class ComparisonPictures : public QWidget {
 public:
  ComparisonPictures();

  /// The room to the left of the choices.
  QHBoxLayout& head() { return *head_; }
  /// One that is unfinished has no ratios of times yet, and no notes.
  void show_comparison(lab::KernelComparison comparison, bool is_finished = true);
  void show_hint(const QString& text);
  void show_failure(const QString& text);
  /// The name of the chosen baseline. Empty if nothing is shown.
  std::string baseline() const;

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void lay_out();
  void refresh();
  void fill_table();

  lab::KernelComparison comparison_;
  bool is_finished_ = false;
  QHBoxLayout* head_;
  QWidget* choices_;
  QComboBox* baseline_;
  QComboBox* picture_;
  ToneLabel* headline_;
  QStackedWidget* pages_;
  QTableWidget* table_;
  Plot* plot_;
  ToneLabel* summary_;
};

}  // namespace wattlab::ui
