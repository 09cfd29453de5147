#include "core/record/describe.h"

#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include <algorithm>
#include "core/base/text.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<LabelledText>;

double millijoules(Joules energy) { return energy.value * 1e3; }

/// The operations and the bytes of one launch, for each `amount` of a unit.
std::vector<std::string> work_per(const Run& run, double amount, std::string_view unit) {
  const Work& work = run.measurement->work;
  std::vector<std::string> rates;
  if (amount <= 0) return rates;
  if (work.operations > 0)
    rates.push_back(
        format_si(*work.operations / amount, fmt::format("{}/{}", operation_unit(run), unit)));
  if (work.bytes > 0) rates.push_back(format_si(*work.bytes / amount, fmt::format("B/{}", unit)));
  return rates;
}

void describe_time(const Run& run, Lines& lines) {
  const Measurement& measurement = *run.measurement;
  const Timing& time = measurement.time;
  std::string text = with_error(time) + " median";
  if (time.min) text += fmt::format(", {} minimum", wattlab::to_string(*time.min));
  if (time.spread()) text += fmt::format(", {} spread", format_percent(*time.spread()));
  lines.push_back({"time", text});
  const auto [cold, restored] = measurement.conditions;
  lines.push_back({"", fmt::format("{}{}, {} cache{}", counted(time.samples, "sample"),
                                   time.batch > 1 ? fmt::format(" of {} launches", time.batch) : "",
                                   cold ? "cold" : "warm", restored ? ", inputs restored" : "")});
  if (!measurement.restore_reason.empty())
    lines.push_back({"", "since " + measurement.restore_reason});
  if (const auto rates = work_per(run, time.median.count(), "s"); !rates.empty()) {
    lines.push_back({"throughput", fmt::format("{}", fmt::join(rates, ", "))});
  }
}

void describe_energy(const Run& run, Lines& lines) {
  const Energy& energy = *run.measurement->energy;
  std::string total = with_error(energy.per_launch, energy.error) + " a launch";
  std::string power = wattlab::to_string(energy.mean_power) + " mean";
  if (const auto& above = energy.above_idle) {
    total += above->per_launch > above->error
                 ? fmt::format(", {} above idle", with_error(above->per_launch, above->error))
                 : ", not clearly above idle";
    power += fmt::format(", {} idle", wattlab::to_string(above->idle_power));
  }
  lines.push_back({"energy", total});
  lines.push_back(
      {"", fmt::format("{} by {}: {} in {}", energy.sensor, method_name(energy.method),
                       counted(energy.updates, "value"), wattlab::to_string(energy.window))});
  lines.push_back({"", "it covers " + energy.coverage});
  lines.push_back({"power", power});
  std::vector<std::string> rates = work_per(run, energy.per_launch.value, "J");
  if (rates.empty()) {
    const double launches = 1 / energy.per_launch.value;
    rates = {fmt::format("{:.{}f} launches/J", launches,
                         std::max(2 - static_cast<int>(std::floor(std::log10(launches))), 0))};
  }
  lines.push_back({"efficiency", fmt::format("{}", fmt::join(rates, ", "))});
}

Json interval_json(TimeInterval interval) {
  return Json::array({to_milliseconds(interval.low), to_milliseconds(interval.high)});
}

Json per(std::optional<double> work, double amount) {
  return work && amount > 0 ? Json(*work / amount) : Json();
}

Json time_json(const Measurement& measurement) {
  const Timing& time = measurement.time;
  Json out;
  out["median"] = to_milliseconds(time.median);
  out["min"] = time.min ? Json(to_milliseconds(*time.min)) : Json();
  out["samples"] = time.samples;
  out["max"] = time.max ? Json(to_milliseconds(*time.max)) : Json();
  out["quartiles"] = time.quartiles ? interval_json(*time.quartiles) : Json();
  out["interval"] = time.interval ? interval_json(*time.interval) : Json();
  out["launches_per_sample"] = time.batch;
  out["cache"] = measurement.conditions.cold_cache ? "cold" : "warm";
  out["inputs_restored"] = measurement.conditions.restore_inputs;
  return out;
}

Json energy_json(const Energy& energy) {
  const std::optional<AboveIdle>& above = energy.above_idle;
  Json out;
  out["per_launch"] = millijoules(energy.per_launch);
  out["error"] = millijoules(energy.error);
  out["above_idle"] = above ? Json(millijoules(above->per_launch)) : Json();
  out["above_idle_error"] = above ? Json(millijoules(above->error)) : Json();
  out["mean_power_w"] = energy.mean_power.value;
  out["idle_power_w"] = above ? Json(above->idle_power.value) : Json();
  out["method"] = method_name(energy.method);
  out["window_s"] = energy.window.count();
  out["sensor_updates"] = energy.updates;
  out["sensor"] = energy.sensor;
  out["covers"] = energy.coverage;
  return out;
}

Json rates_json(const Measurement& measurement) {
  const auto [operations, bytes] = measurement.work;
  const double seconds = measurement.time.median.count();
  const double joules = measurement.energy ? measurement.energy->per_launch.value : 0;
  Json out;
  out["operations_per_s"] = per(operations, seconds);
  out["bytes_per_s"] = per(bytes, seconds);
  out["operations_per_j"] = per(operations, joules);
  out["bytes_per_j"] = per(bytes, joules);
  return out;
}

Json caveat_json(const Caveat& caveat) {
  constexpr std::array names{"throttled", "shared_device", "sensors_disagree", "idle_gaps",
                             "inputs_change"};
  Json out;
  out["kind"] = names.at(static_cast<std::size_t>(caveat.kind));
  out["message"] = caveat.text;
  return out;
}

std::string format_change(const Ratio& ratio, std::string_view lower, std::string_view higher) {
  if (!is_clear(ratio)) return "no clear change";
  const double factor = std::max(ratio.value, 1 / ratio.value);
  const int decimals = factor < 1.01 ? 3 : factor < 2 ? 2 : factor < 20 ? 1 : 0;
  return fmt::format("{:.{}f}× {}", factor, decimals, ratio.value < 1 ? lower : higher);
}

}  // namespace

std::string format_percent(double fraction) {
  const double percent = 100 * fraction;
  return fmt::format("{:.{}f}%", percent, std::abs(percent) < 9.95 ? 1 : 0);
}

std::string with_error(const Timing& time) {
  // Rounding must not make a figure look exact.
  constexpr double least_shown = 0.001;
  const std::optional<double> error = time.relative_error();
  if (!error) return wattlab::to_string(time.median);
  return wattlab::to_string(time.median) + " ±" + format_percent(std::max(*error, least_shown));
}

std::string with_error(Joules energy, Joules error) {
  if (energy <= Joules(0)) return wattlab::to_string(energy);
  return fmt::format("{} ±{}", wattlab::to_string(energy), format_percent(error / energy));
}

std::string_view method_name(EnergyMethod method) {
  return method == EnergyMethod::counter_edges ? "counter edges" : "integrated power";
}

std::string_view operation_unit(const Run& run) {
  const bool has_floats = std::ranges::any_of(run.outputs, is_float, &Output::type);
  return has_floats || run.outputs.empty() ? "FLOP" : "op";
}

Lines describe_figures(const Run& measured) {
  const Measurement& measurement = measured.measurement.value();
  Lines lines;
  describe_time(measured, lines);
  if (measurement.energy) {
    describe_energy(measured, lines);
    return lines;
  }
  lines.push_back({"energy", "not measured: " + measurement.no_energy.reason});
  for (const std::string_view line : split(measurement.no_energy.remedy, '\n')) {
    if (!line.empty()) lines.push_back({"", std::string(line)});
  }
  return lines;
}

Lines describe_launches(const Run& run) {
  Lines lines;
  for (const auto& [entry, first_time, measured, facts] : run.launches) {
    std::string text = fmt::format(
        "{}: {}", entry, measured ? with_error(measured->time) : wattlab::to_string(first_time));
    if (measured && measured->energy)
      text += ", " + with_error(measured->energy->per_launch, measured->energy->error);
    if (measured && measured->conditions.restore_inputs) text += ", inputs restored";
    lines.push_back({fmt::format("launch {}", lines.size() + 1), std::move(text)});
  }
  return lines;
}

Lines describe(const Assessment& assessment) {
  Lines lines;
  for (const std::string& note : notes_on(assessment)) lines.push_back({"note", note});
  for (const std::string& doubt : assessment.doubts) lines.push_back({"warning", doubt});
  return lines;
}

Lines describe(const Assessment& a, const Assessment& b) {
  const std::array sides{describe(a), describe(b)};
  Lines lines;
  for (const std::size_t side : {0, 1}) {
    for (const LabelledText& line : sides[side]) {
      if (std::ranges::count(sides[1 - side], line) == 0) {
        lines.push_back({line.label, fmt::format("{}: {}", "AB"[side], line.text)});
      } else if (side == 0) {
        lines.push_back(line);
      }
    }
  }
  return lines;
}

std::string time_text(const Run& run) {
  if (!run.measurement) return "–";
  return with_error(run.measurement->time) + (run.report.emulated ? " emulated" : "");
}

std::string energy_text(const Run& run) {
  if (!run.measurement || !run.measurement->energy) return "–";
  return with_error(run.measurement->energy->per_launch, run.measurement->energy->error);
}

std::string format_time_change(const Ratio& ratio) {
  return format_change(ratio, "faster", "slower");
}

std::string format_energy_change(const Ratio& ratio) {
  return format_change(ratio, "less", "more");
}

std::string describe_change(const Ratio& ratio, std::string_view quantity) {
  if (!is_clear(ratio)) return "no clear difference";
  if (ratio.value <= 0.5 || ratio.value >= 2)
    return fmt::format("B takes {} {}", format_change(ratio, "less", "more"), quantity);
  return fmt::format("B takes {} {} {}", format_percent(std::abs(ratio.value - 1)),
                     ratio.value < 1 ? "less" : "more", quantity);
}

void add_json_fields(const std::optional<Measurement>& measurement, Json& run) {
  run["time_ms"] = nullptr;
  run["energy_mj"] = nullptr;
  if (!measurement) return;
  run["time_ms"] = time_json(*measurement);
  if (measurement->energy) {
    run["energy_mj"] = energy_json(*measurement->energy);
  } else {
    const auto& [reason, remedy] = measurement->no_energy;
    run["energy_absent"]["reason"] = reason;
    run["energy_absent"]["remedy"] = remedy.empty() ? Json() : Json(remedy);
  }
  run["rates"] = rates_json(*measurement);
  run["caveats"] = public_json(measurement->caveats);
}

Json public_json(const std::vector<Caveat>& caveats) {
  Json out = Json::array();
  for (const Caveat& caveat : caveats) out.push_back(caveat_json(caveat));
  return out;
}

}  // namespace wattlab::lab
