#pragma once

#include <QAbstractTableModel>

#include "core/experiment/experiment.h"
#include "core/kernel/signature.h"

namespace wattlab::ui {

/// "n, 4"
QString join_expressions(const lab::Expressions& expressions);
/// Splits at the commas that are outside parentheses.
lab::Expressions split_expressions(const QString& text);

/// An experiment's arguments and then its results, a row each, editable in place.
class ArgumentModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Column { name, type, shape, contents, expect, tolerance, column_count };

  explicit ArgumentModel(lab::Experiment& experiment) : experiment_(experiment) {}

  /// Call after the experiment has changed from outside. `entry` supplies what it leaves unsaid.
  void reload(std::optional<Signature> entry);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& /*parent*/ = {}) const override { return column_count; }
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role = Qt::EditRole) override;

 signals:
  void refused(const QString& reason);

 private:
  bool is_result(int row) const { return row >= std::ssize(experiment_.arguments); }
  lab::ValueSpec& spec(int row) const;
  const Parameter* parameter(int row) const;
  QString text(int row, Column column) const;
  QString implied_text(int row, Column column) const;
  Status apply(int row, Column column, const QString& text);

  lab::Experiment& experiment_;
  std::optional<Signature> entry_;
};

}  // namespace wattlab::ui
