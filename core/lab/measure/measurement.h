#pragma once

#include <optional>
#include <string>

#include "core/base/units.h"

namespace wattlab::lab {

struct MeasureOptions {
  /// The longest that sampling the time may take.
  Seconds budget{0.1};
};

/// The time of one launch.
struct Timing {
  Seconds median{};
  Seconds min{};
  int samples = 0;
};

struct Measurement {
  Timing time;
};

}  // namespace wattlab::lab
