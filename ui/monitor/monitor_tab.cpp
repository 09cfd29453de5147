#include "ui/monitor/monitor_tab.h"

#include <QComboBox>
#include <QEvent>
#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QVBoxLayout>
#include <algorithm>

#include "ui/common/theme.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/device_grid.h"
#include "ui/monitor/feed.h"
#include "ui/monitor/figure_table.h"
#include "ui/monitor/legend_line.h"
#include "ui/monitor/phase_table.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;

/// Figures that change faster cannot be read.
constexpr std::chrono::milliseconds details_pause(500);

QString duration_text(double seconds) {
  if (seconds >= 3600) return QStringLiteral("%1 h").arg(seconds / 3600, 0, 'g', 3);
  if (seconds >= 60) return QStringLiteral("%1 min").arg(seconds / 60, 0, 'g', 3);
  if (seconds >= 1) return QStringLiteral("%1 s").arg(seconds, 0, 'g', 3);
  return QStringLiteral("%1 ms").arg(seconds * 1e3, 0, 'g', 3);
}

QComboBox* duration_chooser(const char* name, std::initializer_list<double> choices) {
  auto* chooser = new QComboBox;
  chooser->setObjectName(name);
  chooser->setMinimumContentsLength(7);
  for (const double seconds : choices) chooser->addItem(duration_text(seconds), seconds);
  return chooser;
}

/// A duration that is not on the list is shown all the same.
void show_duration(QComboBox& chooser, Seconds duration) {
  const QString text = duration_text(duration.count());
  const int index = chooser.findText(text);
  if (index < 0) chooser.setPlaceholderText(text);
  chooser.setCurrentIndex(index);
  if (index < 0) chooser.update();
}

FigureTable::Cell number_cell(const std::optional<double>& value, Metric like) {
  if (!value) return {"–", -1};
  return {to_qt(format_value(like, *value)), *value};
}

}  // namespace

MonitorTab::MonitorTab(const std::shared_ptr<telemetry::Sampler>& sampler, QWidget* parent)
    : MonitorTab(sampler->history(), parent) {
  interval_controls_->show();
  show_duration(*interval_, sampler->interval());
  connect(interval_, &QComboBox::currentIndexChanged, this,
          [this, sampler] { sampler->set_interval(Seconds(interval_->currentData().toDouble())); });
}

MonitorTab::MonitorTab(std::shared_ptr<telemetry::History> history, QWidget* parent)
    : QWidget(parent),
      history_(std::move(history)),
      tiles_(new DeviceGrid(history_)),
      chart_(new Chart(history_,
                       {Metric::power, Metric::utilization, Metric::memory_used,
                        Metric::temperature, Metric::clock},
                       Chart::Style::full)),
      range_(new FigureTable({{tr("Selected")},
                              {tr("Energy"), true},
                              {tr("Mean"), true},
                              {tr("Peak"), true},
                              {tr("Use"), true},
                              {""}})),
      phases_(new PhaseTable),
      processes_(new FigureTable({{tr("Device")},
                                  {tr("PID"), true},
                                  {tr("Memory"), true},
                                  {tr("Use"), true},
                                  {tr("Process")}})),
      live_(new QPushButton(tr("Back to live"))),
      span_(duration_chooser("span", {5, 15, 30, 60, 300, 900, 3600, 6 * 3600, 24 * 3600})),
      interval_controls_(new QWidget),
      interval_(duration_chooser("interval", {0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5})),
      notice_(new LegendLine) {
  range_->setAccessibleName(tr("Figures of the selected range"));
  processes_->setAccessibleName(tr("Processes"));
  span_->setAccessibleName(tr("Time shown"));
  interval_->setAccessibleName(tr("Sampling interval"));
  notice_->setAccessibleName(tr("Notices"));
  range_->setObjectName("range");
  processes_->setObjectName("processes");
  auto* tables = new QSplitter(Qt::Vertical);
  tables->addWidget(range_);
  tables->addWidget(phases_);
  tables->addWidget(processes_);
  auto* body = new QSplitter;
  body->addWidget(chart_);
  body->addWidget(tables);
  body->setStretchFactor(0, 1);
  body->setCollapsible(0, false);
  body->setSizes({1000, fontMetrics().averageCharWidth() * 74});
  for (QWidget* unused : std::initializer_list<QWidget*>{range_, phases_, processes_, tables})
    unused->hide();

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(6, 6, 6, 6);
  layout->setSpacing(6);
  layout->addWidget(tiles_);
  layout->addLayout(make_controls());
  layout->addWidget(body, 1);

  connect(tiles_, &DeviceGrid::focus_changed, this, [this] {
    chart_->set_focus(tiles_->focus());
    update_processes();
  });
  connect(chart_, &Chart::changed, this, [this] {
    update_controls();
    update_range();
  });
  new Feed(history_, this, details_pause, [this] { update_details(); });
}

QLayout* MonitorTab::make_controls() {
  live_->setObjectName("live");
  live_->setMinimumWidth(live_->sizeHint().width());
  live_->setToolTip(tr("Space pauses; a double click on the charts returns to live"));
  connect(live_, &QPushButton::clicked, this, [this] {
    chart_->set_live(chart_->viewport().is_stored() || !chart_->viewport().is_live());
  });
  auto* measure = new QPushButton(tr("Select range"));
  measure->setObjectName("select");
  measure->setCheckable(true);
  measure->setToolTip(tr("Drag across the charts for joules, mean and peak. Shift-drag does too."));
  connect(measure, &QPushButton::toggled, this, [this](bool selects) {
    chart_->set_drag(selects ? Chart::Drag::selects : Chart::Drag::pans);
    if (!selects) chart_->select(std::nullopt);
  });
  connect(span_, &QComboBox::activated, this,
          [this] { chart_->set_span(Seconds(span_->currentData().toDouble())); });

  auto* interval = new QHBoxLayout(interval_controls_);
  interval->setContentsMargins({});
  interval->addWidget(new QLabel(tr("Sample every")));
  interval->addWidget(interval_);
  auto* row = new QHBoxLayout;
  row->addWidget(live_);
  row->addWidget(measure);
  row->addSpacing(6);
  row->addWidget(new QLabel(tr("Show")));
  row->addWidget(span_);
  row->addWidget(interval_controls_);
  row->addSpacing(6);
  row->addWidget(notice_, 1);
  interval_controls_->hide();
  return row;
}

void MonitorTab::set_stored() {
  live_->setToolTip(tr("A double click on the charts does too"));
  chart_->set_stored();
}

void MonitorTab::show_band(telemetry::BandId band) {
  if (const auto found = history_->band(band)) chart_->show_band(*found);
}

void MonitorTab::show_phases(const std::vector<lab::Phase>& phases) {
  if (phases.empty()) return;
  phases_->show_phases(phases, shown_devices(*history_));
  phases_->show();
  phases_->parentWidget()->show();
}

std::optional<telemetry::TimeRange> MonitorTab::selected_range() const {
  return chart_->selection();
}

void MonitorTab::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) update_details();
}

void MonitorTab::update_controls() {
  const Viewport& view = chart_->viewport();
  const QString pause = view.is_live() ? tr("Pause") : tr("Back to live");
  live_->setText(view.is_stored() ? tr("Show all") : pause);
  show_duration(*span_, view.span());
}

void MonitorTab::update_range() {
  const std::optional<telemetry::TimeRange>& range = chart_->selection();
  // The table takes width from the chart, so it waits for the drag to end.
  if (chart_->is_dragging() && range_->parentWidget()->isHidden()) return;
  if (range) {
    std::vector<FigureTable::Row> rows;
    for (const ShownDevice& device : chart_->devices()) {
      const RangeFigures figures = range_figures(*history_, device, *range);
      const telemetry::Summary& power = figures.power;
      rows.push_back({device.colour,
                      device.symbol,
                      {{device.id()},
                       {figures.energy, power.integral},
                       {figures.mean_power, figures.has_power ? power.mean() : 0},
                       {figures.peak_power, power.peak},
                       {figures.mean_utilization, figures.mean_utilization.chopped(1).toDouble()},
                       {figures.remark}}});
    }
    range_->headerItem()->setText(0, tr("In %1").arg(duration_text(range->length().count())));
    range_->set_rows(std::move(rows));
  }
  range_->setHidden(!range);
  range_->parentWidget()->setHidden(range_->isHidden() && phases_->isHidden() &&
                                    processes_->isHidden());
}

void MonitorTab::update_details() {
  tiles_->refresh();
  update_processes();
  std::vector<LegendLine::Part> faults;
  for (const telemetry::Notice& notice : history_->notices()) {
    if (notice.is_fault) faults.insert(faults.begin(), {to_qt(notice.text()), tone(Tone::warning)});
  }
  if (faults.empty()) faults.push_back({tr("Wheel to zoom, drag to pan, Shift-drag for joules")});
  notice_->set_parts(std::move(faults));
}

void MonitorTab::update_processes() {
  std::vector<FigureTable::Row> rows;
  for (const ShownDevice& device : shown_devices(*history_)) {
    const auto& processes = device.report.sample.processes;
    if (!processes || !(tiles_->focus().empty() || tiles_->focus().contains(device.key())))
      continue;
    for (const telemetry::ProcessUse& process : *processes) {
      const auto share = process.share ? std::optional(process.share->value) : std::nullopt;
      rows.push_back({device.colour,
                      device.symbol,
                      {{device.id()},
                       {QString::number(process.pid), static_cast<double>(process.pid)},
                       number_cell(process.memory_bytes, Metric::memory_used),
                       number_cell(share, Metric::utilization),
                       {process.name.empty() ? tr("(unknown)") : to_qt(process.name)}}});
    }
  }
  // Once there it stays, so that the charts do not change width with every process.
  if (!rows.empty() && !chart_->is_dragging()) {
    processes_->show();
    processes_->parentWidget()->show();
  }
  processes_->set_rows(std::move(rows));
}

}  // namespace wattlab::ui
