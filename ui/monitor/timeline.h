#pragma once

#include <QWidget>
#include <memory>

#include "core/telemetry/sampler.h"

class QBoxLayout;
class QToolButton;

namespace wattlab::ui {

class Chart;
class LegendLine;

/// The strip under the kernel panels: live power and utilization, with each run as a band. Bands
/// are kept in the sampler's history, so every chart of it shows them. It starts folded to one
/// line.
class Timeline : public QWidget {
  Q_OBJECT

 public:
  explicit Timeline(std::shared_ptr<telemetry::Sampler> sampler, QWidget* parent = nullptr);

  telemetry::BandId begin_band(const QString& label, Instant start);
  /// Which kernel ran may be known only now.
  void end_band(telemetry::BandId band, Instant end, bool succeeded, const QString& kernel = {});
  /// Leaves the live view, centres the band and gives its joules.
  void show_band(telemetry::BandId band);
  std::optional<telemetry::TimeRange> selected_range() const;

  bool is_folded() const;
  void set_folded(bool folded);

  QSize sizeHint() const override;

 private:
  void update_header();

  std::shared_ptr<telemetry::Sampler> sampler_;
  Chart* chart_;
  LegendLine* readout_;
  QToolButton* live_;
  QToolButton* fold_;
  QBoxLayout* header_;
};

}  // namespace wattlab::ui
