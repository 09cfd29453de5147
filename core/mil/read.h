#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

/// Reads MIL text in either spelling, and checks that each name is defined before its use. It
/// opens no weights.
Result<Program> parse_program(Source source);

/// Reads a `.mil`, `.mlmodelc`, `.mlpackage`, `.mlmodel` or `.zip`, and maps its weights. Weights
/// that are missing or damaged are no failure here. `source.text`, if there is any, stands in for
/// the program at `source.path`.
Result<Program> read_model(Source source);

}  // namespace wattlab::mil
