#include "ui/workbench/launch_table.h"

#include <QHeaderView>
#include <algorithm>

#include "ui/common/widgets.h"
#include "ui/workbench/argument_model.h"
#include "ui/workbench/cell_editing.h"

namespace wattlab::ui {
namespace {

constexpr std::array<Heading, LaunchTable::column_count> headings{{
    {"Launch", "The entry. Launches run in this order"},
    {"Grid", "Up to three sizes with commas between. Empty for the grid above"},
    {"Block", "Up to three sizes with commas between. Empty for the block above"},
    {"Shared", "Bytes of dynamic shared memory. Empty for those above"},
    {"Arguments", "Names of arguments, or numbers. Empty for those with the parameters' names"},
    {"Time", "Of this launch alone, in the last run"},
    {"Energy", "Of this launch alone, in the last run"},
}};

QString stated_text(const lab::LaunchSpec& launch, int column) {
  switch (column) {
    case LaunchTable::entry:
      return to_qt(launch.entry);
    case LaunchTable::grid:
      return join_expressions(launch.grid);
    case LaunchTable::block:
      return join_expressions(launch.block);
    case LaunchTable::shared_bytes:
      return launch.shared_bytes ? to_qt(launch.shared_bytes->text) : QString();
    default:
      return launch.arguments ? join_expressions(*launch.arguments) : QString();
  }
}

QString inherited_text(const lab::Experiment& experiment, int column) {
  constexpr std::array otherwise{"the only entry", "1", "1", "0", "by name"};
  const QString text = stated_text(
      {experiment.entry, experiment.grid, experiment.block, experiment.shared_bytes}, column);
  return text.isEmpty() ? otherwise.at(column) : text;
}

QString figure_text(const lab::LaunchRecord& record, int column) {
  const std::optional<lab::Measurement>& measured = record.measurement;
  if (column == LaunchTable::time)
    return to_qt(to_string(measured ? measured->time.median : record.first_time));
  return measured && measured->energy ? to_qt(to_string(measured->energy->per_launch)) : QString();
}

Status apply(lab::LaunchSpec& launch, int column, const QString& text) {
  const lab::Expressions items = split_expressions(text);
  if (column == LaunchTable::entry) {
    launch.entry = text.toStdString();
  } else if (column == LaunchTable::arguments) {
    launch.arguments = items.empty() ? std::nullopt : std::optional(items);
  } else if (column == LaunchTable::shared_bytes) {
    if (items.size() > 1) return fail("shared memory has one size");
    launch.shared_bytes = items.empty() ? std::nullopt : std::optional(items.front());
  } else {
    if (items.size() > 3) return fail("there can be at most three dimensions");
    (column == LaunchTable::grid ? launch.grid : launch.block) = items;
  }
  return {};
}

}  // namespace

class LaunchTable::Model : public QAbstractTableModel {
 public:
  explicit Model(LaunchTable& table) : QAbstractTableModel(&table), table_(table) {}

  void reload() {
    beginResetModel();
    rows_ = static_cast<int>(launches().size());
    records_.clear();
    endResetModel();
  }

  void show_figures(std::vector<lab::LaunchRecord> records) {
    if (records_.empty() && records.empty()) return;
    emit layoutAboutToBeChanged();
    records_ = std::move(records);
    emit layoutChanged();
  }

  int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : rows_; }
  int columnCount(const QModelIndex& /*parent*/) const override { return column_count; }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    return orientation == Qt::Horizontal ? headings.at(section).data(role) : QVariant();
  }

  QVariant data(const QModelIndex& index, int role) const override {
    const int column = index.column();
    const auto row = static_cast<std::size_t>(index.row());
    if (row >= launches().size()) return {};
    QString stated;
    if (column < time) stated = stated_text(launches()[row], column);
    if (column >= time && row < records_.size()) stated = figure_text(records_[row], column);
    const QString shown =
        stated.isEmpty() && column < time ? inherited_text(table_.experiment_, column) : stated;
    if (role == Qt::EditRole) return stated;
    if (role == Qt::DisplayRole) return shown;
    if (role == Qt::ToolTipRole) return plain_tooltip(shown + '\n' + headings.at(column).help);
    return role == Qt::ForegroundRole && stated.isEmpty() ? tone(Tone::muted) : QVariant();
  }

  Qt::ItemFlags flags(const QModelIndex& index) const override {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable,
                                                     index.isValid() && index.column() < time);
  }

  bool setData(const QModelIndex& index, const QVariant& value, int role) override {
    const QString entered = value.toString().trimmed();
    lab::LaunchSpec& launch = launches().at(index.row());
    if (role != Qt::EditRole || entered == stated_text(launch, index.column())) return false;
    if (const Status applied = apply(launch, index.column(), entered); !applied) {
      emit table_.refused(refusal(entered, applied.error()));
      return false;
    }
    emit dataChanged(index, index);
    emit table_.edited();
    return true;
  }

 private:
  std::vector<lab::LaunchSpec>& launches() const { return table_.experiment_.launches; }

  LaunchTable& table_;
  int rows_ = 0;
  std::vector<lab::LaunchRecord> records_;
};

LaunchTable::LaunchTable(lab::Experiment& experiment)
    : experiment_(experiment), model_(new Model(*this)) {
  setObjectName("launches");
  setAccessibleName("Launches");
  setModel(model_);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  addAction("Run it &earlier", this, [this] { move_launch(-1); });
  addAction("Run it l&ater", this, [this] { move_launch(1); });
  addAction("&Remove the launch", this, &LaunchTable::remove_launch);
  edit_cells_in_place(*this, {arguments});
  // Long names and sizes give way, so that the figures stay in sight.
  horizontalHeader()->setMaximumSectionSize(18 * fontMetrics().averageCharWidth());
  reload();
}

void LaunchTable::reload() {
  model_->reload();
  show_figures({});
  setHidden(experiment_.launches.empty());
  updateGeometry();
}

void LaunchTable::show_figures(std::vector<lab::LaunchRecord> records) {
  for (const Column column : {time, energy}) {
    setColumnHidden(column, std::ranges::all_of(records, [&](const lab::LaunchRecord& record) {
                      return figure_text(record, column).isEmpty();
                    }));
  }
  model_->show_figures(std::move(records));
}

QSize LaunchTable::sizeHint() const {
  constexpr int most_rows = 4;
  const int rows = std::min(model()->rowCount(), most_rows);
  return {QTableView::sizeHint().width(), horizontalHeader()->sizeHint().height() +
                                              rows * verticalHeader()->defaultSectionSize() +
                                              2 * frameWidth()};
}

void LaunchTable::add_launch(const std::string& only_entry) {
  std::vector<lab::LaunchSpec>& launches = experiment_.launches;
  if (launches.size() == lab::max_launches) return;
  if (launches.empty()) {
    launches.push_back({.entry = experiment_.entry.empty() ? only_entry : experiment_.entry});
  }
  launches.push_back(launches.back());
  emit recounted();
  setCurrentIndex(model_->index(model()->rowCount() - 1, entry));
  setFocus();
}

void LaunchTable::move_launch(int places) {
  const QModelIndex target = currentIndex().siblingAtRow(currentIndex().row() + places);
  if (!target.isValid()) return;
  std::swap(experiment_.launches[currentIndex().row()], experiment_.launches[target.row()]);
  setCurrentIndex(target);
  viewport()->update();
  emit edited();
}

void LaunchTable::remove_launch() {
  std::vector<lab::LaunchSpec>& launches = experiment_.launches;
  if (!currentIndex().isValid()) return emit refused("Choose a launch first.");
  if (launches.size() == 1) return emit refused("There has to be one launch.");
  launches.erase(launches.begin() + currentIndex().row());
  emit recounted();
}

}  // namespace wattlab::ui
