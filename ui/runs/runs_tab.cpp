#include "ui/runs/runs_tab.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QSortFilterProxyModel>
#include <QSplitter>
#include <QTableView>

#include "ui/common/widgets.h"
#include "ui/runs/columns.h"
#include "ui/runs/difference_view.h"
#include "ui/runs/runs_model.h"
#include "ui/workbench/workspace.h"

namespace wattlab::ui {

RunsTab::RunsTab() : model_(new RunsModel(this)), sorted_(new QSortFilterProxyModel(this)) {
  sorted_->setSourceModel(model_);
  sorted_->setSortRole(Qt::UserRole);
  sorted_->setSortCaseSensitivity(Qt::CaseInsensitive);
  connect(model_, &RunsModel::dataChanged, this, &RunsTab::refresh);
}

RunsTab::RunsTab(Workspace& workspace) : RunsTab() {
  is_live_ = true;
  addWidget(
      make_hint("Each run is listed here, to compare with others or to go back to.\n"
                "Press Run in the PTX, MIL or MLIR panel."));
  connect(this, &RunsTab::restore_requested, &workspace, &Workspace::restore_requested);
  connect(this, &RunsTab::band_requested, &workspace, &Workspace::band_requested);
  connect(&workspace, &Workspace::like_run_wanted, this,
          [this](const lab::Run& run, std::optional<lab::Run>& found) {
            if (const auto row = model_->last_like(run, model_->rowCount()))
              found = model_->record(*row).run();
          });
  connect(model_, &RunsModel::dataChanged, &workspace,
          [this, &workspace](const QModelIndex& changed) {
            if (changed.column() != RunsModel::name) return;
            const RunRecord& record = model_->record(changed.row());
            emit workspace.run_renamed(record.id(), record.name);
          });
}

void RunsTab::add(std::vector<session::StoredRun> runs, bool are_earlier) {
  if (runs.empty()) return;
  for (session::StoredRun& run : runs) model_->add(std::move(run), are_earlier);
  if (table_ == nullptr) setCurrentIndex(addWidget(make_page()));
  // A run that ends in the background must not take the choice from a user who is here.
  if (!isVisible() || !chosen_row()) {
    table_->selectionModel()->setCurrentIndex(
        sorted_->mapFromSource(model_->index(model_->rowCount() - 1, RunsModel::name)),
        QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  }
  refresh();
}

const std::vector<RunRecord>& RunsTab::records() const { return model_->records(); }

std::vector<int> RunsTab::selected_runs() const {
  std::vector<int> numbers;
  if (table_ == nullptr) return numbers;
  for (const QModelIndex& index : table_->selectionModel()->selectedRows()) {
    numbers.push_back(model_->record(sorted_->mapToSource(index).row()).id());
  }
  std::ranges::sort(numbers);
  return numbers;
}

QWidget* RunsTab::make_page() {
  if (!is_live_) model_->forbid_renaming();
  difference_ = new DifferenceView;
  table_ = new QTableView;
  table_->setObjectName("runs");
  table_->setAccessibleName("Runs");
  table_->setModel(sorted_);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  table_->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed);
  table_->setTabKeyNavigation(false);
  table_->setShowGrid(false);
  table_->setAlternatingRowColors(true);
  table_->setWordWrap(false);
  table_->setSortingEnabled(true);
  table_->sortByColumn(RunsModel::number, Qt::DescendingOrder);
  table_->verticalHeader()->hide();
  table_->horizontalHeader()->setStretchLastSection(true);
  table_->horizontalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  table_->horizontalHeader()->setResizeContentsPrecision(50);
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          &RunsTab::refresh);

  auto* halves = new QSplitter(Qt::Vertical);
  halves->setChildrenCollapsible(false);
  halves->addWidget(table_);
  halves->addWidget(difference_);
  halves->setSizes({5000, 5000});
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addLayout(make_buttons());
  column->addWidget(halves, 1);
  return page;
}

QLayout* RunsTab::make_buttons() {
  auto* row = new QHBoxLayout;
  const auto offer = [&](const char* name, const QString& text, const QString& tip,
                         const std::function<void(int)>& act) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setToolTip(tip);
    connect(button, &QPushButton::clicked, this, [this, act] {
      if (const std::optional<int> chosen = chosen_row()) act(*chosen);
    });
    row->addWidget(button);
    return button;
  };
  pin_ =
      offer("pin", "Pin as baseline", "Compare every other run with this one", [this](int chosen) {
        model_->pin(model_->baseline() == chosen ? std::nullopt : std::optional(chosen));
      });
  if (is_live_) {
    offer("rename", "Rename", "Give this run a name", [this](int chosen) {
      table_->edit(sorted_->mapFromSource(model_->index(chosen, RunsModel::name)));
    });
  }
  offer("restore", "Restore", "Put this run's source and experiment back in its panel",
        [this](int chosen) { emit restore_requested(model_->record(chosen).whole().job); });
  band_ = offer("band", "Show on timeline", "Bring this run's band into view",
                [this](int chosen) { emit band_requested(model_->record(chosen).id()); });
  row->addStretch();
  return row;
}

std::optional<int> RunsTab::chosen_row() const {
  const QModelIndex index = sorted_->mapToSource(table_->currentIndex());
  return index.isValid() ? std::optional(index.row()) : std::nullopt;
}

void RunsTab::showEvent(QShowEvent* /*event*/) { refresh(); }

void RunsTab::refresh() {
  if (table_ == nullptr || !isVisible()) return;
  const bool has_energy = std::ranges::any_of(records(), [](const RunRecord& record) {
    return record.run().measurement && record.run().measurement->energy;
  });
  table_->setColumnHidden(RunsModel::energy_change, !has_energy);
  fit_columns(*table_);
  const std::optional<int> row = chosen_row();
  if (!row) return;
  band_->setEnabled(!model_->record(*row).is_earlier);
  pin_->setText(model_->baseline() == row ? "Unpin baseline" : "Pin as baseline");
  const std::optional<int> reference = model_->reference_for(*row);
  difference_->show_runs(reference ? &model_->record(*reference) : nullptr, model_->record(*row));
}

}  // namespace wattlab::ui
