#pragma once

#include <string>

#include "core/kernel/signature.h"

// Types here are spelled as a demangler spells them, so they have no typedefs and no macros.

namespace wattlab::lab {

/// The types in the last bracket of "k<int>(float const*, int)".
std::vector<std::string> parameter_types(std::string_view function);

/// Of a number, a vector such as `float4`, or an array of either.
std::optional<ElementType> element_type_of(std::string_view type);

/// Adds what the C++ type says and PTX does not: whether it is a pointer, and to what.
void apply_type(std::string_view type, Parameter& parameter);

}  // namespace wattlab::lab
