#pragma once

#include "core/language/program.h"
#include "core/record/run.h"
#include "core/runner/execute.h"

namespace wattlab::lab {

/// Gives the result of a classifier the text of its class.
void add_labels(Output& output, const Tensor& data, const Parameter& result);

/// Whether a model's run on the CPU is worth another compile, to look for an op that overflows.
bool may_have_overflowed(const Run& run, const CompileRequest& request, const Outputs& outputs);
/// A note on the first op that overflows fp16, if any does.
Diagnostics find_overflow(SourceProgram& program, Backend& backend, CompileRequest request,
                          const ExecutionEvents& events);

}  // namespace wattlab::lab
