#pragma once

#include <QTableView>

#include "core/record/experiment.h"
#include "core/record/run.h"

namespace wattlab::ui {

/// An experiment's several launches, editable in place, with what each took. Hidden without any.
class LaunchTable : public QTableView {
  Q_OBJECT

 public:
  enum Column { entry, grid, block, shared_bytes, arguments, time, energy, column_count };

  explicit LaunchTable(lab::Experiment& experiment);

  /// Call after the experiment has changed from outside.
  void reload();
  void show_figures(std::vector<lab::LaunchRecord> records);
  /// Repeats the last launch. `only_entry` is that of an experiment that has had just one.
  void add_launch(const std::string& only_entry);

  QSize sizeHint() const override;
  QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

 signals:
  void edited();
  /// A launch has come or gone, and with it perhaps the table.
  void recounted();
  void refused(const QString& reason);

 private:
  class Model;

  void move_launch(int places);
  void remove_launch();

  lab::Experiment& experiment_;
  Model* model_;
};

}  // namespace wattlab::ui
