#pragma once

#include <string>

#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// "matches exactly", or how many elements differ and the worst of them.
std::string describe_check(const Output& output);
/// The value with its unit.
std::string format_fact(const Fact& fact);
/// "Compiling".
std::string_view to_string(Stage stage);
/// The entry's name, or else the source's.
std::string run_title(const Run& run);

}  // namespace wattlab::lab
