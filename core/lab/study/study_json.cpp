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

Json contestant_json(const Contestant& side, bool measured) {
  Json out;
  out["status"] = status_name(side.run.status);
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
  out["energy_mj"] = side.energy ? Json(side.energy->value * 1e3) : Json();
  return out;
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

}  // namespace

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
  if (!point.figures) return out;
  const PointSummary::Figures& figures = *point.figures;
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
  const auto failed = std::ranges::find_if_not(sweep.points, figures_of);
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
  out["notes"] = notes_on(sweep);
  if (!sweep.no_energy.empty()) out["energy_absent"]["reason"] = sweep.no_energy;
  return out;
}

Json public_json(const Contest& contest) {
  Json out;
  out["status"] = contest.both_match() ? "ok" : "mismatch";
  out["a"] = contestant_json(contest.sides[0], contest.rounds > 0 && contest.both_match());
  out["b"] = contestant_json(contest.sides[1], contest.rounds > 0 && contest.both_match());
  out["rounds"] = contest.rounds;
  out["confidence"] = 0.99;
  out["not_compared"] = text_or_null(contest.why_not_compared());
  out["time_ratio"] = ratio_json(contest.time);
  out["energy_ratio"] = ratio_json(contest.energy);
  if (!contest.no_energy.empty()) out["energy_absent"]["reason"] = contest.no_energy;
  out["caveats"] = public_json(contest.caveats);
  return out;
}

Json public_json(const Roofs& roofs) {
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
  return out;
}

Json parse_flat_json(std::string_view text) {
  constexpr int deepest = 8;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= deepest; };
  Json json = Json::parse(text, is_shallow, false);
  return json.is_discarded() ? Json() : std::move(json);
}

}  // namespace wattlab::lab
