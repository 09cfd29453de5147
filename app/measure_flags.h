#pragma once

#include "app/command_line.h"
#include "core/lab/measure/measurement.h"

namespace wattlab::app {

/// The flags of the commands that measure.
struct MeasureFlags {
  std::optional<double> budget;

  void declare(Flags& flags) {
    flags.option("--budget", "S", budget, 0.001, 3600, "Seconds to spend sampling the time");
  }

  lab::MeasureOptions options() const {
    lab::MeasureOptions chosen;
    if (budget) chosen.budget = Seconds(*budget);
    return chosen;
  }
};

}  // namespace wattlab::app
