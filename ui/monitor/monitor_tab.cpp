#include "ui/monitor/monitor_tab.h"

#include <QApplication>
#include <QComboBox>
#include <QEvent>
#include <QHBoxLayout>
#include <QJsonArray>
#include <QLabel>
#include <QMenu>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QVBoxLayout>
#include <algorithm>
#include <cmath>

#include "ui/common/theme.h"
#include "ui/monitor/alerts.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/details.h"
#include "ui/monitor/device_grid.h"
#include "ui/monitor/feed.h"
#include "ui/monitor/legend_line.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;

/// Figures that change faster cannot be read.
constexpr std::chrono::milliseconds tiles_pause(1000);

QString duration_text(double seconds) {
  if (seconds >= 3600) return QStringLiteral("%1 h").arg(std::round(seconds / 360) / 10);
  if (seconds >= 60) return QStringLiteral("%1 min").arg(std::round(seconds / 6) / 10);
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

/// The others are drawn as part of another's chart, or only ever rise.
bool has_own_chart(Metric metric) {
  return metric != Metric::memory_total && metric != Metric::power_limit &&
         metric != Metric::throttle && metric != Metric::energy;
}

QScrollArea* scrolling(DeviceGrid* tiles) {
  auto* area = new QScrollArea;
  area->setWidget(tiles);
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  area->setFocusPolicy(Qt::NoFocus);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  return area;
}

QPushButton* button(const char* name, const QString& text, const QString& tip) {
  auto* made = new QPushButton(text);
  made->setObjectName(name);
  made->setToolTip(tip);
  return made;
}

std::optional<double> threshold_in(const QJsonValue& value, std::optional<double> otherwise) {
  if (value.isNull()) return std::nullopt;
  return value.toDouble() >= 1 && value.toDouble() <= 10'000 ? value.toDouble() : otherwise;
}

}  // namespace

MonitorTab::MonitorTab(const std::shared_ptr<telemetry::Sampler>& sampler, QWidget* parent)
    : MonitorTab(sampler->history(), parent) {
  alerts_ = new Alerts(history_, this);
  connect(alerts_, &Alerts::raised, this, [this](const QString& text) {
    QApplication::alert(window());
    emit alert_raised(text);
  });
  add_live_controls(sampler);
  if (const fs::path& root = sampler->machine().root; root != "/")
    hint_ = tr("Sensors under %1").arg(to_qt(root.string()));
}

MonitorTab::MonitorTab(std::shared_ptr<telemetry::History> history, QWidget* parent)
    : QWidget(parent),
      history_(std::move(history)),
      tiles_(new DeviceGrid(history_)),
      tile_area_(scrolling(tiles_)),
      chart_(new Chart(history_,
                       {Metric::power, Metric::utilization, Metric::memory_used,
                        Metric::temperature, Metric::clock},
                       Chart::Style::full)),
      details_(new MonitorDetails(history_, *chart_)),
      controls_(new QHBoxLayout),
      live_(button("live", tr("Back to live"),
                   tr("Space pauses; a double click on the charts returns to live"))),
      span_(duration_chooser("span", {5, 15, 30, 60, 300, 900, 3600, 6 * 3600, 24 * 3600})),
      notice_(new LegendLine),
      hint_(tr("Click a tile to chart it alone. Shift-drag for joules.")) {
  span_->setAccessibleName(tr("Time shown"));
  notice_->setAccessibleName(tr("Notices"));
  auto* body = new QSplitter;
  body->addWidget(chart_);
  body->addWidget(details_);
  body->setStretchFactor(0, 1);
  body->setCollapsible(0, false);
  body->setSizes({1000, fontMetrics().averageCharWidth() * 75});

  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins(6, 6, 6, 6);
  layout->setSpacing(6);
  layout->addWidget(tile_area_);
  layout->addLayout(controls_);
  layout->addWidget(body, 1);
  add_controls();

  connect(tiles_, &DeviceGrid::focus_changed, this, [this] { chart_->set_focus(tiles_->focus()); });
  connect(chart_, &Chart::changed, this, &MonitorTab::update_controls);
  new Feed(history_, this, tiles_pause, [this] { update_tiles(); });
}

void MonitorTab::add_controls() {
  live_->setMinimumWidth(live_->sizeHint().width());
  connect(live_, &QPushButton::clicked, this, [this] {
    chart_->set_live(chart_->viewport().is_stored() || !chart_->viewport().is_live());
  });
  QPushButton* measure =
      button("select", tr("Select range"),
             tr("Drag across the charts for joules, mean and peak. Shift-drag does too."));
  measure->setCheckable(true);
  connect(measure, &QPushButton::toggled, this, [this](bool selects) {
    chart_->set_drag(selects ? Chart::Drag::selects : Chart::Drag::pans);
    if (!selects) chart_->select(std::nullopt);
  });
  connect(span_, &QComboBox::activated, this,
          [this] { chart_->set_span(Seconds(span_->currentData().toDouble())); });
  QPushButton* charts = button("charts", tr("Charts"), tr("Choose which readings are charted"));
  auto* menu = new QMenu(charts);
  menu->setAccessibleName(charts->text());
  connect(menu, &QMenu::aboutToShow, this, [this, menu] { fill_chart_menu(*menu); });
  charts->setMenu(menu);

  controls_->addWidget(live_);
  controls_->addWidget(measure);
  controls_->addWidget(charts);
  controls_->addSpacing(6);
  controls_->addWidget(new QLabel(tr("Show")));
  controls_->addWidget(span_);
  controls_->addSpacing(6);
  controls_->addWidget(notice_, 1);
}

void MonitorTab::add_live_controls(const std::shared_ptr<telemetry::Sampler>& sampler) {
  QComboBox* interval = duration_chooser("interval", {0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5});
  interval->setAccessibleName(tr("Sampling interval"));
  show_duration(*interval, sampler->interval());
  connect(interval, &QComboBox::currentIndexChanged, this, [interval, sampler] {
    sampler->set_interval(Seconds(interval->currentData().toDouble()));
  });
  QPushButton* alerts =
      button("alerts", tr("Alerts…"), tr("Be told of heat, high power and throttling"));
  connect(alerts, &QPushButton::clicked, this, [this] { alerts_->edit_rules(this); });
  QPushButton* compact =
      button("compact", tr("Compact"), tr("Show the tiles in a small window that stays on top"));
  connect(compact, &QPushButton::clicked, this, &MonitorTab::show_compact_window);

  const int place = controls_->indexOf(span_) + 1;
  controls_->insertWidget(place, new QLabel(tr("Sample every")));
  controls_->insertWidget(place + 1, interval);
  controls_->addWidget(alerts);
  controls_->addWidget(compact);
  setTabOrder(span_, interval);
  setTabOrder(interval, alerts);
  setTabOrder(alerts, compact);
}

void MonitorTab::fill_chart_menu(QMenu& menu) {
  menu.clear();
  const std::vector<telemetry::DeviceReport> devices = history_->devices();
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    const Metric metric = info.metric;
    const bool is_read = std::ranges::any_of(
        devices, [&](const auto& device) { return history_->has(device.info.key(), metric); });
    if (!has_own_chart(metric) || !(is_read || info.basic)) continue;
    QAction* action = menu.addAction(to_qt(info.label));
    action->setCheckable(true);
    action->setChecked(std::ranges::count(chart_->metrics(), metric) > 0);
    action->setEnabled(is_read || action->isChecked());
    connect(action, &QAction::toggled, this, [this, metric](bool shown) {
      std::vector<Metric> metrics = chart_->metrics();
      std::erase(metrics, metric);
      if (shown) metrics.insert(std::ranges::lower_bound(metrics, metric), metric);
      chart_->set_metrics(std::move(metrics));
    });
  }
}

void MonitorTab::show_compact_window() {
  if (!compact_) {
    auto* tiles = new DeviceGrid(history_);
    compact_.reset(scrolling(tiles));
    compact_->setObjectName("compact_monitor");
    compact_->setWindowTitle(tr("Wattlab monitor"));
    compact_->setWindowIcon(window()->windowIcon());
    compact_->setWindowFlag(Qt::WindowStaysOnTopHint);
    compact_->setAttribute(Qt::WA_QuitOnClose, false);
    const int letter = fontMetrics().horizontalAdvance('0');
    compact_->setMinimumWidth(34 * letter);
    tiles->resize(40 * letter, 1);
    tiles->refresh();
    compact_->resize(40 * letter, std::min(tiles->sizeHint().height(), 640));
    connect(tiles, &DeviceGrid::focus_changed, this, [this] {
      window()->setWindowState(window()->windowState() & ~Qt::WindowMinimized);
      window()->activateWindow();
    });
    new Feed(history_, compact_.get(), tiles_pause, [this, tiles] {
      tiles->set_alerts(alerts_->active());
      tiles->refresh();
    });
  }
  compact_->show();
  compact_->raise();
}

void MonitorTab::set_stored() {
  live_->setToolTip(tr("A double click on the charts does too"));
  chart_->set_stored();
}

void MonitorTab::show_band(telemetry::BandId band) {
  if (const auto found = history_->band(band)) chart_->show_band(*found);
}

void MonitorTab::show_phases(const std::vector<lab::Phase>& phases) {
  details_->show_phases(phases);
}

std::optional<telemetry::TimeRange> MonitorTab::selected_range() const {
  return chart_->selection();
}

QJsonObject MonitorTab::choices() const {
  QJsonArray charts;
  for (const Metric metric : chart_->metrics()) charts << to_qt(describe(metric).key);
  const telemetry::AlertRules rules =
      alerts_ == nullptr ? telemetry::AlertRules() : alerts_->rules();
  return {{"charts", charts},
          {"alert_celsius", rules.celsius ? QJsonValue(*rules.celsius) : QJsonValue()},
          {"alert_watts", rules.power ? QJsonValue(rules.power->value) : QJsonValue()},
          {"alert_throttling", rules.throttling},
          {"alert_power_limit", rules.power_limit}};
}

void MonitorTab::restore(const QJsonObject& choices) {
  if (const QJsonValue charts = choices["charts"]; charts.isArray()) {
    std::vector<Metric> metrics;
    for (const telemetry::MetricInfo& info : telemetry::metrics()) {
      if (has_own_chart(info.metric) && charts.toArray().contains(to_qt(info.key)))
        metrics.push_back(info.metric);
    }
    chart_->set_metrics(std::move(metrics));
  }
  if (alerts_ == nullptr) return;
  const telemetry::AlertRules usual;
  const std::optional<double> watts = threshold_in(choices["alert_watts"], std::nullopt);
  alerts_->set_rules({threshold_in(choices["alert_celsius"], usual.celsius),
                      watts ? std::optional(Watts(*watts)) : std::nullopt,
                      choices["alert_throttling"].toBool(usual.throttling),
                      choices["alert_power_limit"].toBool(usual.power_limit)});
}

QSize MonitorTab::minimumSizeHint() const {
  // The tiles' height follows this tab's, so it must not set the least height of the window.
  return QWidget::minimumSizeHint() - QSize(0, tile_area_->minimumHeight());
}

void MonitorTab::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) update_tiles();
}

void MonitorTab::resizeEvent(QResizeEvent* /*event*/) { update_tiles(); }

void MonitorTab::update_controls() {
  const Viewport& view = chart_->viewport();
  const QString pause = view.is_live() ? tr("Pause") : tr("Back to live");
  live_->setText(view.is_stored() ? tr("Show all") : pause);
  show_duration(*span_, view.span());
}

void MonitorTab::update_tiles() {
  if (alerts_ != nullptr) tiles_->set_alerts(alerts_->active());
  tiles_->refresh();
  tile_area_->setFixedHeight(std::clamp(tiles_->sizeHint().height(), 0, height() * 2 / 5));
  std::vector<LegendLine::Part> faults;
  for (const telemetry::Notice& notice : history_->notices()) {
    if (notice.is_fault) faults.insert(faults.begin(), {to_qt(notice.text()), tone(Tone::warning)});
  }
  if (faults.empty()) faults.push_back({hint_});
  notice_->set_parts(std::move(faults));
}

}  // namespace wattlab::ui
