#include "core/session/file/details.h"

#include <algorithm>

#include "core/backend/devices.h"
#include "core/experiment/experiment.h"
#include "core/lab/study/study_fields.h"

// Every quoted name here is part of the file format: add fields freely, but never change or reuse
// one. The functions `visit` are found through `Fields`, so they must be in its namespace itself.
// NOLINTBEGIN(misc-use-anonymous-namespace)

namespace wattlab::lab {
namespace {

/// The table `sources`, for writing or for reading.
struct Texts {
  session::StoreText store;
  session::FindText find;
};

template <typename T>
struct WithTexts {
  T& value;
  const Texts& texts;
};

struct StoredExperiment {
  Experiment& experiment;
};

struct StoredPoint {
  PointSummary summary;
  std::optional<Run> run;
};

struct StoredSide {
  WithTexts<Job> job;
  ComparedKernel& kernel;
};

/// Paths are stored absolute, so that a run can be restored from any working folder.
std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return path.empty() || error ? path : whole.string();
}

/// Works out what Wattlab 0.1 did not store of a run. Later runs have `files` in their jobs.
void complete(Run& run, const Job& job) {
  if (!job.files.empty() || !run.first_launch_time) return;
  const Language language = job.experiment.language;
  run.report.emulated |= is_cpu(run.device) && launches_a_grid(language);
  run.report.untuned |= std::ranges::any_of(run.report.diagnostics, [](const Diagnostic& said) {
    return said.message.starts_with("this runs untuned");
  });
  if (job.options.sanitize && has_sanitizer(language)) run.sanitized = Sanitized::yes;
}

}  // namespace

static void visit(Fields& field, session::DeviceLog& log) {
  field.all(log, Merged{log.info}, Local{log.times}, Local{log.columns}, Local{log.gaps},
            Kept{"absent", log.absences}, Local{log.processes});
}

/// As the text of a .toml file, which is a public format already.
static void visit(Fields& field, StoredExperiment& stored) {
  Experiment& experiment = stored.experiment;
  std::string path = absolute_path(experiment.path);
  std::string source = absolute_path(experiment.source);
  Language language = experiment.language;
  Params params = experiment.params;
  field("path", path);
  field("source", source);
  field("language", language);
  field("params", params);
  Source toml{path.empty() ? source : path};
  if (!field.is_reading()) {
    toml.text = format_experiment(experiment, fs::path(toml.path).parent_path());
  }
  field("toml", toml.text);
  if (!field.is_reading()) return;
  // One that was too wrong to run may not parse, and its run is worth showing all the same.
  // It then forgets its path, so that restoring and saving it cannot empty the user's file.
  const Result<Experiment> parsed = parse_experiment(toml);
  experiment = parsed.value_or(Experiment());
  experiment.path = parsed ? path : "";
  experiment.source = source;
  experiment.language = language;
  params.merge(experiment.params);
  experiment.params = std::move(params);
}

static void visit(Fields& field, WithTexts<Job>& stored) {
  Job& job = stored.value;
  std::optional<std::int64_t> text;
  if (job.text) text = stored.texts.store(*job.text);
  field("source_id", text);
  if (text && field.is_reading()) job.text = stored.texts.find(*text);
  StoredExperiment experiment{job.experiment};
  field("experiment", experiment);
  for (JobFile& file : job.files) file.path = absolute_path(file.path);
  visit(field, job);
}

static void visit(Fields& field, ProfileFinding& v) {
  field("file", v.file);
  field("line", v.line);
  field("text", v.sentence);
}

static void visit(Fields& field, WithTexts<session::StoredRun>& stored) {
  session::StoredRun& v = stored.value;
  WithTexts<Job> job{v.job, stored.texts};
  field.all(v, Local{v.number}, Local{v.name}, Local{v.time}, Kept{"job", job}, Merged{v.run},
            Kept{"findings", v.findings});
  if (field.is_reading()) complete(v.run, v.job);
}

static void visit(Fields& field, SweepAxis& v) {
  field.all(v, Kept{"param", v.param}, Kept{"values", v.values});
  field.require(!v.values.empty(), "a sweep's parameter has no values");
}

static void visit(Fields& field, PointFigures& v) {
  field.all(v, Kept{"time_s", v.time}, Kept{"time_relative_error", v.time_error},
            Kept{"samples", v.samples}, Kept{"energy_j", v.energy},
            Kept{"energy_error_j", v.energy_error});
}

static void visit(Fields& field, StoredPoint& point) {
  PointSummary& v = point.summary;
  field.all(v, Kept{"params", v.params}, Kept{"status", v.status}, Kept{"checked", v.checked},
            Kept{"remark", v.remark}, Kept{"figures", v.figures});
  field("run", point.run);
}

static void visit(Fields& field, WithTexts<session::StoredSweep>& stored) {
  Sweep& v = stored.value.sweep;
  WithTexts<Job> job{stored.value.job, stored.texts};
  field("job", job);
  std::vector<StoredPoint> points;
  points.reserve(v.points.size());
  for (Run& point : v.points) {
    PointSummary summary = summarize(point, v.axes);
    points.push_back({std::move(summary), std::move(point)});
  }
  field.all(v, Kept{"axes", v.axes}, Merged{v.device}, Kept{"points", points},
            Kept{"planned", v.planned}, Kept{"excluded", v.excluded}, Kept{"resumed", v.resumed},
            Kept{"no_energy", v.no_energy}, Kept{"warnings", v.warnings});
  if (!field.is_reading()) return;
  field.require(points.empty() || !v.axes.empty(), "a sweep has no parameters");
  const Job on_device{
      .experiment = job.value.experiment, .device = v.device.id, .measure = job.value.measure};
  for (StoredPoint& point : points) {
    v.points.push_back(point.run ? std::move(*point.run) : run_of(point.summary, on_device));
    if (!point.run) v.points.back().device_name = v.device.name;
  }
  for (const SweepAxis& axis : v.axes) {
    std::vector<ParamValue> sorted = axis.values;
    std::ranges::sort(sorted);
    for (const Run& point : v.points) {
      const auto value = point.params.find(axis.param);
      field.require(
          value != point.params.end() && std::ranges::binary_search(sorted, value->second),
          "a point lies outside its sweep");
    }
  }
}

static void visit(Fields& field, StoredSide& side) {
  ComparedKernel& v = side.kernel;
  field("job", side.job);
  field.all(v, Kept{"name", v.name}, Kept{"last_run", v.run}, Kept{"time_s", v.time},
            Kept{"energy_j", v.energy}, Kept{"round_times_s", v.round_seconds},
            Kept{"round_energies_j", v.round_joules}, Local{v.time_ratio}, Local{v.energy_ratio});
  field.require(std::max(v.round_seconds.size(), v.round_joules.size()) <= most_pairs,
                "a comparison has too many rounds");
  if (field.is_reading()) complete(v.run, side.job.value);
}

/// The first two kernels are `a` and `b`, with B over A, as Wattlab 0.1 has them. The third is
/// `kernel_3`, and so on.
static void visit(Fields& field, WithTexts<session::StoredComparison>& stored) {
  auto& [time, jobs, v] = stored.value;
  for (std::size_t i = 0;; ++i) {
    const std::string key = i < 2 ? std::string(1, "ab"[i]) : fmt::format("kernel_{}", i + 1);
    if (i >= 2 && (field.is_reading() ? !field.has(key.c_str()) : i == v.kernels.size())) break;
    if (i == v.kernels.size()) v.kernels.emplace_back();
    if (i == jobs.size()) jobs.emplace_back();
    StoredSide side{{jobs[i], stored.texts}, v.kernels[i]};
    field(key, side);
  }
  std::size_t baseline = v.baseline;
  v.set_baseline(0);
  field("time_ratio", v.kernels[1].time_ratio);
  field("energy_ratio", v.kernels[1].energy_ratio);
  field.all(v, Local{v.kernels}, Kept{"baseline", baseline}, Kept{"rounds", v.rounds},
            Kept{"no_energy", v.no_energy}, Kept{"caveats", v.caveats});
  field.require(baseline < v.kernels.size(), "a comparison's baseline is not one of its kernels");
  v.set_baseline(baseline);
}

static void visit(Fields& field, session::StoredProgram& v) {
  field.all(v, Kept{"command", v.command}, Local{v.time}, Merged{v.exit}, Merged{v.usage},
            Kept{"only_phases", v.only_phases});
}

}  // namespace wattlab::lab

// NOLINTEND(misc-use-anonymous-namespace)

namespace wattlab::session {
namespace {

using lab::Fields;

template <typename T>
std::string write(T& value) {
  return Fields::write(value, lab::Medium::file)
      .dump(-1, ' ', false, Fields::Json::error_handler_t::replace);
}

template <typename T>
std::string write(T& value, const StoreText& store) {
  const lab::Texts texts{.store = store};
  lab::WithTexts<T> whole{value, texts};
  return write(whole);
}

template <typename T>
Status read(std::string_view text, T& value) {
  auto json = Fields::Json::parse(text, nullptr, false);
  if (!json.is_object()) return fail("the details are not a JSON object");
  try {
    Fields::read(std::move(json), value, lab::Medium::file);
    return {};
  } catch (const Fields::Json::exception&) {
    return fail("a field has the wrong type");
  } catch (const std::invalid_argument& error) {
    return fail("{}", error.what());
  }
}

template <typename T>
Status read(std::string_view text, T& value, const FindText& find) {
  const lab::Texts texts{.find = find};
  lab::WithTexts<T> whole{value, texts};
  return read(text, whole);
}

}  // namespace

std::string details_of(const DeviceLog& log) { return write(log); }
std::string details_of(StoredRun run, const StoreText& store) { return write(run, store); }
std::string details_of(StoredSweep sweep, const StoreText& store) { return write(sweep, store); }
std::string details_of(StoredComparison comparison, const StoreText& store) {
  return write(comparison, store);
}
std::string details_of(StoredProgram program) { return write(program); }
std::string details_of(lab::Roofline roofs) { return write(roofs); }

Status read_details(std::string_view json, DeviceLog& log) { return read(json, log); }
Status read_details(std::string_view json, StoredRun& run, const FindText& find) {
  return read(json, run, find);
}
Status read_details(std::string_view json, StoredSweep& sweep, const FindText& find) {
  return read(json, sweep, find);
}
Status read_details(std::string_view json, StoredComparison& comparison, const FindText& find) {
  return read(json, comparison, find);
}
Status read_details(std::string_view json, StoredProgram& program) { return read(json, program); }
Status read_details(std::string_view json, lab::Roofline& roofs) { return read(json, roofs); }

}  // namespace wattlab::session
