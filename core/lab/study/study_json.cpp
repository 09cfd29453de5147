#include "core/lab/study/study_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/lab/measure/describe.h"
#include "core/lab/run_json.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::pair<RunStatus, std::string_view>, 5> status_names{{
    {RunStatus::ok, "ok"},
    {RunStatus::mismatch, "mismatch"},
    {RunStatus::error, "error"},
    {RunStatus::fault, "fault"},
    {RunStatus::timeout, "timeout"},
}};

std::string_view name_of(RunStatus status) {
  const auto* found =
      std::ranges::find_if(status_names, [&](auto& row) { return row.first == status; });
  return found == status_names.end() ? "error" : found->second;
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::string text_in(const Json& json) { return json.is_null() ? "" : json.get<std::string>(); }

Json ratio_json(const std::optional<Ratio>& ratio) {
  constexpr std::array findings{"no_clear_difference", "b_is_lower", "b_is_higher"};
  Json out;
  if (!ratio) return out;
  out["value"] = ratio->value;
  out["low"] = ratio->low;
  out["high"] = ratio->high;
  out["finding"] = findings.at(static_cast<std::size_t>(judge(*ratio)));
  return out;
}

Json contestant_json(const Contestant& side, bool measured) {
  Json out;
  out["status"] = name_of(side.run.status);
  out["source"] = side.run.source;
  out["device"] = side.run.device;
  out["device_name"] = side.run.device_name;
  out["params"] = public_json(side.run.params);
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

/// In any order. They are compared as text, in which a NaN equals itself.
bool has_params(const Json& stored, const Params& params) {
  const Json wanted = public_json(params);
  return stored.size() == params.size() && std::ranges::all_of(params, [&](const auto& param) {
           return dump_json(stored.at(param.first)) == dump_json(wanted.at(param.first));
         });
}

PointFigures read_figures(const Json& time, const Json& energy) {
  const double median = time.at("median");
  PointFigures figures{.time = Seconds(median / 1e3), .samples = time.at("samples")};
  if (!time.at("error").is_null()) figures.time_error = time["error"].get<double>() / median;
  if (!energy.is_null()) {
    figures.energy = Joules(energy.at("per_launch").get<double>() / 1e3);
    figures.energy_error = Joules(energy.at("error").get<double>() / 1e3);
  }
  return figures;
}

}  // namespace

Json public_json(const SweepPoint& point) {
  Json out;
  out["params"] = public_json(point.params);
  out["status"] = name_of(point.status);
  out["checked"] = point.checked;
  out["time_ms"] = nullptr;
  out["energy_mj"] = nullptr;
  out["remark"] = text_or_null(point.remark);
  if (!point.figures) return out;
  const PointFigures& figures = *point.figures;
  const double median = to_milliseconds(figures.time);
  out["time_ms"]["median"] = median;
  out["time_ms"]["error"] = figures.time_error ? Json(*figures.time_error * median) : Json();
  out["time_ms"]["samples"] = figures.samples;
  if (figures.energy) {
    out["energy_mj"]["per_launch"] = figures.energy->value * 1e3;
    out["energy_mj"]["error"] = figures.energy_error.value * 1e3;
  }
  return out;
}

Json public_json(const Sweep& sweep) {
  const Ranking ranking = rank(sweep.points);
  const auto failed =
      std::ranges::find_if(sweep.points, [](auto& point) { return !point.figures; });
  Json out;
  out["status"] = failed == sweep.points.end() ? "ok" : name_of(failed->status);
  out["complete"] = sweep.is_complete();
  out["device"] = sweep.device.id;
  out["device_name"] = sweep.device.name;
  out["planned"] = sweep.planned;
  out["excluded"] = sweep.excluded;
  out["resumed"] = sweep.resumed;
  out["points"] = Json::array();
  for (const SweepPoint& point : sweep.points) out["points"].push_back(public_json(point));
  out["fastest"] = or_null(ranking.fastest);
  out["thriftiest"] = or_null(ranking.thriftiest);
  out["pareto_front"] = ranking.front;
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
  return out;
}

Json parse_flat_json(std::string_view text) {
  constexpr int deepest = 4;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth <= deepest; };
  Json json = Json::parse(text, is_shallow, false);
  return json.is_discarded() ? Json() : std::move(json);
}

std::optional<SweepPoint> read_point(const Json& json, const Params& params) {
  try {
    const auto* status = std::ranges::find_if(
        status_names, [&](auto& row) { return row.second == text_in(json.at("status")); });
    if (status == status_names.end() || !has_params(json.at("params"), params)) {
      return std::nullopt;
    }
    SweepPoint point{params, status->first, json.at("checked"), text_in(json.at("remark"))};
    if (point.status == RunStatus::ok)
      point.figures = read_figures(json.at("time_ms"), json.at("energy_mj"));
    return point;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Roofs> read_roofs(const Json& json) {
  try {
    Roofs roofs{text_in(json.at("device")),     text_in(json.at("device_name")),
                json.at("bytes_per_s"),         json.at("operations_per_s"),
                text_in(json.at("arithmetic")), text_in(json.at("measured_on")),
                text_in(json.at("warning"))};
    if (roofs.bytes_per_second > 0 && roofs.operations_per_second > 0) return roofs;
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace wattlab::lab
