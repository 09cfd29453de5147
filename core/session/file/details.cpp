#include "core/session/file/details.h"

#include <algorithm>

#include "core/session/file/fields.h"

// Every quoted name here is part of the file format: add fields freely, but never change or reuse
// one. A new word in a table of words needs a new version, since older readers would misread it.
// The functions `visit` are found through `Fields`, so they must be in its namespace itself.
// NOLINTBEGIN(misc-use-anonymous-namespace)

namespace wattlab::session {
namespace {

using lab::CaveatKind;
using lab::EnergyMethod;
using lab::Language;
using lab::RunStatus;
using telemetry::Coverage;

constexpr Word<RunStatus> statuses[] = {
    {RunStatus::error, "error"},        {RunStatus::ok, "ok"},
    {RunStatus::mismatch, "mismatch"},  {RunStatus::fault, "fault"},
    {RunStatus::timeout, "timeout"},    {RunStatus::unavailable, "unavailable"},
    {RunStatus::cancelled, "cancelled"}};
constexpr Word<Severity> severities[] = {
    {Severity::note, "note"}, {Severity::warning, "warning"}, {Severity::error, "error"}};
constexpr Word<Coverage> coverages[] = {
    {Coverage::card, "card"}, {Coverage::module, "module"}, {Coverage::package, "package"},
    {Coverage::chip, "chip"}, {Coverage::block, "block"},   {Coverage::system, "system"}};
constexpr Word<EnergyMethod> methods[] = {{EnergyMethod::counter_edges, "counter_edges"},
                                          {EnergyMethod::integrated_power, "integrated_power"}};
constexpr Word<CaveatKind> caveat_kinds[] = {{CaveatKind::throttled, "throttled"},
                                             {CaveatKind::shared_device, "shared_device"},
                                             {CaveatKind::sensors_disagree, "sensors_disagree"},
                                             {CaveatKind::idle_gaps, "idle_gaps"},
                                             {CaveatKind::inputs_change, "inputs_change"}};
constexpr Word<Language> languages[] = {{Language::ptx, "ptx"},
                                        {Language::lua, "lua"},
                                        {Language::cuda_cpp, "cuda_cpp"},
                                        {Language::mil, "mil"},
                                        {Language::mlir, "mlir"}};
constexpr Word<lab::Task> tasks[] = {{lab::Task::run, "run"}, {lab::Task::test, "test"}};

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return path.empty() || error ? path : whole.string();
}

}  // namespace

static void visit(Fields& field, Diagnostic& diagnostic) {
  field("file", diagnostic.location.file);
  field("line", diagnostic.location.position.line);
  field("column", diagnostic.location.position.column);
  field("severity", diagnostic.severity, severities);
  field("message", diagnostic.message);
}

static void visit(Fields& field, telemetry::DeviceInfo& info) {
  field("id", info.id);
  field("vendor", info.vendor);
  field("name", info.name);
  field("sensor", info.source);
  field("coverage", info.coverage, coverages);
  field("uuid", info.uuid);
  field("pci_address", info.pci_address);
  field("driver_version", info.driver_version);
  field("rank", info.rank);
}

static void visit(Fields& field, telemetry::Absence& absence) {
  field("reason", absence.reason);
  field("remedy", absence.remedy);
}

static void visit(Fields& field, std::map<telemetry::Metric, telemetry::Absence>& absences) {
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    std::optional<telemetry::Absence> absence;
    if (absences.contains(info.metric)) absence = absences[info.metric];
    field(std::string(info.key), absence);
    if (absence) absences[info.metric] = *absence;
  }
}

static void visit(Fields& field, DeviceLog& log) {
  visit(field, log.info);
  field("absent", log.absences);
}

static void visit(Fields& field, lab::TimeInterval& interval) {
  field("low_s", interval.low);
  field("high_s", interval.high);
}

static void visit(Fields& field, lab::Timing& time) {
  field("median_s", time.median);
  field("min_s", time.min);
  field("max_s", time.max);
  field("samples", time.samples);
  field("batch", time.batch);
  field("quartiles", time.quartiles);
  field("interval", time.interval);
  field("distribution_s", time.distribution);
  std::ranges::sort(time.distribution);
}

static void visit(Fields& field, lab::AboveIdle& energy) {
  field("per_launch_j", energy.per_launch);
  field("error_j", energy.error);
  field("idle_power_w", energy.idle_power);
}

static void visit(Fields& field, lab::Energy& energy) {
  field("per_launch_j", energy.per_launch);
  field("error_j", energy.error);
  field("mean_power_w", energy.mean_power);
  field("above_idle", energy.above_idle);
  field("method", energy.method, methods);
  field("window_s", energy.window);
  field("updates", energy.updates);
  field("sensor", energy.sensor);
  field("covers", energy.coverage);
}

static void visit(Fields& field, lab::NoEnergy& no_energy) {
  field("reason", no_energy.reason);
  field("remedy", no_energy.remedy);
}

static void visit(Fields& field, lab::Caveat& caveat) {
  field("kind", caveat.kind, caveat_kinds);
  field("text", caveat.text);
}

static void visit(Fields& field, lab::Conditions& conditions) {
  field("cold_cache", conditions.cold_cache);
  field("restore_inputs", conditions.restore_inputs);
}

static void visit(Fields& field, lab::Measurement& measurement) {
  field("time", measurement.time);
  field("energy", measurement.energy);
  field("no_energy", measurement.no_energy);
  visit(field, measurement.conditions);
  field("caveats", measurement.caveats);
  field("operations", measurement.work.operations);
  field("bytes", measurement.work.bytes);
}

static void visit(Fields& field, Difference& difference) {
  field("index", difference.index);
  field("got", difference.got);
  field("want", difference.want);
}

static void visit(Fields& field, Comparison& comparison) {
  field("elements", comparison.elements);
  field("mismatches", comparison.mismatches);
  field.any_number("largest_error", comparison.largest_error);
  field("worst", comparison.worst);
  field.require(comparison.matches() || comparison.worst, "a mismatch lacks its worst element");
}

static void visit(Fields& field, lab::Output& output) {
  std::string type(to_string(output.type));
  field("name", output.name);
  field("type", type);
  output.type = parse_element_type(type).value_or(ElementType::f64);
  field("shape", output.shape);
  field("written", output.written);
  field("preview", output.preview);
  field("check", output.comparison);
  field.any_number("rtol", output.tolerance.relative);
  field.any_number("atol", output.tolerance.absolute);
  std::optional<Number> error = output.error_against_cpu;
  field("error_against_cpu", error);
  if (error) output.error_against_cpu = to_double(*error);
  const std::int64_t least = output.comparison && output.comparison->worst ? 1 : 0;
  field.require(std::ranges::all_of(output.shape, [&](auto size) { return size >= least; }),
                "an output's shape is impossible");
}

static void visit(Fields& field, Fact& fact) {
  field("key", fact.key);
  field("label", fact.label);
  field("value", fact.value);
  field("unit", fact.unit);
  field("note", fact.note);
}

static void visit(Fields& field, lab::TestOutcome& test) {
  field("name", test.name);
  field("passed", test.passed);
  field("diagnostics", test.diagnostics);
}

static void visit(Fields& field, lab::Run& run) {
  field("status", run.status, statuses);
  field("source", run.source);
  field("entry", run.entry);
  field("params", run.params);
  field("device", run.device);
  field("device_name", run.device_name);
  field("compile_s", run.compile_time);
  field("first_launch_s", run.first_launch_time);
  field("measurement", run.measurement);
  field("outputs", run.outputs);
  field("facts", run.report.facts);
  field("diagnostics", run.report.diagnostics);
  field("tests", run.tests);
}

/// As the text of a .toml file, which is a public format already. Paths are stored absolute, so
/// that a run can be restored from any working folder.
static void visit(Fields& field, lab::Experiment& experiment) {
  std::string path = absolute_path(experiment.path);
  std::string source = absolute_path(experiment.source);
  Language language = experiment.language;
  lab::Params params = experiment.params;
  field("path", path);
  field("source", source);
  field("language", language, languages);
  field("params", params);
  Source toml{path.empty() ? source : path};
  if (!field.is_reading()) {
    toml.text = lab::format_experiment(experiment, fs::path(toml.path).parent_path());
  }
  field("toml", toml.text);
  if (!field.is_reading()) return;
  // One that was too wrong to run may not parse, and its run is worth showing all the same.
  // It then forgets its path, so that restoring and saving it cannot empty the user's file.
  const Result<lab::Experiment> parsed = lab::parse_experiment(toml);
  experiment = parsed.value_or(lab::Experiment());
  experiment.path = parsed ? path : "";
  experiment.source = source;
  experiment.language = language;
  params.merge(experiment.params);
  experiment.params = std::move(params);
}

static void visit(Fields& field, lab::MeasureOptions& options) {
  if (field.is_reading()) options.energy_window.reset();
  field("budget_s", options.budget);
  field("energy_window_s", options.energy_window);
  visit(field, options.conditions);
}

static void visit(Fields& field, lab::Job& job) {
  std::optional<std::int64_t> text;
  if (job.text) text = field.texts().store(*job.text);
  field("source_id", text);
  if (field.is_reading()) {
    job.measure.reset();
    if (text) job.text = field.texts().find(*text);
  }
  field("task", job.task, tasks);
  field("experiment", job.experiment);
  field("device", job.device);
  field("threads", job.options.threads);
  field("sanitize", job.options.sanitize);
  field("profile", job.options.profile);
  field("measure", job.measure);
}

static void visit(Fields& field, StoredRun& stored) {
  visit(field, stored.run);
  field("job", stored.job);
}

static void visit(Fields& field, lab::SweepAxis& axis) {
  field("param", axis.param);
  field("values", axis.values);
  field.require(!axis.values.empty(), "a sweep's parameter has no values");
}

static void visit(Fields& field, lab::PointFigures& figures) {
  field("time_s", figures.time);
  field("time_relative_error", figures.time_error);
  field("samples", figures.samples);
  field("energy_j", figures.energy);
  field("energy_error_j", figures.energy_error);
}

static void visit(Fields& field, lab::SweepPoint& point) {
  field("params", point.params);
  field("status", point.status, statuses);
  field("checked", point.checked);
  field("remark", point.remark);
  field("figures", point.figures);
}

static void visit(Fields& field, StoredSweep& stored) {
  lab::Sweep& sweep = stored.sweep;
  field("job", stored.job);
  field("axes", sweep.axes);
  field("device", sweep.device.id);
  field("device_name", sweep.device.name);
  field("device_uuid", sweep.device.uuid);
  field("points", sweep.points);
  field("planned", sweep.planned);
  field("excluded", sweep.excluded);
  field("resumed", sweep.resumed);
  field("no_energy", sweep.no_energy);
  field("warnings", sweep.warnings);
  field.require(sweep.points.empty() || !sweep.axes.empty(), "a sweep has no parameters");
  if (!field.is_reading()) return;
  for (const lab::SweepAxis& axis : sweep.axes) {
    std::vector<lab::ParamValue> sorted = axis.values;
    std::ranges::sort(sorted);
    for (const lab::SweepPoint& point : sweep.points) {
      const auto value = point.params.find(axis.param);
      field.require(
          value != point.params.end() && std::ranges::binary_search(sorted, value->second),
          "a point lies outside its sweep");
    }
  }
}

static void visit(Fields& field, lab::Ratio& ratio) {
  field("value", ratio.value);
  field("low", ratio.low);
  field("high", ratio.high);
}

namespace {

struct Side {
  std::string& name;
  lab::Job& job;
  lab::Contestant& contestant;
};

void visit(Fields& field, Side& side) {
  field("name", side.name);
  field("job", side.job);
  field("last_run", side.contestant.run);
  field("time_s", side.contestant.time);
  field("energy_j", side.contestant.energy);
}

}  // namespace

static void visit(Fields& field, StoredContest& stored) {
  lab::Contest& contest = stored.contest;
  for (const std::size_t i : {0, 1}) {
    Side side{stored.names[i], stored.jobs[i], contest.sides[i]};
    field(i == 0 ? "a" : "b", side);
  }
  field("rounds", contest.rounds);
  field("time_ratio", contest.time);
  field("energy_ratio", contest.energy);
  field("no_energy", contest.no_energy);
  field("caveats", contest.caveats);
}

static void visit(Fields& field, lab::EnergyUse& use) {
  field("energy_j", use.energy);
  field("error_j", use.error);
  field("mean_power_w", use.mean_power);
  field("peak_power_w", use.peak_power);
  field("method", use.method, methods);
  field("updates", use.updates);
}

static void visit(Fields& field, lab::DeviceUsage& usage) {
  field("device", usage.device);
  field("use", usage.use);
  field("no_energy", usage.no_energy);
}

static void visit(Fields& field, StoredProgram& program) {
  field("command", program.command);
  field("exit_code", program.exit.code);
  field("signal", program.exit.signal);
  field("wall_time_s", program.usage.wall_time);
  field("devices", program.usage.devices);
}

static void visit(Fields& field, lab::Roofs& roofs) {
  field("device", roofs.device);
  field("device_name", roofs.device_name);
  field("bytes_per_s", roofs.bytes_per_second);
  field("operations_per_s", roofs.operations_per_second);
  field("arithmetic", roofs.arithmetic);
  field("measured_on", roofs.measured_on);
  field("warning", roofs.warning);
  field.require(roofs.bytes_per_second >= 1 && roofs.operations_per_second >= 1,
                "a roof has no height");
}

// NOLINTEND(misc-use-anonymous-namespace)

namespace {

template <typename T>
std::string write(T& value, const StoreText& store = {}) {
  auto json = Fields::Json::object();
  const Fields::Texts texts{.store = store};
  Fields fields(json, false, texts);
  visit(fields, value);
  return json.dump(-1, ' ', false, Fields::Json::error_handler_t::replace);
}

template <typename T>
Status read(std::string_view text, T& value, const FindText& find = {}) {
  auto json = Fields::Json::parse(text, nullptr, false);
  if (!json.is_object()) return fail("the details are not a JSON object");
  try {
    const Fields::Texts texts{.find = find};
    Fields fields(json, true, texts);
    visit(fields, value);
    return {};
  } catch (const Fields::Json::exception&) {
    return fail("a field has the wrong type");
  } catch (const std::invalid_argument& error) {
    return fail("{}", error.what());
  }
}

}  // namespace

std::string details_of(const DeviceLog& log) {
  DeviceLog without_samples{.info = log.info, .absences = log.absences};
  return write(without_samples);
}
std::string details_of(StoredRun run, const StoreText& store) { return write(run, store); }
std::string details_of(StoredSweep sweep, const StoreText& store) { return write(sweep, store); }
std::string details_of(StoredContest contest, const StoreText& store) {
  return write(contest, store);
}
std::string details_of(StoredProgram program) { return write(program); }
std::string details_of(lab::Roofs roofs) { return write(roofs); }

Status read_details(std::string_view json, DeviceLog& log) { return read(json, log); }
Status read_details(std::string_view json, StoredRun& run, const FindText& find) {
  return read(json, run, find);
}
Status read_details(std::string_view json, StoredSweep& sweep, const FindText& find) {
  return read(json, sweep, find);
}
Status read_details(std::string_view json, StoredContest& contest, const FindText& find) {
  return read(json, contest, find);
}
Status read_details(std::string_view json, StoredProgram& program) { return read(json, program); }
Status read_details(std::string_view json, lab::Roofs& roofs) { return read(json, roofs); }

}  // namespace wattlab::session
