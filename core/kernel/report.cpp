#include "core/kernel/report.h"

#include <algorithm>
#include <iterator>

namespace wattlab {

void LineProfile::add_counts(const LineProfile& more) {
  executions += more.executions;
  active_lanes += more.active_lanes;
  divergent_branches += more.divergent_branches;
  sectors_needed += more.sectors_needed;
  sectors_touched += more.sectors_touched;
  bank_conflicts += more.bank_conflicts;
  is_upper_bound |= more.is_upper_bound;
}

bool is_among(const Diagnostics& known, const Diagnostic& one) {
  return std::ranges::any_of(known, [&](const Diagnostic& other) {
    return other.message == one.message &&
           other.location.position.line == one.location.position.line;
  });
}

void Report::append(Report more) {
  std::ranges::move(more.diagnostics, std::back_inserter(diagnostics));
  std::ranges::move(more.listings, std::back_inserter(listings));
  std::ranges::move(more.facts, std::back_inserter(facts));
  std::ranges::move(more.profile, std::back_inserter(profile));
  std::ranges::move(more.files, std::back_inserter(files));
  emulated |= more.emulated;
  untuned |= more.untuned;
  if (more.layers) layers = std::move(more.layers);
  if (more.launch_plan) launch_plan = std::move(more.launch_plan);
  if (more.stopped) stopped = std::move(more.stopped);
}

}  // namespace wattlab
