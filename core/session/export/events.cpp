#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/lab/study/study_json.h"
#include "core/record/run_json.h"
#include "core/session/export/csv_text.h"
#include "core/session/export/writers.h"

namespace wattlab::session::exporting {
namespace {

using Json = nlohmann::ordered_json;

Json record(const char* kind, TimeRange time, const std::string& name, const Json& fields) {
  Json out;
  out["kind"] = kind;
  out["time"] = rounded_seconds(time.begin);
  out["end"] = rounded_seconds(time.end);
  out["name"] = name;
  out.update(fields);
  return out;
}

Json source_text(const lab::Job& job) { return job.text ? Json(*job.text) : Json(); }

struct RunColumn {
  std::string_view heading;
  /// Where a row has it, as a JSON pointer.
  const char* place;
};

constexpr auto run_columns = std::to_array<RunColumn>({
    {"kind", "/kind"},
    {"number", "/number"},
    {"name", "/name"},
    {"time", "/time"},
    {"end", "/end"},
    {"device", "/device"},
    {"device_name", "/device_name"},
    {"source", "/source"},
    {"status", "/status"},
    {"compile_ms", "/compile_ms"},
    {"time_ms", "/time_ms/median"},
    {"time_low_ms", "/time_ms/interval/0"},
    {"time_high_ms", "/time_ms/interval/1"},
    {"time_error_ms", "/time_ms/error"},
    {"samples", "/time_ms/samples"},
    {"energy_mj", "/energy_mj/per_launch"},
    {"energy_error_mj", "/energy_mj/error"},
    {"mean_power_w", "/energy_mj/mean_power_w"},
    {"operations_per_s", "/rates/operations_per_s"},
    {"bytes_per_s", "/rates/bytes_per_s"},
    {"remark", "/remark"},
});

Json fields_of(const Json& event, std::initializer_list<const char*> keys) {
  Json out;
  for (const char* key : keys) out[key] = event.value(key, Json());
  return out;
}

Json times_a_thousand(const Json& value) {
  return value.is_number() ? Json(value.get<double>() * 1e3) : Json();
}

Json run_row(Json run) {
  if (const Json interval = run["time_ms"].is_null() ? Json() : run["time_ms"]["interval"];
      interval.is_array()) {
    run["time_ms"]["error"] = (interval[1].get<double>() - interval[0].get<double>()) / 2;
  }
  std::vector<std::string> remarks;
  for (const Json& caveat : run["caveats"]) remarks.push_back(caveat["message"]);
  for (const Json& diagnostic : run["diagnostics"]) {
    if (diagnostic["severity"] == "error") remarks.push_back(diagnostic["message"]);
  }
  run["remark"] = fmt::format("{}", fmt::join(remarks, "; "));
  return run;
}

void add_points(const Json& sweep, std::vector<Json>& rows) {
  for (const Json& point : sweep["points"]) {
    Json row = fields_of(sweep, {"name", "time", "end", "device", "device_name", "source"});
    row["kind"] = "sweep_point";
    row.update(point);
    rows.push_back(std::move(row));
  }
}

void add_kernels(const Json& comparison, std::vector<Json>& rows) {
  const Json& kernels = comparison["kernels"];
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Json& kernel = kernels[i];
    Json row = fields_of(comparison, {"time", "end"});
    row["kind"] = kernels.size() == 2 ? fmt::format("comparison_{}", "ab"[i]) : "comparison";
    row.update(fields_of(kernel, {"name", "device", "device_name", "source", "status", "remark",
                                  "params", "emulated", "figures"}));
    row["time_ms"]["median"] = kernel["time_ms"];
    row["energy_mj"]["per_launch"] = kernel["energy_mj"];
    rows.push_back(std::move(row));
  }
}

/// A row for each device that has a sensor, or one without a device.
void add_program(const Json& program, std::vector<Json>& rows) {
  Json row = fields_of(program, {"kind", "name", "time", "end", "status"});
  row["time_ms"]["median"] = times_a_thousand(program["wall_s"]);
  if (program["devices"].empty()) rows.push_back(row);
  for (const Json& device : program["devices"]) {
    row["device"] = device["id"];
    row["device_name"] = device["name"];
    row["energy_mj"]["per_launch"] = times_a_thousand(device["energy_j"]);
    row["energy_mj"]["error"] = times_a_thousand(device["error_j"]);
    row["energy_mj"]["mean_power_w"] = device["mean_power_w"];
    rows.push_back(row);
  }
}

/// The same for each of its phases. `samples` is the count, and the figures are sums.
void add_phases(const Json& program, std::vector<Json>& rows) {
  for (const Json& phase : program["phases"]) {
    Json row = fields_of(program, {"time", "end"});
    row["kind"] = "phase";
    row["name"] = phase["name"];
    row["time_ms"] = {{"median", times_a_thousand(phase["time_s"])}, {"samples", phase["count"]}};
    if (phase["devices"].empty()) rows.push_back(row);
    for (const Json& device : phase["devices"]) {
      row["device"] = device["id"];
      row["energy_mj"]["per_launch"] = times_a_thousand(device["energy_j"]);
      row["energy_mj"]["error"] = times_a_thousand(device["error_j"]);
      rows.push_back(row);
    }
  }
}

std::vector<Json> run_rows(const Session& session) {
  std::vector<Json> rows;
  for (const Json& event : event_records(session)) {
    const std::string kind = event["kind"];
    if (kind == "run") rows.push_back(run_row(event));
    if (kind == "sweep") add_points(event, rows);
    if (kind == "comparison") add_kernels(event, rows);
    if (kind == "program") add_program(event, rows);
    if (kind == "program") add_phases(event, rows);
  }
  return rows;
}

std::string csv_cell(const Json& value) {
  if (value.is_string()) return csv_cell_of_text(value.get<std::string>());
  const std::string text = value.dump();
  return text == "null" ? "" : text;
}

}  // namespace

std::vector<Json> event_records(const Session& session) {
  std::vector<Json> records;
  for (const StoredRun& run : session.runs) {
    Json& out = records.emplace_back(record("run", run.time, run.name, public_json(run.run)));
    out["number"] = run.number;
    add_figures(run.run, out);
    out["source_text"] = source_text(run.job);
  }
  for (const StoredSweep& sweep : session.sweeps) {
    Json& out =
        records.emplace_back(record("sweep", sweep.time, sweep.name, public_json(sweep.sweep)));
    out["source"] = sweep.job.experiment.source;
    out["source_text"] = source_text(sweep.job);
  }
  for (const auto& [time, jobs, comparison] : session.comparisons) {
    records.push_back(record("comparison", time, comparison.title(), public_json(comparison)));
  }
  for (const auto& [command, time, exit, usage, only_phases] : session.programs) {
    Json& out = records.emplace_back(
        record("program", time, fmt::format("{}", fmt::join(command, " ")), public_json(usage)));
    out["status"] = only_phases ? Json() : Json(exit.succeeded() ? "ok" : "error");
    out["command"] = command;
    out["exit_code"] = exit.signal == 0 && !only_phases ? Json(exit.code) : Json();
    out["signal"] = exit.signal == 0 ? Json() : Json(exit.signal);
  }
  for (const lab::Roofline& roofs : session.roofs) {
    Json& out = records.emplace_back();
    out["kind"] = "roofline";
    out.update(public_json(roofs));
  }
  for (const Note& note : session.notes) {
    Json& out = records.emplace_back();
    out["kind"] = "note";
    out["time"] = rounded_seconds(note.time);
    out["text"] = note.text;
  }
  return records;
}

ResultTable result_table(const Session& session) {
  std::vector<Json> rows = run_rows(session);
  std::set<std::string> params;
  for (Json& row : rows) {
    if (row["params"].is_null()) row["params"] = Json::object();
    for (const auto& param : row["params"].items()) params.insert(param.key());
  }
  std::vector<std::string> cells;
  std::vector<Json::json_pointer> places;
  for (const RunColumn& column : run_columns) {
    cells.emplace_back(column.heading);
    places.emplace_back(column.place);
  }
  for (const std::string& name : params) {
    cells.push_back("param_" + name);
    places.push_back(Json::json_pointer("/params") / name);
  }
  // These come last, so that the columns before them keep their places.
  cells.emplace_back("emulated");
  places.emplace_back("/emulated");
  for (const lab::FigureInfo& figure : lab::run_figures()) {
    if (std::ranges::count(run_columns, figure.key, &RunColumn::heading) > 0) continue;
    cells.emplace_back(figure.key);
    places.push_back(Json::json_pointer("/figures") / std::string(figure.key));
  }
  ResultTable table;
  table.emplace_back(cells);
  for (const Json& row : rows) {
    Json& line = table.emplace_back(Json::array());
    for (const auto& place : places) line.push_back(row.contains(place) ? row[place] : Json());
  }
  return table;
}

std::string runs_csv(const Session& session) {
  std::string out;
  for (const Json& row : result_table(session)) {
    std::vector<std::string> cells;
    std::ranges::transform(row, std::back_inserter(cells), csv_cell);
    out += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return out;
}

}  // namespace wattlab::session::exporting
