#pragma once

#include <QAbstractTableModel>

#include "core/tensor/pyramid.h"

namespace wattlab::ui {

/// How a slice is laid out as a table.
struct Sheet {
  enum class Form {
    /// Rows and columns are two axes.
    matrix,
    /// One axis, wrapped into rows.
    folded,
    /// A row for each element: got, expected and their difference.
    side_by_side,
  };

  Slice slice;
  Form form = Form::matrix;

  std::size_t rows() const;
  std::size_t columns() const;
  /// Empty past the end of a short last row.
  std::optional<std::size_t> index_at(std::size_t row, std::size_t column) const;
  /// With every digit.
  std::string text(std::size_t index, std::size_t column) const;
};

/// A page of a sheet. Qt keeps a record for each row and column, so it cannot be given them all.
class TensorModel : public QAbstractTableModel {
 public:
  static constexpr std::size_t page_rows = 10'000;
  static constexpr std::size_t page_columns = 1'000;

  using QAbstractTableModel::QAbstractTableModel;

  /// Stays on the same page if the size is the same.
  void show(Sheet sheet);
  const Sheet& sheet() const { return sheet_; }
  /// The rows (vertical) or the columns that are on the page.
  const Stretch& page(Qt::Orientation along) const {
    return along == Qt::Vertical ? rows_ : columns_;
  }
  std::size_t total(Qt::Orientation along) const;
  void turn_page(Qt::Orientation along, std::size_t first);
  std::optional<std::size_t> element_at(const QModelIndex& cell) const;

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  QVariant data(const QModelIndex& cell, int role = Qt::DisplayRole) const override;

 private:
  void announce_change();

  Sheet sheet_;
  Stretch rows_;
  Stretch columns_;
};

}  // namespace wattlab::ui
