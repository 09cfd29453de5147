#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// The program as Apple's compiler prints one, in the spelling of its version.
std::string print_program(const Program& program);
/// One statement, with no indent or line break.
std::string print_operation(const Operation& operation, std::string_view version);

/// A literal for people: no type, decimal numbers, and cut short after a few elements.
std::string summarize(const Value& value);

}  // namespace wattlab::mil
