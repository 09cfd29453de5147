#pragma once

#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::app {

/// Python gives arguments and expectations by name, in any order. This puts them in the order of
/// the entry that `described` tells of, and gives each expectation without a tolerance that of a
/// reference, since NumPy has worked it out.
Status fit_to_entry(lab::Experiment& experiment, const lab::Run& described);

/// Writes the job's experiment as `file`. Its files that lie in the folders of `scratch` are
/// copied to a folder beside it.
Status save_experiment(lab::Job job, const fs::path& scratch, const fs::path& file);

}  // namespace wattlab::app
