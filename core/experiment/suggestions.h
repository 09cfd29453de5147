#pragma once

#include "core/experiment/experiment.h"
#include "core/kernel/signature.h"

namespace wattlab::lab {

/// `suggest_argument` for each parameter, with guesses at how a grid kernel's go together.
std::vector<ValueSpec> suggest_arguments(const Signature& entry, Language language);

/// For a bare source, the .toml of the same name beside it, if that runs this very source.
std::optional<fs::path> experiment_beside(const Experiment& bare);

}  // namespace wattlab::lab
