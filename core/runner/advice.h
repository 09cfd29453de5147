#pragma once

#include <span>

#include "core/experiment/inputs.h"
#include "core/record/job.h"
#include "core/record/run.h"

// Mistakes that stop no run, and so would go unexplained.

namespace wattlab::lab {

/// Warns of each parameter that is set for a bare source whose `text` cannot be using it.
Diagnostics warn_of_unused_params(const Experiment& experiment, std::string_view text);

/// Warns of floats that are given to a pointer to integers. There is a spec for each argument.
Diagnostics warn_of_types(const Inputs& inputs);

/// Notes on the usual causes of a wrong answer from a grid that ran `ptx`.
Diagnostics explain_mismatch(const Experiment& experiment, const CompileRequest& request,
                             const Run& run, std::string_view ptx);

}  // namespace wattlab::lab
