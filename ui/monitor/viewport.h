#pragma once

#include <optional>

#include "core/telemetry/history/series.h"

namespace wattlab::ui {

/// The stretch of time that a chart shows. A live one ends at the newest sample, and for stored
/// readings it begins at the first.
class Viewport {
 public:
  /// All the time that there is data for.
  void set_extent(telemetry::TimeRange extent) { extent_ = extent; }

  telemetry::TimeRange range() const { return {end() - span(), end()}; }
  Seconds span() const;
  bool is_live() const { return !end_; }
  bool is_stored() const { return stored_; }

  void set_stored() { stored_ = true; }
  void set_live(bool live);
  void set_span(Seconds span);
  void show(telemetry::TimeRange range);
  /// Keeps the moment at `place`, from 0 to 1, where it is; a live view keeps its end.
  void zoom(double factor, double place);
  void pan(Seconds shift);

 private:
  telemetry::Timestamp end() const { return end_.value_or(extent_.end); }
  void keep_data_in_view();

  telemetry::TimeRange extent_;
  bool stored_ = false;
  std::optional<Seconds> span_;
  std::optional<telemetry::Timestamp> end_;
};

}  // namespace wattlab::ui
