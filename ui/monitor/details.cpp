#include "ui/monitor/details.h"

#include <algorithm>

#include "ui/common/theme.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/core_bars.h"
#include "ui/monitor/phase_table.h"
#include "ui/monitor/process_table.h"
#include "ui/monitor/time_text.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;

bool is_due(QElapsedTimer& timer, std::chrono::milliseconds pause) {
  if (timer.isValid() && !timer.hasExpired(pause.count())) return false;
  timer.start();
  return true;
}

}  // namespace

MonitorDetails::MonitorDetails(std::shared_ptr<telemetry::History> history, const Chart& chart)
    : QSplitter(Qt::Vertical),
      history_(std::move(history)),
      chart_(chart),
      range_(new FigureTable({{tr("Selected")},
                              {tr("Energy"), true},
                              {tr("Mean"), true},
                              {tr("Peak"), true},
                              {tr("Busy"), true, 8},
                              {""}})),
      phases_(new PhaseTable),
      processes_(new ProcessTable),
      cores_(new CoreBars),
      temperatures_(new FigureTable({{tr("Device"), false, 10},
                                     {tr("Sensor"), false, 22},
                                     {tr("Temperature"), true},
                                     {""}})) {
  range_->setObjectName("range");
  range_->setAccessibleName(tr("Figures of the selected range"));
  temperatures_->setObjectName("temperatures");
  temperatures_->setAccessibleName(tr("Temperatures"));
  for (QWidget* part :
       std::initializer_list<QWidget*>{range_, phases_, processes_, cores_, temperatures_}) {
    addWidget(part);
    setStretchFactor(indexOf(part), part == cores_ ? 0 : 1);
    part->hide();
  }
  setChildrenCollapsible(false);
  setSizes({200, 200, 300, 0, 170});
  hide();
  zoom_ended_.setSingleShot(true);
  connect(&zoom_ended_, &QTimer::timeout, this, &MonitorDetails::show_processes);
  connect(&chart, &Chart::changed, this, &MonitorDetails::follow_chart);
}

void MonitorDetails::show_phases(const std::vector<lab::Phase>& phases) {
  if (phases.empty()) return;
  phases_->show_phases(phases, shown_devices(*history_));
  phases_->show();
  show();
}

void MonitorDetails::follow_chart() {
  using namespace std::chrono_literals;
  // This column takes width from the chart, so it waits for a drag to end.
  if (chart_.is_dragging() && isHidden()) return;
  const Viewport& view = chart_.viewport();
  QStringList ids;
  for (const ShownDevice& device : chart_.devices()) ids << device.id();
  const bool moves = view.is_live() && !view.is_stored();
  const decltype(subject_) subject{chart_.selection(), ids, palette().color(QPalette::Base)};
  const decltype(view_) shown{moves ? telemetry::Timestamp() : view.range().end, view.span()};
  const bool is_new = !chart_.is_dragging() && std::exchange(subject_, subject) != subject;
  show_range();
  if (is_due(sensors_shown_, 900ms) || is_new) {
    show_cores();
    show_temperatures();
  }
  // Hours of processes take longer to add up than a frame lasts, so they wait for a zoom to end.
  if (std::exchange(view_, shown) != shown) zoom_ended_.start(200ms);
  // Rows that change faster cannot be read.
  const auto pause = view.span() > 1h ? 9900ms : 1900ms;
  if (is_new || processes_->isHidden() ||
      (!zoom_ended_.isActive() && is_due(processes_shown_, pause))) {
    show_processes();
  }
  bool is_empty = true;
  for (int part = 0; part < count(); ++part) is_empty = is_empty && widget(part)->isHidden();
  if (isHidden() != is_empty) setHidden(is_empty);
}

void MonitorDetails::show_range() {
  const std::optional<telemetry::TimeRange>& range = chart_.selection();
  range_->setHidden(!range);
  if (!range) return;
  std::vector<FigureTable::Row> rows;
  for (const ShownDevice& device : chart_.devices()) {
    const RangeFigures figures = range_figures(*history_, device, *range);
    const telemetry::Summary& power = figures.power;
    rows.push_back({device.colour,
                    device.symbol,
                    {{device.id()},
                     {figures.energy, power.integral},
                     {figures.mean_power, figures.has_power ? power.mean() : 0},
                     {figures.peak_power, power.peak},
                     {figures.mean_utilization, figures.utilization.value},
                     {figures.remark}}});
  }
  range_->headerItem()->setText(0, tr("In %1").arg(to_qt(duration_text(range->length()))));
  range_->set_rows(std::move(rows));
}

void MonitorDetails::show_processes() {
  const Viewport& view = chart_.viewport();
  const bool is_latest = view.is_live() && !view.is_stored() && !chart_.selection();
  processes_->show_processes(
      *history_, chart_.devices(), chart_.selection().value_or(view.range()),
      is_latest ? ProcessTable::Figures::latest : ProcessTable::Figures::of_range);
  // Once there it stays, so that the charts do not change width with every process.
  if (processes_->topLevelItemCount() > 0) processes_->show();
}

void MonitorDetails::show_cores() {
  const std::vector<ShownDevice>& devices = chart_.devices();
  const auto cpu = std::ranges::find_if(devices, [](const ShownDevice& device) {
    return std::ranges::any_of(device.report.sample.core_loads,
                               [](const auto& load) { return load.has_value(); });
  });
  if (cpu != devices.end()) cores_->show_device(*cpu);
  cores_->setHidden(cpu == devices.end());
}

void MonitorDetails::show_temperatures() {
  std::vector<FigureTable::Row> rows;
  for (const ShownDevice& device : chart_.devices()) {
    for (const auto& [name, celsius] : device.report.sample.temperatures) {
      rows.push_back({device.colour,
                      device.symbol,
                      {{device.id()},
                       {to_qt(name)},
                       {to_qt(format_value(Metric::temperature, celsius)), celsius},
                       {}}});
    }
  }
  if (!rows.empty()) temperatures_->show();
  temperatures_->set_rows(std::move(rows));
}

}  // namespace wattlab::ui
