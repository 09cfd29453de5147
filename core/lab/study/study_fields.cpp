#include "core/lab/study/study_fields.h"

#include "core/backend/devices.h"
#include "core/lab/study/sweep.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

/// A summary has its caveats as one text, whose first words tell the kind of the first.
Caveat caveat_in(const std::string& remark) {
  const auto kind = remark.starts_with("other processes")     ? CaveatKind::shared_device
                    : remark.starts_with("the power reading") ? CaveatKind::sensors_disagree
                    : remark.starts_with("the kernel ran")    ? CaveatKind::idle_gaps
                                                              : CaveatKind::throttled;
  return {kind, remark};
}

}  // namespace

// These functions are found through `Fields`, so they must be in its namespace itself.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static Fields::Words choices(Fields&, telemetry::Coverage) {
  return {{"card", "module", "package", "chip", "block", "system", "rail"}};
}

static void visit(Fields& field, EnergyUse& v) {
  field.all(v, Kept{"energy_j", v.energy}, Kept{"error_j", v.error},
            Kept{"mean_power_w", v.mean_power}, Kept{"peak_power_w", v.peak_power},
            Kept{"method", v.method}, Kept{"updates", v.updates});
}

static void visit(Fields& field, DeviceUsage& v) {
  field.all(v, Kept{"device", v.device}, Kept{"use", v.use}, Kept{"no_energy", v.no_energy});
}

static void visit(Fields& field, BoundedEnergy& v) {
  field.all(v, Kept{"energy_j", v.estimate}, Kept{"low_j", v.low}, Kept{"high_j", v.high});
}

static void visit(Fields& field, PhaseEnergy& v) {
  field.all(v, Kept{"id", v.device}, Kept{"energy", v.energy}, Kept{"absent", v.why_absent});
}

static void visit(Fields& field, Phase& v) {
  field.all(v, Kept{"name", v.name}, Kept{"count", v.count}, Kept{"time_s", v.time},
            Kept{"wall_time_s", v.wall_time}, Kept{"devices", v.devices});
}

static void visit(Fields& field, PhaseSpan& v) {
  field.all(v, Kept{"phase", v.phase}, Kept{"begin_s", v.begin}, Kept{"end_s", v.end},
            Kept{"serial", v.serial});
  field.require(v.begin >= Seconds(0) && v.begin <= v.end && v.end <= longest_wire_time,
                "a phase's time is impossible");
}

static void visit(Fields& field, Phases& v) {
  field.all(v, Kept{"phases", v.totals}, Kept{"phase_spans", v.spans},
            Kept{"dropped_marks", v.dropped});
  field.require(
      std::ranges::all_of(v.spans, [&](auto& span) { return span.phase < v.totals.size(); }),
      "a span is of no phase");
  field.require(
      v.totals.size() <= max_phase_names + 1 && v.spans.size() <= max_phase_spans + max_open_phases,
      "there are too many phases");
}

// NOLINTEND(misc-use-anonymous-namespace)

void visit(Fields& field, Usage& v) {
  // Two machines have no clock in common.
  Seconds ago = v.started == Instant() ? v.wall_time : elapsed_since(v.started);
  field.all(v, Kept{"wall_time_s", v.wall_time}, Kept{"devices", v.devices},
            Kept{"caveats", v.caveats}, Merged{v.phases}, Sent{"started_ago_s", ago});
  if (field.is_reading()) v.started = after(Clock::now(), -ago);
}

void visit(Fields& field, ComputeDevice& v) {
  field.all(v, Kept{"device", v.id}, Kept{"device_name", v.name}, Kept{"device_uuid", v.uuid},
            Sent{"unavailable_reason", v.unavailable_reason});
}

void visit(Fields& field, Exit& v) {
  field.all(v, Kept{"exit_code", v.code}, Kept{"signal", v.signal});
}

void visit(Fields& field, Roofline& v) {
  field.all(v, Kept{"device", v.device}, Kept{"device_name", v.device_name},
            Kept{"bytes_per_s", v.bytes_per_second},
            Kept{"operations_per_s", v.operations_per_second}, Kept{"arithmetic", v.arithmetic},
            Kept{"measured_on", v.measured_on}, Kept{"warning", v.warning});
  field.require(v.bytes_per_second >= 1 && v.operations_per_second >= 1, "a roof has no height");
}

void visit(Fields& field, telemetry::Absence& v) {
  field.all(v, Kept{"reason", v.reason}, Kept{"remedy", v.remedy});
}

void visit(Fields& field, telemetry::DeviceInfo& v) {
  field.all(v, Kept{"id", v.id}, Kept{"vendor", v.vendor}, Kept{"name", v.name},
            Kept{"sensor", v.source}, Kept{"coverage", v.coverage}, Kept{"uuid", v.uuid},
            Kept{"pci_address", v.pci_address}, Kept{"driver_version", v.driver_version},
            Kept{"rank", v.rank}, Kept{"power_window_s", v.power_window});
}

void visit(Fields& field, std::map<telemetry::Metric, telemetry::Absence>& absences) {
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    std::optional<telemetry::Absence> absence;
    if (absences.contains(info.metric)) absence = absences.at(info.metric);
    field(std::string(info.key), absence);
    if (absence && field.is_reading()) absences[info.metric] = *absence;
  }
}

PointSummary summarize(const Run& point, std::span<const SweepAxis> axes) {
  PointSummary summary{swept_params(point, axes), point.status, point.was_checked(),
                       assess(point).remark()};
  if (const Measurement* measured = figures_of(point)) {
    const Timing& time = measured->time;
    summary.figures = {time.median, time.relative_error(), time.samples};
    if (measured->energy) {
      summary.figures->energy = measured->energy->per_launch;
      summary.figures->energy_error = measured->energy->error;
    }
  }
  return summary;
}

Run run_of(const PointSummary& summary, const Job& job) {
  const Experiment& experiment = job.experiment;
  Run run{.status = summary.status,
          .source = experiment.source,
          .device = job.device,
          .params = summary.params};
  run.params.insert(experiment.params.begin(), experiment.params.end());
  run.report.emulated = is_cpu(job.device) && launches_a_grid(experiment.language);
  // Which outputs were checked is not known.
  if (summary.checked) run.outputs.push_back({.comparison = Comparison()});
  if (!summary.figures) {
    run.report.diagnostics.push_back({{}, Severity::error, summary.remark});
    return run;
  }
  const auto& [time, error, samples, energy, energy_error] = *summary.figures;
  Measurement& measured = run.measurement.emplace();
  measured.time = {.median = time, .samples = samples};
  if (error) measured.time.interval = {time * (1 - *error), time * (1 + *error)};
  if (energy) measured.energy = Energy{*energy, energy_error};
  if (job.measure) measured.conditions = job.measure->conditions;
  if (!summary.remark.empty()) measured.caveats = {caveat_in(summary.remark)};
  return run;
}

}  // namespace wattlab::lab
