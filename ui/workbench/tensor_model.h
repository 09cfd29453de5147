#pragma once

#include <QAbstractTableModel>

#include "core/lab/run.h"

namespace wattlab::ui {

/// An output's elements. The last dimension runs across; a vector is wrapped into rows.
class TensorModel : public QAbstractTableModel {
 public:
  void show(lab::Output output);
  /// True if there are more rows or columns than a table can hold.
  bool is_cut() const;
  /// The cell of an element; invalid if that is cut off.
  QModelIndex cell_of(std::size_t element) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

 private:
  std::size_t size() const { return output_.data ? output_.data->size() : 0; }

  lab::Output output_;
  bool wrapped_ = true;
  std::size_t row_length_ = 1;
};

}  // namespace wattlab::ui
