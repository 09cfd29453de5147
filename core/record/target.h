#pragma once

#include "core/record/experiment.h"

namespace wattlab::lab {

/// True if what runs is PTX on any device, so that `cpu` can sanitize and profile it.
inline bool runs_as_ptx(const Experiment& experiment) {
  return launches_a_grid(experiment.language) || experiment.mlir.for_gpu;
}

inline bool has_sanitizer(const Experiment& experiment) {
  return has_sanitizer(experiment.language) || runs_as_ptx(experiment);
}

}  // namespace wattlab::lab
