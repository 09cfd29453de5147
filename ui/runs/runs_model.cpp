#include "ui/runs/runs_model.h"

#include <QFont>

#include "core/record/describe.h"
#include "core/session/shown_name.h"
#include "ui/common/verdict_text.h"
#include "ui/common/widgets.h"
#include "ui/monitor/time_text.h"

namespace wattlab::ui {
namespace {

QString result_text(const RunRecord& record) {
  const lab::Assessment found = lab::assess(record.run());
  QStringList words{marked_verdict(found)};
  if (record.job().options.profile) words << "profiled";
  // The time says that it is emulated.
  for (const std::string& condition : found.conditions) {
    if (time_text(record.run()).find(condition) == std::string::npos) words << to_qt(condition);
  }
  return words.join(", ") + (found.doubts.empty() ? "" : " ⚠");
}

std::string tip_for(const lab::Run& run, int column) {
  if (column == RunsModel::source) return run.source;
  if (column == RunsModel::device) return run.device_name;
  if (column == RunsModel::params) return lab::describe_params(run.params);
  const lab::Assessment found = lab::assess(run);
  std::string lines = found.complaint.empty() ? "" : found.complaint + '\n';
  if (run.measurement && column != RunsModel::result) {
    for (const lab::LabelledText& line : describe_figures(run)) lines += line.text + '\n';
  }
  for (const lab::LabelledText& line : describe(found)) lines += line.text + '\n';
  if (!lines.empty()) lines.pop_back();
  return lines;
}

/// They solve the same problem in the same conditions, so a change in time is the code's.
bool is_like(const lab::Run& earlier, const lab::Run& run) {
  if (earlier.device != run.device || earlier.variant != run.variant) return false;
  if (earlier.entry != run.entry && !earlier.entry.empty() && !run.entry.empty()) return false;
  if (figures_of(run) == nullptr) return true;
  const auto same_size = [](const lab::Output& a, const lab::Output& b) {
    return a.type == b.type && a.shape == b.shape;
  };
  return figures_of(earlier) != nullptr && why_not_comparable(earlier, run).empty() &&
         std::ranges::equal(earlier.outputs, run.outputs, same_size);
}

}  // namespace

void RunsModel::add(session::StoredRun run, bool is_earlier) {
  RunRecord record{.name = to_qt(session::shown_name(run)), .is_earlier = is_earlier};
  if (std::optional<std::string> text = std::exchange(run.job.text, std::nullopt)) {
    const auto twin = std::find_if(records_.rbegin(), records_.rend(), [&](const RunRecord& old) {
      return old.text && *old.text == *text;
    });
    record.text =
        twin != records_.rend() ? twin->text : std::make_shared<std::string>(std::move(*text));
  }
  record.stored = std::make_shared<session::StoredRun>(std::move(run));
  // Earlier runs load in the background, so a new one may be here first.
  const auto place =
      is_earlier ? std::ranges::partition_point(records_, &RunRecord::is_earlier) : records_.end();
  const auto row = static_cast<int>(place - records_.begin());
  beginInsertRows({}, row, row);
  records_.insert(place, std::move(record));
  if (baseline_ >= row) baseline_ = *baseline_ + 1;
  endInsertRows();
}

void RunsModel::pin(std::optional<int> row) {
  baseline_ = row;
  emit dataChanged(index(0, 0), index(rowCount() - 1, columns - 1));
}

std::optional<int> RunsModel::reference_for(int row) const {
  if (baseline_) return baseline_ == row ? std::nullopt : baseline_;
  return last_like(records_[row].run(), row);
}

std::optional<int> RunsModel::last_like(const lab::Run& run, int rows) const {
  // A kept run has its source's whole path.
  const auto source_of = [](const lab::Run& each) {
    std::error_code ignored;
    return fs::absolute(each.source, ignored).lexically_normal();
  };
  const fs::path wanted = source_of(run);
  const fs::path ending = wanted.filename();
  for (int row = rows - 1; row >= 0; --row) {
    const lab::Run& earlier = records_[row].run();
    if (!earlier.source.ends_with(ending.native())) continue;
    if (is_like(earlier, run) && source_of(earlier) == wanted) return row;
  }
  return std::nullopt;
}

int RunsModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(records_.size());
}

int RunsModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : columns;
}

QVariant RunsModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array<const char*, columns> titles{"#",      "Name",   "Result",    "Time",
                                                    "Change", "Energy", "Change",    "Device",
                                                    "Source", "At",     "Parameters"};
  return orientation == Qt::Horizontal && role == Qt::DisplayRole ? titles.at(section) : QVariant();
}

std::optional<lab::Ratio> RunsModel::change_at(const QModelIndex& index) const {
  if (index.column() != time_change && index.column() != energy_change) return std::nullopt;
  const std::optional<int> reference = reference_for(index.row());
  if (!reference) return std::nullopt;
  const lab::Run& baseline = records_[*reference].run();
  const lab::Run& run = records_[index.row()].run();
  return index.column() == time_change ? time_ratio(baseline, run) : energy_ratio(baseline, run);
}

QString RunsModel::text_at(const QModelIndex& index) const {
  const RunRecord& record = records_[index.row()];
  switch (index.column()) {
    case number:
      return QString::number(record.id());
    case name:
      return record.name;
    case result:
      return result_text(record);
    case time:
      return to_qt(time_text(record.run()));
    case energy:
      return to_qt(energy_text(record.run()));
    case device:
      return to_qt(record.run().device);
    case source:
      return file_name(record.run().source);
    case clock:
      return clock_text(record.stored->time.end,
                        record.is_earlier ? "d MMM, HH:mm:ss" : "HH:mm:ss");
    case params:
      return to_qt(lab::describe_params(record.run().params));
    default:
      break;
  }
  if (baseline_ == index.row()) return "baseline";
  const std::optional<lab::Ratio> change = change_at(index);
  if (!change) return "–";
  return to_qt(index.column() == time_change ? format_time_change(*change)
                                             : format_energy_change(*change));
}

QVariant RunsModel::sort_key_at(const QModelIndex& index) const {
  const RunRecord& record = records_[index.row()];
  const lab::Measurement* measured = figures_of(record.run());
  switch (index.column()) {
    case number:
      return record.id();
    case clock:
      return index.row();
    case time:
    case time_change:
      return measured ? measured->time.median.count() : qInf();
    case energy:
    case energy_change:
      return measured && measured->energy ? measured->energy->per_launch.value : qInf();
    default:
      return text_at(index);
  }
}

QVariant RunsModel::colour_at(const QModelIndex& index) const {
  if (index.column() == result) {
    return tone(tone_of(lab::assess(records_[index.row()].run())));
  }
  const std::optional<lab::Ratio> change = change_at(index);
  if (!change) return {};
  return tone(is_clear(*change) ? (change->value < 1 ? Tone::good : Tone::bad) : Tone::muted);
}

QVariant RunsModel::data(const QModelIndex& index, int role) const {
  switch (role) {
    case Qt::DisplayRole:
    case Qt::EditRole:
      return text_at(index);
    case Qt::UserRole:
      return sort_key_at(index);
    case Qt::ForegroundRole:
      return colour_at(index);
    case Qt::ToolTipRole:
      if (baseline_ && (index.column() == time_change || index.column() == energy_change)) {
        const std::string why =
            why_not_comparable(records_[*baseline_].run(), records_[index.row()].run());
        if (!why.empty()) return plain_tooltip(to_qt("With the baseline as A, " + why));
      }
      return plain_tooltip(to_qt(tip_for(records_[index.row()].run(), index.column())));
    case Qt::FontRole: {
      QFont font;
      font.setBold(baseline_ == index.row());
      return font;
    }
    default:
      return {};
  }
}

Qt::ItemFlags RunsModel::flags(const QModelIndex& index) const {
  return QAbstractTableModel::flags(index) |
         (can_rename_ && index.column() == name ? Qt::ItemIsEditable : Qt::NoItemFlags);
}

bool RunsModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  const QString text = value.toString().simplified();
  if (role != Qt::EditRole || index.column() != name || text.isEmpty()) return false;
  records_[index.row()].name = text;
  emit dataChanged(index, index);
  return true;
}

}  // namespace wattlab::ui
