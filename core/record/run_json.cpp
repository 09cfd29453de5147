#include "core/record/run_json.h"

#include <nlohmann/json.hpp>

#include "core/record/debug_text.h"
#include "core/record/describe.h"
#include "core/record/findings.h"
#include "core/record/layer_text.h"
#include "core/record/verdict.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

template <typename T, typename Convert>
Json list(const std::vector<T>& items, Convert convert) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(convert(item));
  return array;
}

template <typename... Ts>
Json held(const std::variant<Ts...>& value) {
  return std::visit([](const auto& v) { return Json(v); }, value);
}

Json count_or_null(int count) { return count > 0 ? Json(count) : Json(); }
Json milliseconds(std::optional<Seconds> time) {
  return time ? Json(to_milliseconds(*time)) : Json();
}

Json diagnostic_json(const Diagnostic& diagnostic) {
  Json out;
  out["file"] = text_or_null(diagnostic.location.file);
  out["line"] = count_or_null(diagnostic.location.position.line);
  out["column"] = count_or_null(diagnostic.location.position.column);
  out["severity"] = to_string(diagnostic.severity);
  out["message"] = diagnostic.message;
  return out;
}

Json parameter_json(const Parameter& parameter) {
  constexpr std::array passing_names{"scalar", "bytes", "buffer", "tensor", "scalar_or_buffer"};
  Json out;
  out["name"] = text_or_null(parameter.name);
  out["passing"] = passing_names.at(static_cast<std::size_t>(parameter.passing));
  out["type"] = parameter.type ? Json(to_string(*parameter.type)) : Json();
  out["shape"] =
      parameter.shape
          ? list(*parameter.shape,
                 [](std::int64_t size) { return size == dynamic_size ? Json() : Json(size); })
          : Json();
  return out;
}

Json entry_json(const Signature& entry) {
  Json out;
  out["name"] = entry.name;
  out["inputs"] = list(entry.parameters, parameter_json);
  out["outputs"] = list(entry.results, parameter_json);
  return out;
}

Json output_json(const Output& output) {
  Json out;
  out["name"] = output.name;
  out["type"] = to_string(output.type);
  out["shape"] = output.shape;
  out["matches"] = nullptr;
  if (const auto& comparison = output.comparison) {
    out["matches"] = !output.is_wrong();
    out["mismatches"] = comparison->mismatches;
    out["largest_error"] = comparison->largest_error;
    out["rtol"] = output.tolerance.relative;
    out["atol"] = output.tolerance.absolute;
    if (!output.reference.empty()) out["reference"] = output.reference;
    if (const auto& worst = comparison->worst) {
      out["worst"]["index"] = coordinates(output.shape, worst->index);
      out["worst"]["got"] = held(worst->got);
      out["worst"]["want"] = held(worst->want);
    }
  }
  if (!output.labels.empty()) out["labels"] = output.labels;
  out["written"] = output.written;
  if (output.unwritten) {
    out["matches"] = false;
    out["unwritten"]["count"] = output.unwritten->count;
    out["unwritten"]["first"] = coordinates(output.shape, output.unwritten->first);
  }
  if (output.error_against_cpu) {
    out["largest_error_against_cpu"] = *output.error_against_cpu;
    out["far_from_cpu"] = output.far_from_cpu;
  }
  if (output.far_from_cpu) out["matches"] = false;
  return out;
}

Json facts_json(const std::vector<Fact>& facts) {
  Json out = Json::object();
  for (const Fact& fact : facts) out[fact.key] = fact.value;
  return out;
}

Json launch_json(const LaunchRecord& launch) {
  const std::optional<Measurement>& measured = launch.measurement;
  Json out;
  out["entry"] = launch.entry;
  out["time_ms"] = to_milliseconds(measured ? measured->time.median : launch.first_time);
  out["energy_mj"] =
      measured && measured->energy ? Json(measured->energy->per_launch.value * 1e3) : Json();
  out["measurement"] = nullptr;
  if (measured) add_json_fields(measured, out["measurement"]);
  out["facts"] = facts_json(launch.facts);
  return out;
}

Json test_json(const TestOutcome& test) {
  Json out;
  out["name"] = test.name;
  out["passed"] = test.passed;
  out["diagnostics"] = list(test.diagnostics, diagnostic_json);
  return out;
}

Json profile_json(const LineProfile& line) {
  Json out;
  if (!line.file.empty()) out["file"] = line.file;
  out["line"] = line.line;
  out["executions"] = line.executions;
  out["active_lanes"] = line.active_lanes;
  out["divergent_branches"] = line.divergent_branches;
  out["sectors_needed"] = line.sectors_needed;
  out["sectors_touched"] = line.sectors_touched;
  out["bank_conflicts"] = line.bank_conflicts;
  out["upper_bound"] = line.is_upper_bound;
  return out;
}

Json listing_json(const Listing& listing) {
  Json out;
  out["title"] = listing.title;
  out["pass_ms"] = milliseconds(listing.pass_time);
  out["text"] = listing.text;
  return out;
}

}  // namespace

std::string_view status_name(RunStatus status) {
  constexpr std::array names{"ok", "mismatch", "error", "fault", "timeout", "error", "error"};
  return names.at(static_cast<std::size_t>(status));
}

Json public_json(const Ratio& ratio) {
  constexpr std::array findings{"no_clear_difference", "b_is_lower", "b_is_higher"};
  return {{"value", ratio.value},
          {"low", ratio.low},
          {"high", ratio.high},
          {"finding", findings.at(static_cast<std::size_t>(judge(ratio)))}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json public_json(const Params& params) {
  Json out = Json::object();
  for (const auto& [name, value] : params) out[name] = held(value);
  return out;
}

Json public_json(const Run& run) {
  const Report& report = run.report;
  Json out;
  out["status"] = status_name(run.status);
  out["device"] = text_or_null(run.device);
  out["device_name"] = text_or_null(run.device_name);
  out["source"] = text_or_null(run.source);
  out["entry"] = text_or_null(run.entry);
  if (!run.variant.empty()) out["variant"] = run.variant;
  out["params"] = public_json(run.params);
  out["compile_ms"] = milliseconds(run.compile_time);
  out["first_launch_ms"] = milliseconds(run.first_launch_time);
  out["sanitized"] = run.sanitized == Sanitized::yes;
  add_json_fields(run.measurement, out);
  out["emulated"] = report.emulated;
  out["untuned"] = report.untuned;
  out["notes"] = notes_on(assess(run));
  out["outputs"] = list(run.outputs, output_json);
  out["entries"] = list(run.entries, entry_json);
  out["facts"] = facts_json(report.facts);
  if (!run.launches.empty()) out["launches"] = list(run.launches, launch_json);
  out["printed"] = run.printed;
  if (!run.tests.empty()) out["tests"] = list(run.tests, test_json);
  if (!run.ptx.empty()) out["ptx"] = run.ptx;
  const ProfileLevels profile(report.profile, run.source);
  if (!profile.source.empty()) out["profile"] = list(profile.source, profile_json);
  if (!profile.ptx.empty()) out["ptx_profile"] = list(profile.ptx, profile_json);
  if (report.layers) add_json_fields(*report.layers, out);
  if (!report.listings.empty()) out["listings"] = list(report.listings, listing_json);
  if (report.stopped) out["stopped"] = public_json(*report.stopped);
  out["diagnostics"] = list(report.diagnostics, diagnostic_json);
  return out;
}

std::string dump_json(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wattlab::lab
