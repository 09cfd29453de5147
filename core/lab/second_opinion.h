#pragma once

#include "core/record/job.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// Whether `got` differs from the CPU's answer by more than fp16 rounding through a deep model
/// explains. They have the same number of elements.
bool is_far_from(const Tensor& got, const Tensor& on_cpu);

/// The job that gives the CPU's answer to `job`.
Job cpu_twin_of(Job job);
/// Judges the outputs of `run` by those of its twin. One that is far off makes it a mismatch.
void weigh_against_cpu(Run& run, const Run& on_cpu);

}  // namespace wattlab::lab
