#pragma once

#include <QAbstractTableModel>
#include <QWidget>

#include "ui/mil/document.h"

class QTableView;

namespace wattlab::ui {

class ToneLabel;

/// A row for each op but the constants.
class OpModel : public QAbstractTableModel {
 public:
  enum Column { line, name, kind, output, operations, bytes, parameters, column_count };
  /// A cell's amount as a fraction of its column's largest.
  static constexpr int share_role = Qt::UserRole;

  void show_document(DocumentPointer document);
  mil::NodeId node_at(int row) const { return rows_.at(row); }
  /// -1 for a node that is not an op.
  int row_of(mil::NodeId node) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& /*parent*/ = {}) const override { return column_count; }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
  void sort(int column, Qt::SortOrder order) override;

 private:
  /// What a column sorts by: an amount, or else a text.
  std::pair<double, std::string_view> key(mil::NodeId node, int column) const;
  QString text(mil::NodeId node, int column) const;
  void sort_rows();

  DocumentPointer document_;
  std::vector<mil::NodeId> rows_;
  std::array<double, column_count> largest_{};
  int sort_column_ = line;
  Qt::SortOrder sort_order_ = Qt::AscendingOrder;
};

/// The Ops tab: the work of each op, and the totals.
class OpTable : public QWidget {
  Q_OBJECT

 public:
  OpTable();

  void show_document(const DocumentPointer& document);
  void select(std::optional<mil::NodeId> node);

 signals:
  void chosen(wattlab::mil::NodeId node);

 private:
  OpModel* model_;
  QTableView* table_;
  ToneLabel* totals_;
  std::optional<mil::NodeId> selected_;
};

}  // namespace wattlab::ui
