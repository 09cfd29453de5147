#include "core/kernel/report.h"

#include <algorithm>
#include <iterator>

namespace wattlab {

void Report::append(Report more) {
  std::ranges::move(more.diagnostics, std::back_inserter(diagnostics));
  std::ranges::move(more.listings, std::back_inserter(listings));
  std::ranges::move(more.facts, std::back_inserter(facts));
  std::ranges::move(more.profile, std::back_inserter(profile));
  std::ranges::move(more.files, std::back_inserter(files));
  emulated |= more.emulated;
  untuned |= more.untuned;
}

}  // namespace wattlab
