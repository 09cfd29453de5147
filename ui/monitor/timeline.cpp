#include "ui/monitor/timeline.h"

#include <QHBoxLayout>
#include <QToolButton>
#include <QVBoxLayout>

#include "ui/common/theme.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/legend_line.h"

namespace wattlab::ui {
namespace {

using telemetry::Metric;

QString current_text(const ShownDevice& device) {
  const telemetry::Sample& sample = device.report.sample;
  QStringList words{device.id()};
  if (sample.state != telemetry::DeviceState::active) words << to_qt(to_string(sample.state));
  for (const Metric metric : {Metric::power, Metric::utilization}) {
    if (sample.reading[metric]) words << value_text(sample.reading, metric);
  }
  return words.join("  ");
}

QString range_text(const ShownDevice& device, const RangeFigures& figures) {
  const QString text = figures.has_power
                           ? Timeline::tr("%1, mean %2, peak %3")
                                 .arg(figures.energy, figures.mean_power, figures.peak_power)
                           : Timeline::tr("mean utilization %1").arg(figures.mean_utilization);
  return device.id() + "  " + text + (figures.remark.isEmpty() ? "" : " (" + figures.remark + ")");
}

}  // namespace

Timeline::Timeline(std::shared_ptr<telemetry::Sampler> sampler, QWidget* parent)
    : QWidget(parent),
      sampler_(std::move(sampler)),
      chart_(new Chart(sampler_->history(), {Metric::power, Metric::utilization},
                       Chart::Style::strip)),
      readout_(new LegendLine),
      live_(new QToolButton),
      fold_(new QToolButton),
      header_(new QHBoxLayout) {
  chart_->setAccessibleName(tr("Timeline"));
  readout_->setAccessibleName(tr("Latest readings"));
  chart_->set_drag(Chart::Drag::selects);
  live_->setAutoRaise(true);
  live_->setFocusPolicy(Qt::TabFocus);
  live_->setText(tr("Pause"));
  fold_->setObjectName("fold");
  fold_->setAutoRaise(true);
  fold_->setFocusPolicy(Qt::TabFocus);
  fold_->setAccessibleName(tr("Fold or unfold the timeline"));

  header_->setContentsMargins(2, 0, 4, 0);
  header_->addWidget(fold_);
  header_->addSpacing(6);
  header_->addWidget(readout_, 1);
  header_->addWidget(live_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(header_);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);

  connect(chart_, &Chart::changed, this, &Timeline::update_header);
  connect(live_, &QToolButton::clicked, this,
          [this] { chart_->set_live(!chart_->viewport().is_live()); });
  connect(fold_, &QToolButton::clicked, this, [this] { set_folded(!is_folded()); });
  set_folded(true);
}

bool Timeline::is_folded() const { return header_->indexOf(chart_) >= 0; }

void Timeline::set_folded(bool folded) {
  header_->removeWidget(chart_);
  layout()->removeWidget(chart_);
  chart_->set_style(folded ? Chart::Style::ribbon : Chart::Style::strip);
  if (folded) {
    header_->insertWidget(header_->indexOf(live_), chart_, 1);
  } else {
    layout()->addWidget(chart_);
  }
  fold_->setText(folded ? tr("▸ Timeline") : tr("▾ Timeline"));
  setMaximumHeight(folded ? header_->minimumSize().height() : QWIDGETSIZE_MAX);
  updateGeometry();
}

telemetry::BandId Timeline::begin_band(const QString& label, Instant start) {
  chart_->select(std::nullopt);
  chart_->set_live(true);
  return sampler_->history()->begin_band(label.toStdString(), sampler_->timestamp(start));
}

void Timeline::end_band(telemetry::BandId band, Instant end, bool succeeded,
                        const QString& kernel) {
  if (!kernel.isEmpty()) sampler_->history()->rename_band(band, kernel.toStdString());
  sampler_->history()->end_band(band, sampler_->timestamp(end), succeeded);
}

void Timeline::show_band(telemetry::BandId band) {
  if (const auto found = sampler_->history()->band(band)) chart_->show_band(*found);
}

std::optional<telemetry::TimeRange> Timeline::selected_range() const { return chart_->selection(); }

QSize Timeline::sizeHint() const { return {640, std::min(150, maximumHeight())}; }

void Timeline::update_header() {
  live_->setText(chart_->viewport().is_live() ? tr("Pause") : tr("Back to live"));
  const std::optional<telemetry::TimeRange>& range = chart_->selection();
  std::vector<LegendLine::Part> parts;
  if (range) parts.push_back({tr("Selected: %1").arg(to_qt(to_string(range->length())))});
  for (const ShownDevice& device : chart_->devices()) {
    parts.push_back({range ? range_text(device, range_figures(*sampler_->history(), device, *range))
                           : current_text(device),
                     device.colour, device.symbol});
  }
  if (!range && !chart_->plot_rect(Metric::power).isEmpty())
    parts.push_back({tr("Drag for joules")});
  readout_->set_parts(std::move(parts));
}

}  // namespace wattlab::ui
