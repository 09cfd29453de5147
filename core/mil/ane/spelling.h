#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// Rewrites a function, with no change of meaning, in the spelling of the programs that are known
/// to compile for the Neural Engine: every op has a name, every constant is an op, and the common
/// ops state the parameters that have defaults.
void spell_for_engine(Function& function);
/// The same, but leaves literals where they are, as a protobuf may.
void state_names_and_defaults(Function& function);

}  // namespace wattlab::mil
