#include "ui/profile/profile_model.h"

#include <QLocale>
#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/record/findings.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr std::size_t max_code_bytes = 200;

struct Heading {
  const char* title;
  const char* help;
};
constexpr std::array<Heading, ProfileModel::column_count> headings{{
    {"Line", "The line of the source"},
    {"Code", "The text of the line"},
    {"Executions", "Instructions executed, counted once for each warp"},
    {"Lanes", "Active lanes on average, of 32"},
    {"Divergent", "Branches at which the lanes of a warp went different ways"},
    {"Sectors", "Sectors of global memory, of 32 bytes each: touched / needed"},
    {"Conflicts",
     "Extra passes over the banks of shared memory. ≤ marks an upper bound: ptxas may "
     "merge neighbouring accesses into vectors"},
}};

double mean_lanes(const LineProfile& counts) {
  return static_cast<double>(counts.active_lanes) / std::max<double>(counts.executions, 1);
}

double value_of(const LineProfile& counts, int column) {
  switch (column) {
    case ProfileModel::executions:
      return counts.executions;
    case ProfileModel::lanes:
      return mean_lanes(counts);
    case ProfileModel::divergent:
      return counts.divergent_branches;
    case ProfileModel::sectors:
      return counts.sectors_touched;
    case ProfileModel::conflicts:
      return counts.bank_conflicts;
    default:
      return counts.line;
  }
}

QString count_text(double count) {
  if (count < 1e6) return QLocale(QLocale::English).toString(static_cast<qlonglong>(count));
  return to_qt(format_si(count, ""));
}

QString text_of(const LineProfile& counts, int column) {
  if (column == ProfileModel::line) return QString::number(counts.line);
  if (column == ProfileModel::lanes) return QString::number(mean_lanes(counts), 'f', 1);
  const double value = value_of(counts, column);
  if (value == 0) return {};
  if (column == ProfileModel::conflicts && counts.is_upper_bound) return "≤ " + count_text(value);
  if (column != ProfileModel::sectors) return count_text(value);
  return count_text(value) + " / " + count_text(counts.sectors_needed);
}

bool is_waste(const LineProfile& counts, int column) {
  if (column == ProfileModel::sectors) return counts.sectors_touched > counts.sectors_needed;
  return column == ProfileModel::divergent || column == ProfileModel::conflicts;
}

}  // namespace

void ProfileModel::show(std::vector<LineProfile> profile, std::string_view text) {
  const std::vector<std::string_view> lines = split(profile.empty() ? "" : text, '\n');
  beginResetModel();
  rows_.clear();
  for (LineProfile& counts : profile) {
    if (counts.line < 1 || counts.line > std::ssize(lines)) continue;
    const QString words =
        to_qt(trim(lines[counts.line - 1]).substr(0, max_code_bytes)).simplified();
    rows_.push_back({std::move(counts), words});
  }
  endResetModel();
}

int ProfileModel::row_of(int source_line) const {
  const auto found =
      std::ranges::find(rows_, source_line, [](const Row& row) { return row.counts.line; });
  return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int ProfileModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int ProfileModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : column_count;
}

QVariant ProfileModel::data(const QModelIndex& index, int role) const {
  const Row& row = rows_[index.row()];
  const bool is_code = index.column() == code;
  switch (role) {
    case Qt::DisplayRole:
      return is_code ? row.code : text_of(row.counts, index.column());
    case Qt::TextAlignmentRole:
      return (Qt::AlignVCenter | (is_code ? Qt::AlignLeft : Qt::AlignRight)).toInt();
    case Qt::ForegroundRole:
      return is_waste(row.counts, index.column()) ? tone(Tone::warning) : QVariant();
    case Qt::ToolTipRole: {
      const auto finding = finding_of(row.counts);
      return plain_tooltip(finding ? row.code + "\n" + to_qt(finding->sentence) : row.code);
    }
    default:
      return {};
  }
}

QVariant ProfileModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  if (role == Qt::DisplayRole) return headings[section].title;
  return role == Qt::ToolTipRole ? headings[section].help : QVariant();
}

void ProfileModel::sort(int column, Qt::SortOrder order) {
  const double sign = order == Qt::AscendingOrder ? 1 : -1;
  beginResetModel();
  std::ranges::sort(rows_, {}, [=](const Row& row) {
    return std::pair(sign * value_of(row.counts, column), row.counts.line);
  });
  endResetModel();
}

}  // namespace wattlab::ui
