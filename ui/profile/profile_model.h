#pragma once

#include <QAbstractTableModel>
#include <vector>

#include "core/kernel/report.h"

namespace wattlab::ui {

/// A row for each line that ran.
class ProfileModel : public QAbstractTableModel {
 public:
  enum Column { line, code, executions, lanes, divergent, sectors, conflicts, column_count };

  using QAbstractTableModel::QAbstractTableModel;

  void show(std::vector<LineProfile> profile, std::string_view text);
  const LineProfile& at(int row) const { return rows_[row].counts; }
  /// -1 if the line did not run.
  int row_of(int source_line) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder order) override;

 private:
  struct Row {
    LineProfile counts;
    QString code;
  };
  std::vector<Row> rows_;
};

}  // namespace wattlab::ui
