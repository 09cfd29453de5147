#pragma once

#include "core/mil/program.h"
#include "core/mil/text/tokens.h"

namespace wattlab::mil {

/// `depth` is the nesting so far.
Result<Type> parse_type(Tokens& tokens, int depth);

/// Tells a literal from the name of a variable.
bool at_literal(const Tokens& tokens);
/// `type(…)`, or a bare number, string or boolean.
Result<Value> parse_literal(Tokens& tokens, int depth);

}  // namespace wattlab::mil
