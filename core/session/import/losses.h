#pragma once

#include <array>

#include "core/base/source.h"
#include "core/telemetry/metric.h"

namespace wattlab::session::importing {

/// Parts of a log that were left out for one reason.
struct LeftOut {
  std::size_t count = 0;
  /// A view into the log.
  std::string_view first;

  void add(std::string_view part, std::size_t times = 1) {
    if (count == 0) first = part;
    count += times;
  }
};

using LeftOutByMetric = std::array<LeftOut, telemetry::metric_count>;

/// All that a log's rows lost.
struct Losses {
  LeftOut messages;
  LeftOut cut_lines;
  LeftOutByMetric impossible;
  LeftOutByMetric unreadable;

  /// A warning for each kind, at its first place.
  void report(const Source& log, Diagnostics& remarks) const;
};

/// Such as "ERR!" or "[GPU is lost]", and unlike "[N/A]".
bool tells_of_fault(std::string_view cell);

}  // namespace wattlab::session::importing
