#include "ui/workbench/tensor_model.h"

#include <QApplication>
#include <QPalette>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

// A header keeps a record for each section, which makes longer tables slow to show.
constexpr std::size_t most_rows = 100'000;
constexpr std::size_t most_columns = 10'000;
constexpr std::size_t wrapped_length = 4;

}  // namespace

void TensorModel::show(lab::Output output) {
  beginResetModel();
  output_ = std::move(output);
  wrapped_ = output_.shape.size() < 2 || size() == 0;
  row_length_ =
      wrapped_ ? std::clamp<std::size_t>(size(), 1, wrapped_length) : output_.shape.back();
  endResetModel();
}

bool TensorModel::is_cut() const {
  return row_length_ > most_columns || size() > most_rows * row_length_;
}

QModelIndex TensorModel::cell_of(std::size_t element) const {
  return index(static_cast<int>(std::min(element / row_length_, most_rows)),
               static_cast<int>(std::min(element % row_length_, most_columns)));
}

int TensorModel::rowCount(const QModelIndex& parent) const {
  if (parent.isValid()) return 0;
  return static_cast<int>(std::min((size() + row_length_ - 1) / row_length_, most_rows));
}

int TensorModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(std::min(row_length_, most_columns));
}

QVariant TensorModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (role != Qt::DisplayRole) return {};
  if (orientation == Qt::Horizontal) return QString(wrapped_ ? "+%1" : "%1").arg(section);
  if (wrapped_) return QString::number(section * row_length_);
  Shape place = coordinates(output_.shape, section * row_length_);
  place.pop_back();
  return to_qt(fmt::format("{}", fmt::join(place, ", ")));
}

QVariant TensorModel::data(const QModelIndex& index, int role) const {
  const std::size_t element = index.row() * row_length_ + index.column();
  if (element >= size()) return {};
  const Number got = output_.data->at(element);
  if (role == Qt::TextAlignmentRole) return int{Qt::AlignRight | Qt::AlignVCenter};
  if (role == Qt::DisplayRole) {
    return to_qt(is_float(output_.type) ? fmt::format("{:.6g}", to_double(got)) : to_string(got));
  }
  const auto& expected = output_.expected;
  const bool wrong = expected && !within(got, expected->at(element), output_.tolerance);
  if (role == Qt::BackgroundRole && wrong) {
    return blend(QApplication::palette().color(QPalette::Base), tone(Tone::bad), 0.25);
  }
  if (role != Qt::ToolTipRole) return {};
  return to_qt(
      format_element(got, output_.type) +
      (wrong ? ", expected " + format_element(expected->at(element), expected->type()) : ""));
}

}  // namespace wattlab::ui
