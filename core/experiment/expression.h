#pragma once

#include <string>

#include "core/base/result.h"
#include "core/record/experiment.h"
#include "core/tensor/element.h"

namespace wattlab::lab {

/// Whether one integer divided by another is rounded toward zero, as a size wants, or kept exact.
/// Division inside `ceil`, `floor`, `round`, `sqrt` and `log2` is always exact.
enum class Division { truncating, exact };

Result<Number> evaluate(const Expression& expression, const Params& params, Division division);
Result<std::int64_t> evaluate_integer(const Expression& expression, const Params& params);

/// A boolean, an integer or a float if `text` spells one, and otherwise the text.
ParamValue parse_param(std::string_view text);

}  // namespace wattlab::lab
