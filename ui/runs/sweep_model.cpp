#include "ui/runs/sweep_model.h"

#include "core/record/describe.h"
#include "ui/common/widgets.h"
#include "ui/runs/figures.h"

namespace wattlab::ui {
namespace {

/// They follow the parameters.
enum Column { time_column, joules_column, remark_column, fixed_columns };

QVariant sort_key(const lab::ParamValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return to_qt(lab::to_string(value));
}

QVariant sort_key(const lab::Run& point, int column) {
  if (column == remark_column) return to_qt(assess(point).remark());
  const lab::Measurement* measured = figures_of(point);
  if (measured == nullptr) return qInf();
  if (column == time_column) return measured->time.median.count();
  return measured->energy ? measured->energy->per_launch.value : qInf();
}

std::string text_of(const lab::Run& point, int column) {
  if (figures_of(point) == nullptr) return "–";
  return column == time_column ? time_text(point) : energy_text(point);
}

}  // namespace

void SweepModel::reset(lab::Sweep sweep) {
  beginResetModel();
  sweep_ = std::move(sweep);
  ranking_ = {};
  endResetModel();
}

void SweepModel::append(lab::Run point) {
  beginInsertRows({}, rowCount(), rowCount());
  sweep_.points.push_back(std::move(point));
  endInsertRows();
}

const lab::Ranking& SweepModel::rank() { return ranking_ = lab::rank(sweep_.points); }

int SweepModel::energy_column() const {
  return static_cast<int>(sweep_.axes.size()) + joules_column;
}

QString SweepModel::remark_at(std::size_t row) const {
  QStringList parts{title_of(row, ranking_),
                    to_qt(assess(sweep_.points[row]).remark()).simplified()};
  parts.removeAll("");
  return parts.join("; ");
}

int SweepModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(sweep_.points.size());
}

int SweepModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(sweep_.axes.size()) + fixed_columns;
}

QVariant SweepModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array titles{"Time", "Energy", "Remark"};
  if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
  const auto column = section - std::ssize(sweep_.axes);
  return column < 0 ? to_qt(sweep_.axes[section].param) : titles.at(column);
}

QVariant SweepModel::data(const QModelIndex& index, int role) const {
  const lab::Run& point = sweep_.points[index.row()];
  const int column = index.column() - static_cast<int>(sweep_.axes.size());
  const lab::ParamValue* value =
      column < 0 ? &point.params.at(sweep_.axes[index.column()].param) : nullptr;
  switch (role) {
    case Qt::DisplayRole:
      if (column == remark_column) return remark_at(index.row());
      return to_qt(value != nullptr ? lab::to_string(*value) : text_of(point, column));
    case Qt::UserRole:
      return value != nullptr ? sort_key(*value) : sort_key(point, column);
    case Qt::ToolTipRole:
      return plain_tooltip(to_qt(assess(point).remark()));
    case Qt::ForegroundRole:
      if (figures_of(point) == nullptr) return tone(Tone::bad);
      return title_of(index.row(), ranking_).isEmpty() ? QVariant() : QVariant(tone(Tone::good));
    default:
      return {};
  }
}

}  // namespace wattlab::ui
