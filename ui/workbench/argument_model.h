#pragma once

#include <QAbstractTableModel>

#include "core/record/run.h"
#include "ui/workbench/argument_rows.h"

namespace wattlab::ui {

/// "n, 4"
QString join_expressions(const lab::Expressions& expressions);
/// Splits at the commas that are outside parentheses.
lab::Expressions split_expressions(const QString& text);

/// An experiment's arguments, variables and results, a row each, editable in place.
class ArgumentModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Column { name, type, shape, contents, expect, tolerance, column_count };

  explicit ArgumentModel(lab::Experiment& experiment) : experiment_(experiment) {}

  /// Call after the experiment has changed from outside. The source supplies what it leaves unsaid.
  void reload(const Declarations& declared);
  /// Shows what each was checked against, and how closely, where the experiment does not say.
  void show_checks(std::span<const lab::Output> outputs);
  const ArgumentRow& row_at(int row) const { return rows_.at(row); }
  /// The row of a run's output, or -1.
  int find_row(std::string_view output) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& /*parent*/ = {}) const override { return column_count; }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role = Qt::EditRole) override;

 signals:
  void edited();
  void refused(const QString& reason);

 private:
  struct Check {
    std::string reference;
    Tolerance tolerance;
  };

  lab::ValueSpec& spec(int row) const { return rows_[row].spec_in(experiment_); }
  const Parameter* parameter(int row) const;
  bool is_array(int row) const;
  QString help(int row, Column column) const;
  Status rename_field(int row, const QString& text);
  Status set_contents(int row, const QString& text);
  QString text(int row, Column column) const;
  QString implied_text(int row, Column column) const;
  Status apply(int row, Column column, const QString& text);

  lab::Experiment& experiment_;
  std::vector<ArgumentRow> rows_;
  std::map<std::string, Check> checks_;
};

}  // namespace wattlab::ui
