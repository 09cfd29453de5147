#pragma once

#include "app/command_line.h"
#include "core/lab/measure/measurement.h"

namespace wattlab::app {

/// The flags of the commands that measure.
struct MeasureFlags {
  std::optional<double> budget;
  std::optional<double> energy_window;
  bool no_energy = false;
  lab::Conditions conditions;

  void declare(Flags& flags) {
    flags.option("--budget", "S", budget, 0.001, 3600,
                 "Seconds to sample a time that is not steady; by default 0.1");
    flags.option("--energy-window", "S", energy_window, 0.1, 3600,
                 "Seconds of steady load to count energy over; by default 1");
    flags.flag("--no-energy", no_energy, "Measure the time alone, which is quicker");
    flags.flag("--cold", conditions.cold_cache, "Empty the caches before each launch");
    flags.flag("--restore", conditions.restore_inputs, "Restore the buffers before each launch");
  }

  lab::MeasureOptions options() const {
    lab::MeasureOptions chosen{.conditions = conditions};
    if (budget) chosen.budget = Seconds(*budget);
    if (energy_window) chosen.energy_window = Seconds(*energy_window);
    if (no_energy) chosen.energy_window.reset();
    return chosen;
  }
};

}  // namespace wattlab::app
