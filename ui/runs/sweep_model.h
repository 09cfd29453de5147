#pragma once

#include <QAbstractTableModel>

#include "core/lab/study/sweep.h"

namespace wattlab::ui {

/// A row for each point: its parameters, figures and remark. Sort it by Qt::UserRole.
class SweepModel : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  const lab::Sweep& sweep() const { return sweep_; }
  void reset(lab::Sweep sweep);
  void append(lab::Run point);
  /// Finds the best points anew, which adding one does not.
  const lab::Ranking& rank();
  const lab::Ranking& ranking() const { return ranking_; }
  /// Whether it is the column of a figure that no point has.
  bool is_empty_column(int column) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;

 private:
  QString remark_at(std::size_t row) const;

  lab::Sweep sweep_;
  lab::Ranking ranking_;
};

}  // namespace wattlab::ui
