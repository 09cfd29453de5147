#pragma once

#include "core/lab/phases/phases.h"

namespace wattlab::lab {

/// "12.4 J ±3%", or "1.20 J (0 J to 19.6 J)" where the bounds are far apart, or why there is none.
std::string energy_text(const PhaseEnergy& energy);
/// What the rows and the bands leave out.
std::vector<std::string> notes_on(const Phases& phases);

}  // namespace wattlab::lab
