#pragma once

#include <QAbstractTableModel>
#include <QWidget>

#include "ui/mil/tints.h"

class QTableView;

namespace wattlab::ui {

class ToneLabel;

/// A row for each op but the constants.
class OpModel : public QAbstractTableModel {
 public:
  enum Column {
    line,
    name,
    kind,
    ane,
    output,
    operations,
    bytes,
    parameters,
    time,
    min,
    max,
    nonfinite,
    drift,
    column_count
  };
  /// A cell's amount as a fraction of its column's largest.
  static constexpr int share_role = Qt::UserRole;

  /// With a profile, the rows are only the ops that it has.
  void show_document(DocumentPointer document, NodeLayers layers);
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
  std::optional<Tone> tone_of_cell(mil::NodeId node, int column) const;
  void sort_rows();

  DocumentPointer document_;
  NodeLayers layers_;
  std::vector<mil::NodeId> rows_;
  std::array<double, column_count> largest_{};
  int sort_column_ = line;
  Qt::SortOrder sort_order_ = Qt::AscendingOrder;
};

/// The work of each op with the totals, or what a profile measured of each.
class OpTable : public QWidget {
  Q_OBJECT

 public:
  enum class Subject { work, layers };

  explicit OpTable(Subject subject);

  void show_document(const DocumentPointer& document, const NodeLayers& layers = {});
  void select(std::optional<mil::NodeId> node);

 signals:
  void chosen(wattlab::mil::NodeId node);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  OpModel* model_;
  QTableView* table_;
  ToneLabel* totals_;
  std::optional<mil::NodeId> selected_;
};

}  // namespace wattlab::ui
