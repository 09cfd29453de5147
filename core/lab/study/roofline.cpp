#include "core/lab/study/roofline.h"

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/backend/devices.h"
#include "core/base/calendar.h"
#include "core/base/host.h"
#include "core/experiment/experiment.h"
#include "core/lab/study/study_fields.h"
#include "core/lab/study/study_json.h"
#include "core/lab/study/sweep.h"
#include "core/record/describe.h"
#include "core/record/run_json.h"

namespace wattlab::lab {
namespace {

/// Raise it when a built-in kernel or the cached fields change.
constexpr int roofs_version = 1;

Result<fs::path> roofs_file(const ComputeDevice& device, int threads) {
  const int cores = device.id == cpu_device && threads == 0 ? core_count() : threads;
  return cache_file("roofline",
                    fmt::format("{} {} {} {} {}", roofs_version, device.id, device.name,
                                device.uuid, device.id == cpu_device ? cores : 0),
                    ".json");
}

/// The best rate of `work` over the variants of one built-in experiment.
Result<double> best_rate(std::string_view name, std::string_view work, int threads,
                         const RunJob& run_job, Roofline& roofs) {
  const std::string_view kind = device_kind(roofs.device)->name;
  Job job{.experiment = TRY(load_experiment(resource_folder() / "roofline" /
                                            fmt::format("{}_{}.toml", kind, name))),
          .device = roofs.device,
          .options = {.threads = threads},
          .measure = MeasureOptions{.budget = Seconds(0.4), .energy_window = std::nullopt},
          .sanitize_if_small = false};
  double best = 0;
  for (const Params& variant : TRY(plan_sweep(job.experiment))) {
    for (const auto& [param, value] : variant) job.experiment.params[param] = value;
    const Run run = run_job(job);
    if (figures_of(run) == nullptr) return Failed(failure_of(run));
    // A roof is what the device can do at best; a disturbance only ever adds time.
    best = std::max(best,
                    run.fact(work).value_or(0) /
                        run.measurement->time.min.value_or(run.measurement->time.median).count());
    for (const std::string& doubt : assess(run).doubts) roofs.warning = doubt;
  }
  return best;
}

}  // namespace

double Roofline::limit_at(double intensity) const {
  return std::min(operations_per_second, intensity * bytes_per_second);
}

std::optional<Placement> place(const Run& run) {
  const double operations = run.fact("operations").value_or(0);
  const double bytes = run.fact("bytes").value_or(0);
  if (figures_of(run) == nullptr || !(operations > 0 && bytes > 0)) return std::nullopt;
  const double rate = operations / run.measurement->time.median.count();
  if (!std::isfinite(rate) || !std::isfinite(bytes)) return std::nullopt;
  return Placement{operations / bytes, rate};
}

RoofShare roof_share(const Placement& placement, const Roofline& roofs) {
  return {placement.operations_per_second / roofs.limit_at(placement.intensity),
          placement.intensity < roofs.ridge()};
}

std::string describe_placement(const Placement& placement, const Roofline& roofs) {
  const RoofShare reached = roof_share(placement, roofs);
  std::string text = fmt::format("{} {}", format_percent(reached.share), reached.of_what());
  if (reached.share <= 1.05) return text;
  return text + (reached.is_memory_bound ? "; its data probably stays in a cache"
                                         : "; it probably uses narrower types or matrix units");
}

Status count_work(const Job& job, Run& run, const RunJob& run_job) {
  if (!launches_a_grid(job.experiment.language) || (run.fact("operations") && run.fact("bytes"))) {
    return {};
  }
  const Run profiled = run_job({.experiment = job.experiment,
                                .text = job.text,
                                .device = cpu_device,
                                .options = {.profile = true},
                                .measure = std::nullopt});
  if (!profiled.first_launch_time) return Failed(failure_of(profiled));
  for (const Fact& fact : profiled.report.facts) {
    if ((fact.key == "operations" || fact.key == "bytes") && !run.fact(fact.key)) {
      run.report.facts.push_back(fact);
    }
  }
  if (run.measurement) run.measurement->work = {run.fact("operations"), run.fact("bytes")};
  return {};
}

std::optional<Roofline> cached_roofs(const ComputeDevice& device, int threads) {
  constexpr std::size_t largest = 64 << 10;
  const auto text = roofs_file(device, threads).and_then([](const fs::path& path) {
    return read_file(path, largest);
  });
  try {
    Roofline roofs;
    Fields::read(parse_flat_json(text.value_or("")), roofs, Medium::file);
    return roofs;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

Result<Roofline> measure_roofs(const ComputeDevice& device, int threads, const RunJob& run_job) {
  if (std::error_code ignored; !fs::exists(resource_folder() / "roofline", ignored)) {
    return fail(
        FailureKind::unavailable,
        "the roofline's kernels are not in {}. The tarball and the Debian package have them",
        resource_folder().string());
  }
  Roofline roofs{.device = device.id,
                 .device_name = device.name,
                 .arithmetic = std::string(device_kind(device.id)->arithmetic),
                 .measured_on = calendar_text("%F", std::time(nullptr))};
  roofs.bytes_per_second = TRY(best_rate("bandwidth", "bytes", threads, run_job, roofs));
  roofs.operations_per_second = TRY(best_rate("arithmetic", "operations", threads, run_job, roofs));
  // A cache that cannot be written only means measuring again next time.
  if (const auto path = roofs_file(device, threads)) {
    std::ignore = write_file(*path, dump_json(public_json(roofs)) + '\n');
  }
  return roofs;
}

}  // namespace wattlab::lab
