#include "core/lab/study/study_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/lab/study/study_fields.h"
#include "core/record/run_json.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json ratio_json(const std::optional<Ratio>& ratio) { return ratio ? public_json(*ratio) : Json(); }

Json kernel_json(const ComparedKernel& side, bool measured) {
  Json out;
  out["name"] = side.name;
  out["status"] = status_name(side.run.status);
  out["verdict"] = assess(side.run).verdict;
  out["remark"] = text_or_null(assess(side.run).complaint);
  out["variant"] = text_or_null(side.run.variant);
  out["source"] = side.run.source;
  out["device"] = side.run.device;
  out["device_name"] = side.run.device_name;
  out["params"] = public_json(side.run.params);
  out["checked"] = side.run.was_checked();
  out["sanitized"] = side.run.sanitized == Sanitized::yes;
  out["emulated"] = side.run.report.emulated;
  out["untuned"] = side.run.report.untuned;
  out["inputs_restored"] = side.run.measurement && side.run.measurement->conditions.restore_inputs;
  out["notes"] = notes_on(assess(side.run));
  out["time_ms"] = measured ? Json(to_milliseconds(side.time)) : Json();
  out["energy_mj"] = measured && side.energy ? Json(side.energy->value * 1e3) : Json();
  return out;
}

Json kernels_json(const KernelComparison& comparison) {
  const std::vector<Run> runs = comparison.median_runs();
  const std::vector<ComparedRow> rows = side_by_side(comparison);
  Json all = Json::array();
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const ComparedKernel& kernel = comparison.kernels[i];
    Json out = kernel_json(kernel, figures_of(runs[i]) != nullptr);
    out["not_compared"] = text_or_null(comparison.why_not_compared(i));
    out["time_ratio"] = ratio_json(kernel.time_ratio);
    out["energy_ratio"] = ratio_json(kernel.energy_ratio);
    add_figures(runs[i], out);
    Json ratios;
    for (const FigureInfo& figure : run_figures()) ratios[std::string(figure.key)] = nullptr;
    for (const auto& [figure, cells] : rows)
      ratios[std::string(figure->key)] = or_null(cells[i].ratio);
    out["against_baseline"] = std::move(ratios);
    all.push_back(std::move(out));
  }
  return all;
}

/// B over A, whichever is the baseline.
void add_a_and_b(KernelComparison pair, Json& out) {
  pair.set_baseline(0);
  out["a"] = kernel_json(pair.kernels[0], pair.rounds > 0 && pair.all_right());
  out["b"] = kernel_json(pair.kernels[1], pair.rounds > 0 && pair.all_right());
  out["not_compared"] = text_or_null(pair.why_not_compared(1));
  out["time_ratio"] = ratio_json(pair.kernels[1].time_ratio);
  out["energy_ratio"] = ratio_json(pair.kernels[1].energy_ratio);
}

Json device_usage_json(const DeviceUsage& usage) {
  const std::optional<EnergyUse>& use = usage.use;
  Json out;
  out["id"] = usage.device.id;
  out["name"] = usage.device.name;
  out["energy_j"] = use ? Json(use->energy.value) : Json();
  out["error_j"] = use ? Json(use->error.value) : Json();
  out["mean_power_w"] = use ? Json(use->mean_power.value) : Json();
  out["peak_power_w"] = use ? Json(use->peak_power.value) : Json();
  if (use) {
    out["method"] = method_name(use->method);
    out["sensor"] = usage.device.source;
    out["sensor_updates"] = use->updates;
    out["covers"] = to_string(usage.device.coverage);
  } else {
    out["energy_absent"]["reason"] = usage.no_energy.reason;
    out["energy_absent"]["remedy"] = text_or_null(usage.no_energy.remedy);
  }
  return out;
}

Json phase_energy_json(const PhaseEnergy& device) {
  const std::optional<BoundedEnergy>& energy = device.energy;
  Json out;
  out["id"] = device.device;
  out["energy_j"] = energy ? Json(energy->estimate.value) : Json();
  out["error_j"] = energy ? Json(energy->error().value) : Json();
  out["low_j"] = energy ? Json(energy->low.value) : Json();
  out["high_j"] = energy ? Json(energy->high.value) : Json();
  if (!energy) out["energy_absent"]["reason"] = device.why_absent;
  return out;
}

Json phase_json(const Phase& phase, const Usage& usage) {
  Json out;
  out["name"] = phase.name;
  out["count"] = phase.count;
  out["time_s"] = phase.time.count();
  out["wall_s"] = phase.wall_time.count();
  Json& devices = out["devices"] = Json::array();
  for (const PhaseEnergy& device : phase.devices) devices.push_back(phase_energy_json(device));
  for (const auto& [device, use, no_energy] : usage.devices) {
    if (std::ranges::count(phase.devices, device.id, &PhaseEnergy::device) > 0) continue;
    devices.push_back(phase_energy_json({device.id, std::nullopt, no_energy.reason}));
  }
  return out;
}

}  // namespace

void add_figures(const Run& run, Json& out) {
  Json values;
  Json reasons = Json::object();
  for (const FigureInfo& figure : run_figures()) {
    const std::string key(figure.key);
    values[key] = or_null(figure.value_of(run));
    if (values[key].is_null()) reasons[key] = why_absent(figure, run);
  }
  out["figures"] = std::move(values);
  out["figures_absent"] = std::move(reasons);
}

Json public_json(const Run& run, std::span<const SweepAxis> axes) {
  const PointSummary point = summarize(run, axes);
  Json out;
  out["params"] = public_json(point.params);
  out["status"] = status_name(point.status);
  out["checked"] = point.checked;
  out["time_ms"] = nullptr;
  out["energy_mj"] = nullptr;
  out["remark"] = text_or_null(point.remark);
  out["sanitized"] = run.sanitized == Sanitized::yes;
  out["emulated"] = run.report.emulated;
  out["untuned"] = run.report.untuned;
  add_figures(run, out);
  if (!point.figures) return out;
  const PointFigures& figures = *point.figures;
  const double median = to_milliseconds(figures.time);
  out["time_ms"]["median"] = median;
  out["time_ms"]["error"] = figures.time_error ? Json(*figures.time_error * median) : Json();
  out["time_ms"]["samples"] = figures.samples;
  out["time_ms"]["inputs_restored"] = run.measurement->conditions.restore_inputs;
  if (figures.energy) {
    out["energy_mj"]["per_launch"] = figures.energy->value * 1e3;
    out["energy_mj"]["error"] = figures.energy_error.value * 1e3;
  }
  return out;
}

Json public_json(const Sweep& sweep) {
  const Ranking ranking = rank(sweep.points);
  const auto failed = std::ranges::find_if(
      sweep.points, [](const Run& point) { return point.status != RunStatus::ok; });
  Json out;
  out["status"] = failed == sweep.points.end() ? "ok" : status_name(failed->status);
  out["complete"] = sweep.is_complete();
  out["device"] = sweep.device.id;
  out["device_name"] = sweep.device.name;
  out["planned"] = sweep.planned;
  out["excluded"] = sweep.excluded;
  out["resumed"] = sweep.resumed;
  out["points"] = Json::array();
  for (const Run& point : sweep.points) out["points"].push_back(public_json(point, sweep.axes));
  out["fastest"] = or_null(ranking.time.best());
  out["thriftiest"] = or_null(ranking.energy.best());
  out["pareto_front"] = ranking.front;
  out["spans_sizes"] = ranking.time.spans_sizes;
  out["best_of_each_size"] = ranking.best_of_each_size;
  out["notes"] = notes_on(sweep);
  if (!sweep.no_energy.empty()) out["energy_absent"]["reason"] = sweep.no_energy;
  return out;
}

Json public_json(const KernelComparison& comparison) {
  const auto failed = std::ranges::find_if_not(comparison.kernels, &ComparedKernel::is_right);
  Json out;
  out["status"] = failed == comparison.kernels.end() ? "ok" : status_name(failed->run.status);
  if (comparison.kernels.size() == 2) add_a_and_b(comparison, out);
  out["rounds"] = comparison.rounds;
  out["confidence"] = 0.99;
  out["baseline"] = comparison.baseline;
  out["kernels"] = kernels_json(comparison);
  if (!comparison.no_energy.empty()) out["energy_absent"]["reason"] = comparison.no_energy;
  out["caveats"] = public_json(comparison.caveats);
  return out;
}

Json public_json(const Roofline& roofs) {
  Json out;
  out["device"] = roofs.device;
  out["device_name"] = roofs.device_name;
  out["bytes_per_s"] = roofs.bytes_per_second;
  out["operations_per_s"] = roofs.operations_per_second;
  out["arithmetic"] = roofs.arithmetic;
  out["ridge_operations_per_byte"] = roofs.ridge();
  out["measured_on"] = roofs.measured_on;
  out["warning"] = text_or_null(roofs.warning);
  return out;
}

Json public_json(const Usage& usage) {
  Json out;
  out["wall_s"] = usage.wall_time.count();
  out["devices"] = Json::array();
  for (const DeviceUsage& device : usage.devices)
    out["devices"].push_back(device_usage_json(device));
  out["caveats"] = public_json(usage.caveats);
  out["phases"] = Json::array();
  for (const Phase& phase : usage.phases.totals) out["phases"].push_back(phase_json(phase, usage));
  out["dropped_marks"] = usage.phases.dropped;
  return out;
}

Json parse_flat_json(std::string_view text) {
  constexpr int deepest = 8;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= deepest; };
  Json json = Json::parse(text, is_shallow, false);
  return json.is_discarded() ? Json() : std::move(json);
}

}  // namespace wattlab::lab
