#include "core/record/run.h"

#include <algorithm>

namespace wattlab::lab {
namespace {

RunStatus status_for(FailureKind kind) {
  switch (kind) {
    case FailureKind::fault:
      return RunStatus::fault;
    case FailureKind::timeout:
      return RunStatus::timeout;
    case FailureKind::unavailable:
      return RunStatus::unavailable;
    case FailureKind::cancelled:
      return RunStatus::cancelled;
    case FailureKind::bad_input:
      break;
  }
  return RunStatus::error;
}

}  // namespace

void Run::fail(Failure failure) {
  status = status_for(failure.kind);
  report.append({std::move(failure.diagnostics)});
}

bool Run::was_checked() const {
  return std::ranges::any_of(outputs, [](const Output& o) { return o.comparison.has_value(); });
}

std::optional<double> Run::fact(std::string_view key) const {
  const auto found = std::ranges::find(report.facts, key, &Fact::key);
  if (found == report.facts.end()) return std::nullopt;
  return found->value;
}

Run failed_run(Failure failure) {
  Run run;
  run.fail(std::move(failure));
  return run;
}

Run without_bulk(Run run) {
  const auto drop = [](auto&... parts) { (std::decay_t<decltype(parts)>().swap(parts), ...); };
  drop(run.entries, run.variables, run.ptx, run.printed, run.report.listings, run.report.profile,
       run.report.files, run.report.launch_plan, run.report.stopped);
  for (Output& output : run.outputs) drop(output.data, output.expected);
  return run;
}

}  // namespace wattlab::lab
