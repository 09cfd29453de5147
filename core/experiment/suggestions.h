#pragma once

#include "core/experiment/experiment.h"
#include "core/kernel/signature.h"

namespace wattlab::lab {

/// `suggest_argument` for each parameter, with guesses at how a grid kernel's go together. After
/// those comes a buffer for each tensor map.
std::vector<ValueSpec> suggest_arguments(const Signature& entry, Language language);

/// Gives a grid kernel that has no block a launch that its entry allows, and that those arguments
/// are large enough for.
void suggest_launch(const Signature& entry, Experiment& experiment);

/// For a bare source, the .toml of the same name beside it, if that runs this very source.
std::optional<fs::path> experiment_beside(const Experiment& bare);

}  // namespace wattlab::lab
