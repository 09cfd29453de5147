#pragma once

#include "core/kernel/signature.h"
#include "core/mil/program.h"

namespace wattlab::mil {

/// What is wrong with a program's weights and ops. Weights that are merely missing get the
/// severity `missing_weights`, since such a model can be looked at but not run.
Diagnostics check_program(const Program& program, Severity missing_weights);

/// The function that the model names as its default, or `main`, or the first.
const Function& default_function(const Program& program);

/// Inputs are tensors and states are buffers.
Signature signature_of(const Program& program, const Function& function);

}  // namespace wattlab::mil
