#pragma once

#include "core/lab/run.h"

namespace wattlab::lab {

/// Summarizes an output and compares it with what `spec` expects. With `any_sign`, the kernel's
/// integers take the sign of the expected ones.
Result<Output> examine_output(Tensor data, const ValueSpec& spec, const Params& params,
                              bool any_sign);

}  // namespace wattlab::lab
