#pragma once

#include <fmt/format.h>

#include <QDateTime>
#include <cmath>

#include "core/telemetry/history/series.h"

namespace wattlab::ui {

/// In the local zone, by a format of QDateTime.
inline QString clock_text(telemetry::Timestamp time, const char* format) {
  return QDateTime::fromMSecsSinceEpoch(std::llround(to_milliseconds(time.time_since_epoch())))
      .toString(format);
}

/// "12.5 s", "3 h 20 min"
inline std::string duration_text(Seconds length) {
  if (length < Seconds(100)) return wattlab::to_string(length);
  const auto seconds = std::llround(length.count());
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  const auto minutes = (seconds + 30) / 60;
  return fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

}  // namespace wattlab::ui
