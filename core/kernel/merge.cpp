#include "core/kernel/merge.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace wattlab {
namespace {

void merge(std::vector<Fact>& facts, const Fact& more) {
  const auto known = std::ranges::find(facts, more.key, &Fact::key);
  if (known == facts.end()) return facts.push_back(more);
  const bool is_resource = more.key == "registers" || more.key.ends_with("_bytes");
  if (more.unit == "%" ? more.value < known->value : is_resource && more.value > known->value) {
    *known = more;
  } else if (more.unit != "%" && !is_resource) {
    known->value += more.value;
  }
}

void merge(std::vector<LineProfile>& profile, const LineProfile& more) {
  const auto place = [](const LineProfile& line) { return std::tie(line.file, line.line); };
  const auto known = std::ranges::lower_bound(profile, place(more), {}, place);
  if (known == profile.end() || place(*known) != place(more)) {
    profile.insert(known, more);
  } else {
    // The picture of a line's addresses should show its worst access.
    const bool is_worse = known->lane_addresses.empty() || waste_of(more) > waste_of(*known);
    if (is_worse && !more.lane_addresses.empty()) {
      known->lane_addresses = more.lane_addresses;
      known->lane_bytes = more.lane_bytes;
      known->in_shared_memory = more.in_shared_memory;
    }
    known->add_counts(more);
  }
}

}  // namespace

std::uint64_t waste_of(const LineProfile& line) {
  return line.bank_conflicts + line.sectors_touched -
         std::min(line.sectors_needed, line.sectors_touched);
}

void merge(Report& report, Report more) {
  for (const Fact& fact : std::exchange(more.facts, {})) merge(report.facts, fact);
  for (const LineProfile& line : std::exchange(more.profile, {})) merge(report.profile, line);
  std::erase_if(more.diagnostics,
                [&](const Diagnostic& one) { return is_among(report.diagnostics, one); });
  std::erase_if(more.listings, [&](const Listing& one) {
    return std::ranges::count(report.listings, one.text, &Listing::text) > 0;
  });
  report.append(std::move(more));
}

}  // namespace wattlab
