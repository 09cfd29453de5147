#include "ui/runs/sweep_pictures.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QSortFilterProxyModel>
#include <QStackedWidget>
#include <QTableView>

#include "core/base/text.h"
#include "core/record/describe.h"
#include "ui/common/widgets.h"
#include "ui/runs/columns.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"

namespace wattlab::ui {
namespace {

enum Picture { trade_off, by_time, by_energy, table };

QString describe_point(const lab::Sweep& sweep, std::size_t index) {
  const lab::Run& point = sweep.points[index];
  std::string text = label_of(point, sweep.axes);
  if (const lab::Measurement* measured = figures_of(point)) {
    text += ", " + time_text(point) + (measured->energy ? ", " + energy_text(point) : "");
  }
  return to_qt(text);
}

QString summarize(const lab::Sweep& sweep, const lab::Ranking& ranking) {
  QStringList lines;
  const auto add_best = [&](const char* title, const lab::Standings& standings) {
    if (!standings.best()) return;
    const std::size_t ties = standings.ties.size();
    lines << title + describe_point(sweep, *standings.best()) +
                 (ties > 0 ? to_qt("; " + counted(ties, "tie")) : "");
  };
  add_best("Fastest: ", ranking.time);
  add_best("Lowest energy: ", ranking.energy);
  if (!sweep.no_energy.empty()) lines << to_qt("No energy: " + sweep.no_energy);
  for (const std::string& note : notes_on(sweep)) lines << to_qt("Note: " + note);
  std::size_t failures = 0;
  std::size_t doubts = 0;
  for (const lab::Run& point : sweep.points) {
    const lab::Assessment found = assess(point);
    if (found.is_bad()) ++failures;
    if (!found.is_bad() && !found.doubts.empty()) ++doubts;
  }
  QStringList troubles;
  if (failures > 0) troubles << to_qt(counted(failures, "point") + " failed");
  if (doubts > 0) troubles << to_qt(counted(doubts, "point") + " had a warning");
  if (!troubles.empty()) lines << troubles.join(" and ") + "; choose Table for the reasons";
  for (const Diagnostic& warning : sweep.warnings) lines << to_qt(warning.message);
  return lines.join('\n');
}

}  // namespace

SweepPictures::SweepPictures(const QString& advice)
    : model_(new SweepModel(this)),
      head_(new QHBoxLayout),
      picture_(new QComboBox),
      pages_(new QStackedWidget),
      plot_(new Plot),
      table_(new QTableView),
      remark_(new ToneLabel({}, Tone::warning)),
      summary_(new ToneLabel) {
  lay_out();
  auto* sorted = new QSortFilterProxyModel(this);
  sorted->setSourceModel(model_);
  sorted->setSortRole(Qt::UserRole);
  table_->setModel(sorted);
  table_->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  table_->setSortingEnabled(true);
  plot_->set_explainer([this, advice](int id) {
    const QString remark = to_qt(assess(model_->sweep().points[id]).remark());
    return (describe_point(model_->sweep(), id) + '\n' + remark).trimmed() + '\n' + advice;
  });

  connect(picture_, &QComboBox::activated, this, [this] { refresh(); });
  connect(plot_, &Plot::picked, this, &SweepPictures::picked);
  connect(table_, &QTableView::clicked, this, [this, sorted](const QModelIndex& index) {
    emit row_clicked(sorted->mapToSource(index).row());
  });
  connect(table_, &QTableView::activated, this, [this, sorted](const QModelIndex& index) {
    emit picked(sorted->mapToSource(index).row());
  });
  connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          &SweepPictures::show_remark);
}

void SweepPictures::lay_out() {
  summary_->setObjectName("summary");
  summary_->setWordWrap(true);
  summary_->setToolTip("A tie is another point that is not clearly worse than the best");
  remark_->setObjectName("remark");
  remark_->setWordWrap(true);
  picture_->setAccessibleName("Picture");
  picture_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  plot_->setAccessibleName("The sweep's points");
  table_->setAccessibleName("Table of the sweep's points");
  table_->setTabKeyNavigation(false);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->setWordWrap(false);
  table_->verticalHeader()->hide();
  table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
  table_->horizontalHeader()->setHighlightSections(false);
  table_->horizontalHeader()->setStretchLastSection(true);
  table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  table_->horizontalHeader()->setResizeContentsPrecision(50);
  pages_->addWidget(plot_);
  pages_->addWidget(table_);

  auto* row = new QHBoxLayout;
  row->addLayout(head_, 1);
  row->addWidget(picture_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addLayout(row);
  column->addWidget(pages_, 1);
  column->addWidget(remark_);
  column->addWidget(summary_);
}

void SweepPictures::offer_pictures(bool has_energy, bool has_time) {
  const auto offers = [this](Picture picture) { return picture_->findData(picture) >= 0; };
  if (offers(table) && offers(by_energy) == has_energy && offers(by_time) == has_time) return;
  const bool wants_table = picture_->currentData() == table && offers(by_time);
  picture_->clear();
  if (has_energy) picture_->addItem("Time against energy", trade_off);
  if (has_time) picture_->addItem("Time", by_time);
  if (has_energy) picture_->addItem("Energy", by_energy);
  picture_->addItem("Table", table);
  if (wants_table) picture_->setCurrentIndex(picture_->findData(table));
}

/// A cell has room only for its start.
void SweepPictures::show_remark() {
  constexpr qsizetype longest = 300;
  const QModelIndex row = table_->currentIndex();
  const QString text =
      row.siblingAtColumn(model_->columnCount() - 1).data(Qt::UserRole).toString().simplified();
  remark_->setText(text.size() > longest ? text.left(longest) + "…" : text);
  remark_->setVisible(picture_->currentData() == table && !text.isEmpty());
}

void SweepPictures::refresh(const QString& if_empty) {
  const lab::Sweep& sweep = model_->sweep();
  const lab::Ranking& ranking = model_->rank();
  picture_->setEnabled(!sweep.points.empty());
  const bool is_timed = !ranking.time.order.empty();
  const bool has_worked = sweep.count_failures() < sweep.points.size();
  offer_pictures(!ranking.energy.order.empty(), is_timed || !has_worked);
  summary_->set_tone({});
  summary_->setText(summarize(sweep, ranking));

  const int picture = picture_->currentData().toInt();
  show_remark();
  if (picture == table && !sweep.points.empty()) {
    for (int column = 0; column < model_->columnCount(); ++column) {
      table_->setColumnHidden(column, model_->is_empty_column(column));
    }
    fit_columns(*table_, 2);
    // The verdicts stretch from there.
    table_->setColumnWidth(model_->columnCount() - 1, fontMetrics().averageCharWidth() * 30);
    table_->viewport()->update();
    return pages_->setCurrentWidget(table_);
  }
  pages_->setCurrentWidget(plot_);
  if (is_timed) {
    plot_->show_figure(
        picture == trade_off
            ? trade_off_figure(sweep, ranking)
            : cost_figure(sweep, ranking, picture == by_time ? Cost::time : Cost::energy));
  } else if (!sweep.points.empty()) {
    plot_->show_hint(
        to_qt("No point has worked. The first: " + assess(sweep.points.front()).remark()));
  } else {
    plot_->show_hint(if_empty);
  }
}

void SweepPictures::show_failure(const QString& text) {
  summary_->set_tone(Tone::bad);
  summary_->setText(text);
}

}  // namespace wattlab::ui
