#pragma once

#include "core/lab/job.h"
#include "core/lab/run.h"

namespace wattlab::lab {

/// What a sanitized run with no fault does and does not show. MIL has no sanitizer.
inline std::optional<std::string_view> sanitizer_remark(const Job& job, const Run& run) {
  const Language language = job.experiment.language;
  const bool ended = run.status == RunStatus::ok || run.status == RunStatus::mismatch;
  if (!job.options.sanitize || !ended || language == Language::mil) return std::nullopt;
  return launches_a_grid(language)
             ? "The sanitizer found no bad access or race. It cannot see races in global memory, "
               "or registers that are read before they are set."
             : "The sanitizer found no access out of bounds.";
}

}  // namespace wattlab::lab
