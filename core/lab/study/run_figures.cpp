#include "core/lab/study/run_figures.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/record/describe.h"
#include "core/record/run_text.h"

namespace wattlab::lab {
namespace {

using Value = std::optional<double>;

/// Begins the note in which a run keeps why it has no profile.
constexpr std::string_view not_profiled = "not profiled: ";

Value time_of(const Run& run) {
  const Measurement* measured = figures_of(run);
  return measured == nullptr ? Value() : to_milliseconds(measured->time.median);
}

Value energy_of(const Run& run) {
  const Measurement* measured = figures_of(run);
  return measured != nullptr && measured->energy ? measured->energy->per_launch.value * 1e3
                                                 : Value();
}

Value billions_per_second(const Run& run, std::string_view work) {
  const double rate = run.fact(work).value_or(0) / time_of(run).value_or(0) / 1e6;
  return rate > 0 && std::isfinite(rate) ? rate : Value();
}

Value spills_of(const Run& run) {
  const Value stores = run.fact("spill_store_bytes");
  return stores ? *stores + run.fact("spill_load_bytes").value_or(0) : stores;
}

constexpr auto figures = std::to_array<FigureInfo>({
    {"time_ms", "time", "ms", FigureKind::time, Better::lower, time_of},
    {"gflop_per_s", "GFLOP/s", "GFLOP/s", FigureKind::rate, Better::higher,
     [](const Run& run) { return billions_per_second(run, "operations"); }},
    {"gb_per_s", "GB/s", "GB/s", FigureKind::rate, Better::higher,
     [](const Run& run) { return billions_per_second(run, "bytes"); }},
    {"energy_mj", "energy", "mJ", FigureKind::energy, Better::lower, energy_of},
    {"registers", "registers", "", FigureKind::resource, Better::lower,
     [](const Run& run) { return run.fact("registers"); }},
    {"spill_bytes", "spills", "B", FigureKind::resource, Better::lower, spills_of},
    {"occupancy_pct", "occupancy", "%", FigureKind::resource, Better::higher,
     [](const Run& run) { return run.fact("occupancy_pct"); }},
    {"sectors_touched", "sectors", "", FigureKind::profile, Better::lower,
     [](const Run& run) { return run.fact("sectors_touched"); }},
    {"bank_conflicts", "bank conflicts", "", FigureKind::profile, Better::lower,
     [](const Run& run) { return run.fact("bank_conflicts"); }},
});

bool is_gpu_kernel(const Run& run) {
  return run.report.emulated || is_native(run.device, Form::ptx);
}

std::string note_after(std::string_view start, const Run& run, std::string_view otherwise) {
  for (const Diagnostic& said : run.report.diagnostics) {
    if (said.message.starts_with(start)) return said.message.substr(start.size());
  }
  return std::string(otherwise);
}

/// Spares a launch that is sure to give up.
bool is_plainly_too_large(const Run& run) {
  // One instruction of a warp does at most this much, on tensor cores.
  constexpr double most_operations_in_a_step = 8192;
  double bytes = 0;
  for (const Output& output : run.outputs) {
    auto size = static_cast<double>(size_of(output.type));
    for (const std::int64_t extent : output.shape) size *= static_cast<double>(extent);
    bytes += size;
  }
  return bytes > most_profiled_bytes ||
         run.fact("operations").value_or(0) > most_operations_in_a_step * most_profiled_steps;
}

Job profiling(Job job) {
  job.device = is_remote(job.device) ? with_host(host_of(job.device), cpu_device) : cpu_device;
  // Each thread counts its own steps, so with one the limit is the same on every machine.
  job.options = {.threads = 1, .step_limit = most_profiled_steps, .profile = true};
  job.experiment.timeout = std::max(job.launch_timeout(), default_launch_timeout).count();
  job.experiment.reference.reset();
  job.measure.reset();
  job.sanitize_if_small = false;
  return job;
}

}  // namespace

std::span<const FigureInfo> run_figures() { return figures; }

std::vector<const FigureInfo*> figures_among(std::span<const Run> runs) {
  std::vector<const FigureInfo*> present;
  for (const FigureInfo& figure : figures) {
    const auto has_it = [&](const Run& run) { return figure.value_of(run).has_value(); };
    if (std::ranges::any_of(runs, has_it)) present.push_back(&figure);
  }
  return present;
}

std::string figure_text(const FigureInfo& figure, const Run& run) {
  const Value value = figure.value_of(run);
  if (!value) return {};
  if (figure.kind == FigureKind::time) return with_error(run.measurement->time);
  if (figure.kind == FigureKind::energy) return energy_text(run);
  if (figure.kind != FigureKind::rate) {
    return format_fact({.value = *value, .unit = std::string(figure.unit)});
  }
  if (figure.unit == "GFLOP/s" && operation_unit(run) != "FLOP") {
    return format_si(*value * 1e9, fmt::format("{}/s", operation_unit(run)));
  }
  return *value < 99.95 ? fmt::format("{:#.3g}", *value) : fmt::format("{:.0f}", *value);
}

std::string why_absent(const FigureInfo& figure, const Run& run) {
  if (figure.value_of(run)) return {};
  if (run.status != RunStatus::ok) return "it gave no right answer";
  if (figure.kind == FigureKind::resource || figure.kind == FigureKind::profile) {
    if (!is_gpu_kernel(run)) return "only a GPU's kernel has them";
  }
  if (figure.kind == FigureKind::resource) {
    if (run.fact("registers")) return "the compiler's report lacks the figures for it";
    return note_after("no registers or occupancy from ptxas: ", run,
                      "they come from ptxas, of the CUDA toolkit, which did not run");
  }
  if (!run.measurement) return "it was not measured";
  if (figure.kind == FigureKind::energy) return run.measurement->no_energy.reason;
  if (figure.kind == FigureKind::profile)
    return note_after(not_profiled, run, "it was not profiled");
  if (run.measurement->work.bytes > 0)
    return "no arithmetic was counted; an experiment states it with `operations`";
  if (run.measurement->work.operations > 0)
    return "its bytes are unknown; an experiment states them with `bytes`";
  return "its operations and bytes are unknown; an experiment states them with `operations` and "
         "`bytes`";
}

std::vector<std::string> describe_absences(std::span<const Run> runs, std::string_view noun) {
  using Labels = std::vector<std::string_view>;
  std::map<std::pair<Labels, std::string>, std::size_t> counts;
  std::size_t timed = 0;
  for (const Run& run : runs) {
    if (figures_of(run) == nullptr) continue;
    ++timed;
    std::map<std::string, Labels> by_reason;
    for (const FigureInfo& figure : figures) {
      if (figure.kind == FigureKind::energy || figure.value_of(run)) continue;
      by_reason[why_absent(figure, run)].push_back(figure.label);
    }
    for (const auto& [reason, labels] : by_reason) ++counts[{labels, reason}];
  }
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [absence, count] : counts) {
    const auto& [labels, reason] = absence;
    lines.push_back(fmt::format("no {}{}{}{}: {}",
                                fmt::join(labels.begin(), labels.end() - 1, ", "),
                                labels.size() > 1 ? " or " : "", labels.back(),
                                count == timed ? "" : " for " + counted(count, noun), reason));
  }
  return lines;
}

bool add_profile(const Job& job, Run& run, const RunJob& run_job) {
  if (figures_of(run) == nullptr || !is_gpu_kernel(run)) return true;
  const Run profiled =
      is_plainly_too_large(run) ? Run{.status = RunStatus::timeout} : run_job(profiling(job));
  if (profiled.status == RunStatus::cancelled) return false;
  if (!profiled.first_launch_time) {
    const std::string why = profiled.status == RunStatus::timeout
                                ? "the launch is too large to profile automatically; use a smaller "
                                  "size, or `run --profile`"
                                : "profiling on the CPU failed: " + assess(profiled).complaint;
    run.report.diagnostics.push_back({{}, Severity::note, std::string(not_profiled) + why});
    return true;
  }
  for (const Fact& fact : profiled.report.facts) {
    if (!run.fact(fact.key)) run.report.facts.push_back(fact);
  }
  return true;
}

}  // namespace wattlab::lab
