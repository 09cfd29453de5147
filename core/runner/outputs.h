#pragma once

#include "core/record/experiment.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// Whether an Output holds its elements, and those expected if they differ.
enum class Elements { dropped, kept };

/// Summarizes an output and compares it with what `spec` expects. With `any_sign`, the kernel's
/// integers take the sign of the expected ones.
Result<Output> examine_output(const Tensor& data, const ValueSpec& spec, const Params& params,
                              bool any_sign, Elements elements);

/// The same against a reference's answer. Unless `spec` has a tolerance, floats get the default.
Result<Output> examine_against(const Tensor& data, const ValueSpec& spec,
                               const Reference& reference, const RightValues& answer, bool any_sign,
                               Elements elements);

/// Finds what is wrong with an expectation as far as the signature tells, with no launch.
Status check_expectation(const ValueSpec& spec, const Parameter& result, const Params& params);

}  // namespace wattlab::lab
