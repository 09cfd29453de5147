#include "ui/runs/sweep_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QProgressBar>
#include <QPushButton>
#include <QSortFilterProxyModel>
#include <QStackedWidget>
#include <QTableView>

#include "core/base/text.h"
#include "ui/common/widgets.h"
#include "ui/runs/columns.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

enum Picture { trade_off, by_time, by_energy, table };

QString describe_point(const lab::Sweep& sweep, std::size_t index) {
  const lab::SweepPoint& point = sweep.points[index];
  std::string text = label_of(point, sweep.axes);
  if (point.figures) text += ", " + time_text(*point.figures);
  if (point.figures && point.figures->energy) text += ", " + energy_text(*point.figures);
  return to_qt(text);
}

QString summarize(const lab::Sweep& sweep, const lab::Ranking& ranking) {
  QStringList lines;
  if (ranking.fastest) lines << "Fastest: " + describe_point(sweep, *ranking.fastest);
  if (ranking.thriftiest) lines << "Thriftiest: " + describe_point(sweep, *ranking.thriftiest);
  if (!sweep.no_energy.empty()) lines << to_qt("No energy: " + sweep.no_energy);
  const auto failures =
      std::ranges::count_if(sweep.points, [](auto& point) { return !point.figures; });
  const auto doubts = std::ranges::count_if(
      sweep.points, [](auto& point) { return point.figures && !point.remark.empty(); });
  QStringList troubles;
  if (failures > 0) troubles << to_qt(counted(failures, "point") + " failed");
  if (doubts > 0) troubles << to_qt(counted(doubts, "point") + " had a warning");
  if (!troubles.empty()) lines << troubles.join(" and ") + "; the table says why";
  for (const Diagnostic& warning : sweep.warnings) lines << to_qt(warning.message);
  return lines.join('\n');
}

}  // namespace

SweepView::SweepView(KernelPanel& panel)
    : panel_(panel),
      model_(new SweepModel(this)),
      start_(new QPushButton),
      start_over_(new QPushButton("Start over")),
      bar_(new QProgressBar),
      status_(new ToneLabel({}, Tone::muted)),
      picture_(new QComboBox),
      pages_(new QStackedWidget),
      plot_(new Plot),
      table_(new QTableView),
      summary_(new ToneLabel) {
  lay_out();
  auto* sorted = new QSortFilterProxyModel(this);
  sorted->setSourceModel(model_);
  sorted->setSortRole(Qt::UserRole);
  table_->setModel(sorted);
  table_->horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  table_->setSortingEnabled(true);
  plot_->set_explainer([this](int id) {
    const QString remark = to_qt(model_->sweep().points[id].remark);
    return (describe_point(model_->sweep(), id) + '\n' + remark).trimmed() + "\nClick to load it.";
  });
  refresh_pause_.setSingleShot(true);
  refresh_pause_.setInterval(std::chrono::milliseconds(200));

  connect(&refresh_pause_, &QTimer::timeout, this, &SweepView::refresh);
  connect(start_, &QPushButton::clicked, this,
          [this] { running_ ? work_.request_stop() : start(false); });
  connect(start_over_, &QPushButton::clicked, this, [this] { start(true); });
  connect(picture_, &QComboBox::activated, this, &SweepView::refresh);
  connect(plot_, &Plot::picked, this, &SweepView::load_point);
  const auto load_row = [this, sorted](const QModelIndex& index) {
    load_point(sorted->mapToSource(index).row());
  };
  connect(table_, &QTableView::clicked, this, load_row);
  connect(table_, &QTableView::activated, this, load_row);
  connect(&panel, &KernelPanel::opened, this, &SweepView::forget);
  connect(&panel, &KernelPanel::stop_requested, this, [this] { work_.request_stop(); });
  forget();
}

void SweepView::lay_out() {
  start_->setObjectName("start");
  status_->setObjectName("status");
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  summary_->setObjectName("summary");
  summary_->setWordWrap(true);
  picture_->setAccessibleName("Picture");
  picture_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  plot_->setAccessibleName("The sweep's points");
  bar_->setTextVisible(false);
  bar_->setFixedSize(90, 8);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setWordWrap(false);
  table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->verticalHeader()->hide();
  table_->horizontalHeader()->setStretchLastSection(true);
  table_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  table_->horizontalHeader()->setResizeContentsPrecision(50);
  pages_->addWidget(plot_);
  pages_->addWidget(table_);

  auto* head = new QHBoxLayout;
  head->addWidget(start_);
  head->addWidget(start_over_);
  head->addWidget(bar_);
  head->addWidget(status_, 1);
  head->addWidget(picture_);
  auto* column = new QVBoxLayout(this);
  column->addLayout(head);
  column->addWidget(pages_, 1);
  column->addWidget(summary_);
}

void SweepView::forget() {
  work_.cancel();
  running_ = false;
  status_->clear();
  show_sweep({});
}

void SweepView::show_sweep(lab::Sweep sweep) {
  model_->reset(std::move(sweep));
  refresh();
}

void SweepView::start(bool fresh) {
  forget();
  running_ = true;
  refresh();
  work_.start_posting(
      [this, fresh, job = panel_.make_job(lab::Task::run), lab = panel_.workspace().lab()](
          const std::stop_token& stop, const Background::Post& post) {
        const auto progress = [&](const lab::Sweep& sweep, std::optional<Seconds> left) {
          if (left) {
            post([this, point = sweep.points.back()] { model_->append(point); });
          } else {
            post([this, sweep] { show_sweep(sweep); });
          }
          post([this, left] { show_progress(left); });
        };
        auto sweep = lab::run_sweep(
            job, {.fresh = fresh}, [&](const lab::Job& point) { return lab->run(point, {}, stop); },
            progress);
        post([this, sweep = std::move(sweep)]() mutable { finish(std::move(sweep)); });
      });
}

void SweepView::show_progress(std::optional<Seconds> left) {
  const lab::Sweep& sweep = model_->sweep();
  bar_->setMaximum(static_cast<int>(sweep.planned));
  bar_->setValue(static_cast<int>(sweep.points.size()));
  status_->setText(to_qt(lab::describe_progress(sweep.points.size(), sweep.planned, left)));
  if (!refresh_pause_.isActive()) refresh_pause_.start();
}

void SweepView::finish(Result<lab::Sweep> sweep) {
  running_ = false;
  refresh_pause_.stop();
  if (!sweep) {
    refresh();
    summary_->set_tone(Tone::bad);
    return summary_->setText(to_qt(sweep.error().message()));
  }
  status_->setText(to_qt(lab::describe_progress(sweep->points.size(), sweep->planned, {}) +
                         (sweep->is_complete() ? "; click one to load it" : "")));
  show_sweep(std::move(*sweep));
}

void SweepView::load_point(int index) {
  const lab::Sweep& sweep = model_->sweep();
  lab::Params params = panel_.experiment().params;
  for (const auto& [name, value] : sweep.points[index].params) params[name] = value;
  panel_.set_params(params);
  status_->setText(to_qt("Loaded " + label_of(sweep.points[index], sweep.axes)));
}

void SweepView::offer_pictures(bool has_energy) {
  if (picture_->count() > 0 && (picture_->findData(by_energy) >= 0) == has_energy) return;
  const bool wants_table = picture_->currentData() == table;
  picture_->clear();
  if (has_energy) picture_->addItem("Time against energy", trade_off);
  picture_->addItem("Time", by_time);
  if (has_energy) picture_->addItem("Energy", by_energy);
  picture_->addItem("Table", table);
  if (wants_table) picture_->setCurrentIndex(picture_->findData(table));
}

void SweepView::refresh_controls() {
  const lab::Sweep& sweep = model_->sweep();
  const bool resumable = !running_ && !sweep.points.empty() && !sweep.is_complete();
  start_->setText(running_ ? "Stop" : (resumable ? "Resume" : "Start sweep"));
  start_over_->setVisible(resumable);
  bar_->setVisible(running_);
  panel_.set_sweeping(running_);
  picture_->setEnabled(!sweep.points.empty());
}

void SweepView::refresh() {
  const lab::Sweep& sweep = model_->sweep();
  const lab::Ranking ranking = lab::rank(sweep.points);
  refresh_controls();
  offer_pictures(ranking.thriftiest.has_value());
  summary_->set_tone({});
  summary_->setText(summarize(sweep, ranking));

  const int picture = picture_->currentData().toInt();
  if (picture == table && !sweep.points.empty()) {
    fit_columns(*table_);
    table_->resizeColumnToContents(model_->columnCount() - 1);
    return pages_->setCurrentWidget(table_);
  }
  pages_->setCurrentWidget(plot_);
  if (ranking.fastest) {
    plot_->show_figure(picture == trade_off
                           ? trade_off_figure(sweep)
                           : cost_figure(sweep, picture == by_time ? Cost::time : Cost::energy));
  } else if (!sweep.points.empty()) {
    plot_->show_hint(to_qt("No point has worked. The first: " + sweep.points.front().remark));
  } else {
    plot_->show_hint(running_ ? "Measuring the first point…"
                              : "A sweep runs, checks and measures each combination of the values "
                                "in the experiment's [sweep] table.");
  }
}

}  // namespace wattlab::ui
