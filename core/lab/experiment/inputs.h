#pragma once

#include <vector>

#include "core/lab/experiment/experiment.h"

namespace wattlab::lab {

/// The files that an experiment names, whether they exist or not: itself, its source, its
/// arguments' and expectations' files at the present parameters, and its MLIR script and libraries.
/// A model's folder is given as the files in it, and MIL text comes with those in `weights/` beside
/// it.
std::vector<fs::path> input_files(const Experiment& experiment);

}  // namespace wattlab::lab
