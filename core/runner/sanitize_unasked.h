#pragma once

#include "core/language/program.h"
#include "core/record/run.h"

namespace wattlab::lab {

struct SanitizerOutcome {
  Sanitized sanitized = Sanitized::no;
  Diagnostics warnings;
};

/// Launches the kernel once more under the sanitizer, if it is small. The limits count bytes,
/// threads and steps and not time, so that a slow machine gives the same verdict as a fast one.
/// `operations`, where they were counted, can spare the compile. Fails with what the sanitizer
/// finds.
Result<SanitizerOutcome> sanitize_if_small(SourceProgram& program, Backend& backend,
                                           CompileRequest request,
                                           std::optional<double> operations);

}  // namespace wattlab::lab
