#pragma once

#include <functional>

#include "core/backend/backend.h"

namespace wattlab::lab {

using BackendOpener = std::function<Result<std::unique_ptr<Backend>>()>;

/// A runner's main loop: jobs from standard input and answers on standard output, while whatever
/// a kernel prints goes to standard error. Ends the process when its input closes, even in the
/// middle of a launch, so that a runner never outlives its parent.
[[noreturn]] void serve_jobs(const BackendOpener& open);

}  // namespace wattlab::lab
