#include "core/lab/phases/phase_text.h"

#include "core/base/text.h"
#include "core/record/describe.h"

namespace wattlab::lab {

std::string energy_text(const PhaseEnergy& energy) {
  if (!energy.energy) return energy.why_absent;
  const auto [estimate, low, high] = *energy.energy;
  const Joules error = energy.energy->error();
  if (error <= estimate / 2) return with_error(estimate, error);
  return fmt::format("{} ({} to {})", wattlab::to_string(estimate), wattlab::to_string(low),
                     wattlab::to_string(high));
}

std::vector<std::string> notes_on(const Phases& phases) {
  std::vector<std::string> notes;
  std::uint64_t count = 0;
  for (const Phase& phase : phases.totals) count += phase.count;
  if (count > phases.spans.size()) {
    notes.push_back(
        fmt::format("the rows count all {} phases; only the longest {} are kept as bands", count,
                    phases.spans.size()));
  }
  if (phases.dropped > 0) {
    notes.push_back(
        fmt::format("left out, as malformed or past a limit: {}", counted(phases.dropped, "mark")));
  }
  return notes;
}

}  // namespace wattlab::lab
