#pragma once

#include "app/command_line.h"
#include "core/record/job.h"

namespace wattlab::app {

/// The flags of the commands that measure.
struct MeasureFlags {
  std::optional<double> budget;
  std::optional<double> energy_window;
  bool no_energy = false;
  bool no_restore = false;
  bool no_sanitize = false;
  lab::Conditions conditions;

  void declare(Flags& flags) {
    flags.option("--budget", "S", budget, 0.001, 3600,
                 "Seconds to sample a time that is not steady; by default 0.1");
    flags.option("--energy-window", "S", energy_window, 0.1, 3600,
                 "Seconds of steady load to count energy over; by default 1");
    flags.flag("--no-energy", no_energy, "Measure the time alone, which is quicker");
    flags.flag("--cold", conditions.cold_cache, "Empty the caches before each launch");
    flags.flag("--restore", conditions.restore_inputs,
               "Restore the buffers before each launch, even if the work does not depend on them");
    flags.flag("--no-restore", no_restore,
               "Time launches back to back, whatever they leave behind");
    flags.flag("--no-sanitize", no_sanitize, "Do not sanitize a small run on the CPU");
  }

  Status apply(lab::Job& job) const {
    if (no_restore && conditions.restore_inputs)
      return fail("give --restore or --no-restore, not both");
    if (no_sanitize && job.options.sanitize)
      return fail("give --sanitize or --no-sanitize, not both");
    job.sanitize_if_small = !no_sanitize;
    lab::MeasureOptions& chosen = job.measure.emplace();
    chosen.conditions = conditions;
    chosen.restore_when_needed = !no_restore;
    if (budget) chosen.budget = Seconds(*budget);
    if (energy_window) chosen.energy_window = Seconds(*energy_window);
    if (no_energy) chosen.energy_window.reset();
    return {};
  }
};

}  // namespace wattlab::app
