#pragma once

#include <QAbstractTableModel>

#include "core/lab/study/sweep.h"

namespace wattlab::ui {

/// A row for each point: its parameters, time, energy and remark. Sort it by Qt::UserRole.
class SweepModel : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  const lab::Sweep& sweep() const { return sweep_; }
  void reset(lab::Sweep sweep);
  void append(lab::SweepPoint point);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;

 private:
  lab::Sweep sweep_;
};

}  // namespace wattlab::ui
