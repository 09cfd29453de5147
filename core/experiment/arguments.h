#pragma once

#include <functional>

#include "core/experiment/experiment.h"
#include "core/kernel/kernel.h"

namespace wattlab::lab {

/// The entry that the experiment names, or the only one.
Result<Signature> choose_entry(const Experiment& experiment, const Description& description);
Result<Signature> choose_entry(const Experiment& experiment, const LaunchSpec& launch,
                               const Description& description);

/// A starting point for a person to edit, with guesses where the signature is silent.
ValueSpec suggest_argument(const Parameter& parameter);

/// Whether the entry reaches that `[[arg]]` through a tensor map, and has no parameter for it.
bool is_only_mapped(const Experiment& experiment, const Signature& entry, const ValueSpec& buffer);

/// A named spec for each parameter, in the signature's order. An experiment with no `[[arg]]` gets
/// them from the signature, if that tells enough.
Result<std::vector<ValueSpec>> match_arguments(const Experiment& experiment,
                                               const Signature& entry);
/// A named spec for each result, in the signature's order.
Result<std::vector<ValueSpec>> match_results(const Experiment& experiment, const Signature& entry);

using StreamPacker = std::function<Result<Tensor>(const std::string& stream)>;

/// Makes the data that `spec` describes, and checks it against the parameter.
Result<Argument> build_argument(const ValueSpec& spec, const Parameter& parameter,
                                const Params& params, const StreamPacker& pack);

/// How a struct of that many bytes, or a buffer that another launch has, goes to the parameter.
Result<Passing> passing_for(const ValueSpec& spec, const Tensor& data, const Parameter& parameter);

Result<LaunchShape> evaluate_launch_shape(const LaunchSpec& launch, const Params& params);
/// Of the first launch.
Result<LaunchShape> evaluate_launch_shape(const Experiment& experiment);

}  // namespace wattlab::lab
