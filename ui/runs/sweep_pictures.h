#pragma once

#include <QWidget>

#include "ui/runs/sweep_model.h"

class QComboBox;
class QHBoxLayout;
class QStackedWidget;
class QTableView;

namespace wattlab::ui {

class Plot;
class ToneLabel;

/// A sweep's points as a plot or a table, and the best of them in words.
class SweepPictures : public QWidget {
  Q_OBJECT

 public:
  /// `advice` ends the tooltip of a point.
  explicit SweepPictures(const QString& advice);

  /// The room to the left of the choice of picture.
  QHBoxLayout& head() { return *head_; }
  SweepModel& model() { return *model_; }
  /// Shows what the model now holds.
  void refresh(const QString& if_empty = {});
  void show_failure(const QString& text);

 signals:
  /// By a click on the plot, or by Enter or a double click in the table.
  void picked(int point);
  void row_clicked(int point);

 private:
  void lay_out();
  void offer_pictures(bool has_energy, bool has_time);
  void show_remark();

  SweepModel* model_;
  QHBoxLayout* head_;
  QComboBox* picture_;
  QStackedWidget* pages_;
  Plot* plot_;
  QTableView* table_;
  ToneLabel* remark_;
  ToneLabel* summary_;
};

}  // namespace wattlab::ui
