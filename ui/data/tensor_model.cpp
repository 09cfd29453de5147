#include "ui/data/tensor_model.h"

#include <QApplication>
#include <QPalette>
#include <array>

#include "ui/common/theme.h"
#include "ui/data/labels.h"

namespace wattlab::ui {
namespace {

constexpr std::array side_by_side{Shown::got, Shown::expected, Shown::difference};
constexpr std::array side_by_side_titles{"Got", "Expected", "Difference"};

}  // namespace

std::size_t Sheet::rows() const {
  return form == Form::side_by_side ? slice.size() : slice.height();
}

std::size_t Sheet::columns() const {
  if (slice.size() == 0) return 0;
  return form == Form::side_by_side ? side_by_side.size() : slice.width();
}

std::optional<std::size_t> Sheet::index_at(std::size_t row, std::size_t column) const {
  const std::size_t position = form == Form::side_by_side ? row : row * slice.width() + column;
  return position < slice.size() ? std::optional(slice.index_at(position)) : std::nullopt;
}

std::string Sheet::text(std::size_t index, std::size_t column) const {
  if (form != Form::side_by_side) return slice.values().text(index);
  return slice.values().as(side_by_side.at(column)).text(index);
}

void TensorModel::show(Sheet sheet) {
  if (sheet.rows() == sheet_.rows() && sheet.columns() == sheet_.columns()) {
    sheet_ = std::move(sheet);
    return announce_change();
  }
  beginResetModel();
  sheet_ = std::move(sheet);
  rows_ = {0, std::min(sheet_.rows(), page_rows)};
  columns_ = {0, std::min(sheet_.columns(), page_columns)};
  endResetModel();
}

std::size_t TensorModel::total(Qt::Orientation along) const {
  return along == Qt::Vertical ? sheet_.rows() : sheet_.columns();
}

void TensorModel::turn_page(Qt::Orientation along, std::size_t first) {
  Stretch& turned = along == Qt::Vertical ? rows_ : columns_;
  turned.first = std::min(first, total(along) - turned.count);
  announce_change();
}

void TensorModel::announce_change() {
  if (rowCount() == 0) return;
  emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
  emit headerDataChanged(Qt::Vertical, 0, rowCount() - 1);
  emit headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
}

std::optional<std::size_t> TensorModel::element_at(const QModelIndex& cell) const {
  if (!cell.isValid()) return std::nullopt;
  return sheet_.index_at(rows_.first + cell.row(), columns_.first + cell.column());
}

int TensorModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.count);
}

int TensorModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(columns_.count);
}

QVariant TensorModel::headerData(int section, Qt::Orientation orientation, int role) const {
  const std::size_t nth = page(orientation).first + section;
  if (role != Qt::DisplayRole || nth >= total(orientation)) return {};
  const bool across = orientation == Qt::Horizontal;
  switch (sheet_.form) {
    case Sheet::Form::matrix:
      return QString::number(nth);
    case Sheet::Form::folded:
      return across ? QString("+%1").arg(nth) : QString::number(nth * sheet_.slice.width());
    case Sheet::Form::side_by_side:
      break;
  }
  if (across) return side_by_side_titles.at(nth);
  const Values& values = sheet_.slice.values();
  return QString(values.is_wrong(nth) ? "✗ " : "") + place_text(values, nth);
}

QVariant TensorModel::data(const QModelIndex& cell, int role) const {
  const std::optional<std::size_t> element = element_at(cell);
  if (!element) return {};
  const Values& values = sheet_.slice.values();
  switch (role) {
    case Qt::TextAlignmentRole:
      return int{Qt::AlignRight | Qt::AlignVCenter};
    case Qt::DisplayRole:
      return to_qt(values.are_integers() || sheet_.form == Sheet::Form::side_by_side
                       ? sheet_.text(*element, cell.column())
                       : fmt::format("{:.6g}", values.at(*element)));
    case Qt::ToolTipRole:
    case Qt::AccessibleDescriptionRole:
      return element_text(values, *element);
    case Qt::BackgroundRole:
      if (!values.is_wrong(*element)) return {};
      return blend(QApplication::palette().color(QPalette::Base), tone(Tone::bad), 0.2);
    case Qt::FontRole: {
      if (!values.is_wrong(*element)) return {};
      QFont font = code_font();
      font.setBold(true);
      font.setUnderline(sheet_.form != Sheet::Form::side_by_side);
      return font;
    }
    default:
      return {};
  }
}

}  // namespace wattlab::ui
