#include "ui/runs/sweep_model.h"

#include "core/record/describe.h"
#include "ui/common/widgets.h"
#include "ui/runs/figures.h"

namespace wattlab::ui {
namespace {

/// Counted from the first after the parameters. Null for the remark, which is last.
const lab::FigureInfo* figure_in(std::ptrdiff_t column) {
  return column < std::ssize(lab::run_figures()) ? &lab::run_figures()[column] : nullptr;
}

QVariant sort_key(const lab::ParamValue& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return to_qt(lab::to_string(value));
}

QVariant sort_key(const lab::Run& point, const lab::FigureInfo* figure) {
  if (figure == nullptr) return to_qt(assess(point).remark());
  return figure->value_of(point).value_or(qInf());
}

std::string text_of(const lab::Run& point, const lab::FigureInfo& figure) {
  return figure.value_of(point) ? figure_text(figure, point) : "–";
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

bool SweepModel::is_empty_column(int column) const {
  const std::ptrdiff_t place = column - std::ssize(sweep_.axes);
  const lab::FigureInfo* figure = place < 0 ? nullptr : figure_in(place);
  return figure != nullptr && std::ranges::none_of(sweep_.points, [&](const lab::Run& point) {
           return figure->value_of(point).has_value();
         });
}

QString SweepModel::remark_at(std::size_t row) const {
  QStringList parts{title_of(row, ranking_), to_qt(verdict_with_conditions(sweep_.points[row])),
                    to_qt(assess(sweep_.points[row]).remark()).simplified()};
  parts.removeAll("");
  parts.removeDuplicates();
  return parts.join("; ");
}

int SweepModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(sweep_.points.size());
}

int SweepModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0
                          : static_cast<int>(sweep_.axes.size() + lab::run_figures().size()) + 1;
}

QVariant SweepModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || role != Qt::DisplayRole) return {};
  const auto column = section - std::ssize(sweep_.axes);
  if (column < 0) return to_qt(sweep_.axes[section].param);
  return figure_in(column) != nullptr ? heading_of(*figure_in(column)) : "Verdict";
}

QVariant SweepModel::data(const QModelIndex& index, int role) const {
  const lab::Run& point = sweep_.points[index.row()];
  const int column = index.column() - static_cast<int>(sweep_.axes.size());
  const lab::ParamValue* value =
      column < 0 ? &point.params.at(sweep_.axes[index.column()].param) : nullptr;
  const lab::FigureInfo* figure = column < 0 ? nullptr : figure_in(column);
  switch (role) {
    case Qt::DisplayRole:
      if (value == nullptr && figure == nullptr) return remark_at(index.row());
      return to_qt(value != nullptr ? lab::to_string(*value) : text_of(point, *figure));
    case Qt::UserRole:
      return value != nullptr ? sort_key(*value) : sort_key(point, figure);
    case Qt::ToolTipRole:
      if (figure != nullptr && !assess(point).is_bad() && !figure->value_of(point)) {
        return plain_tooltip(to_qt(why_absent(*figure, point)));
      }
      return plain_tooltip(to_qt(assess(point).remark()));
    case Qt::ForegroundRole:
      if (point.status != lab::RunStatus::ok) return tone(Tone::bad);
      return title_of(index.row(), ranking_).isEmpty() ? QVariant() : QVariant(tone(Tone::good));
    default:
      return {};
  }
}

}  // namespace wattlab::ui
