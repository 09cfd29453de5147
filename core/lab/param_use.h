#pragma once

#include "core/record/job.h"

namespace wattlab::lab {

/// Whether a parameter can change what a resolved job runs or expects. Where that cannot be told,
/// as in a script that computes names, it is taken to.
bool uses_param(const Job& job, std::string_view name);

}  // namespace wattlab::lab
