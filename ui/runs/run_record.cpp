#include "ui/runs/run_record.h"

#include <cmath>

#include "core/lab/measure/describe.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

lab::Run without_bulk(const lab::Run& run) {
  lab::Run kept{.status = run.status,
                .source = run.source,
                .device = run.device,
                .device_name = run.device_name,
                .entry = run.entry,
                .params = run.params,
                .measurement = run.measurement,
                .outputs = run.outputs,
                .report = {.diagnostics = run.report.diagnostics, .facts = run.report.facts},
                .tests = run.tests};
  for (lab::Output& output : kept.outputs) output.data = output.expected = std::nullopt;
  return kept;
}

std::string describe_params(const lab::Params& params) {
  std::string text;
  for (const auto& [name, value] : params) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, lab::to_string(value));
  }
  return text;
}

std::optional<Change> change_in_time(const lab::Run& baseline, const lab::Run& run) {
  if (!baseline.measurement || !run.measurement) return std::nullopt;
  const lab::Timing& before = baseline.measurement->time;
  const lab::Timing& now = run.measurement->time;
  if (before.median <= Seconds(0)) return std::nullopt;
  // Two runs differ by more than their intervals suggest, so the wider quartiles decide.
  const bool apart =
      now.quartiles.low > before.quartiles.high || now.quartiles.high < before.quartiles.low;
  return Change{now.median / before.median, apart};
}

std::optional<Change> change_in_energy(const lab::Run& baseline, const lab::Run& run) {
  if (!baseline.measurement || !run.measurement) return std::nullopt;
  const std::optional<lab::Energy>& before = baseline.measurement->energy;
  const std::optional<lab::Energy>& now = run.measurement->energy;
  if (!before || !now) return std::nullopt;
  return Change{
      now->per_launch / before->per_launch,
      std::abs((now->per_launch - before->per_launch).value) > (now->error + before->error).value};
}

QString to_text(Change change) {
  const std::string size = change.ratio >= 3 ? fmt::format("×{:.1f}", change.ratio)
                                             : (change.ratio < 1 ? "−" : "+") +
                                                   lab::format_percent(std::abs(change.ratio - 1));
  return to_qt((change.clear ? "" : "≈ ") + size);
}

}  // namespace wattlab::ui
