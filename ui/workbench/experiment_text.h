#pragma once

#include "core/experiment/experiment.h"

namespace wattlab::ui {

/// The text that saves `experiment` at `path`, made by changing only what differs in the `old`
/// file. Where the old one's layout cannot be followed, its comments are put above a new text.
Result<std::string> rewrite_experiment(const Source& old, const lab::Experiment& experiment,
                                       const fs::path& path);

/// Whether both would run and check the same thing.
bool same_experiment(lab::Experiment a, lab::Experiment b);

}  // namespace wattlab::ui
