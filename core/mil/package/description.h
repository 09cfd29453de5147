#pragma once

#include "core/mil/package/specification.h"

// A model's description: its inputs, outputs and metadata, which lie beside the program.

namespace wattlab::mil {

const Repeated<wire::Feature>& inputs_of(const wire::Interface& interface,
                                         std::string_view function);
/// Notes the images and the optional inputs among `features`, as those of `function`.
void note_inputs(const Repeated<wire::Feature>& features, const std::string& function,
                 InputDescriptions& inputs);

/// What the `metadata.json` of a compiled model tells. What cannot be read is left out.
wire::Interface parse_compiled_metadata(std::string_view json);

/// Makes `interface` describe these functions, and keeps all in it that is still true.
Status describe_functions(std::span<const Function* const> functions, wire::Interface& interface);

}  // namespace wattlab::mil
