#pragma once

#include "core/record/run.h"

namespace wattlab::testing {

/// A run whose answer matched, with the given figures. The errors are parts of them.
inline lab::Run measured_point(lab::Params params, Seconds time, double time_error,
                               std::optional<Joules> energy = {}, double energy_error = 0) {
  lab::Measurement measured{.time = {.median = time, .samples = 40}};
  measured.time.interval = {time * (1 - time_error), time * (1 + time_error)};
  if (energy) measured.energy = lab::Energy{*energy, *energy * energy_error};
  return {.params = std::move(params),
          .measurement = std::move(measured),
          .outputs = {{.name = "y", .comparison = Comparison{1}}}};
}

inline lab::Run faulted_point(lab::Params params, const std::string& message) {
  return {.status = lab::RunStatus::fault,
          .params = std::move(params),
          .report = {.diagnostics = {{{}, Severity::error, message}}}};
}

}  // namespace wattlab::testing
