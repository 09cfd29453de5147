#include "core/lab/study/sweep_state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/experiment/substitution.h"
#include "core/lab/study/study_fields.h"
#include "core/lab/study/study_json.h"
#include "core/record/run_json.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "wattlab-sweep";
constexpr std::size_t max_state_bytes = std::size_t{1} << 30;

std::string stamp(const fs::path& path) {
  std::error_code ignored;
  return fmt::format(
      "{} {}\n", fs::file_size(path, ignored),
      static_cast<long long>(fs::last_write_time(path, ignored).time_since_epoch().count()));
}

std::string identity_with(const Job& job, const Experiment& experiment, const ComputeDevice& device,
                          std::string_view source, std::string_view files) {
  const MeasureOptions measure = job.measure.value_or(MeasureOptions());
  const fs::path folder = fs::path(experiment.location().file).parent_path();
  return fingerprint(fmt::format("{}\n{}\n{}\n{} {} {} {} {} {} {}",
                                 format_experiment(experiment, folder), source, files, device.id,
                                 device.name, job.options.threads, measure.budget.count(),
                                 measure.energy_window.value_or(Seconds(0)).count(),
                                 measure.conditions.cold_cache, measure.conditions.restore_inputs));
}

/// It went by files' sizes and times, and took contents that are not stated for stated zeros.
std::string identity_in_version_0_1(const Job& job, const ComputeDevice& device,
                                    std::span<const Params> plan) {
  Experiment experiment = job.experiment;
  for (ValueSpec& spec : experiment.arguments) {
    if (spec.content && spec.content->kind == ContentKind::unstated)
      spec.content->kind = ContentKind::zeros;
  }
  std::string source = job.text.value_or(stamp(experiment.source));
  std::error_code error;
  for (fs::recursive_directory_iterator entry(experiment.source, error), end;
       !job.text && !error && entry != end; entry.increment(error)) {
    source += stamp(entry->path());
  }
  std::string stamps = stamp(experiment.mlir.transform);
  for_each_file_name(experiment, [&](const std::string& name, FileRole role) {
    if (role != FileRole::data) return;
    if (name.find("${") == name.npos) return void(stamps += stamp(name));
    for (const Params& point : plan) stamps += stamp(substitute(name, {}, point).value_or(""));
  });
  return identity_with(job, experiment, device, source, stamps);
}

/// In any order. They are compared as text, in which a NaN equals itself.
bool has_params(const Json& stored, const Params& params) {
  const Json wanted = public_json(params);
  return stored.size() == params.size() && std::ranges::all_of(params, [&](const auto& param) {
           return dump_json(stored.at(param.first)) == dump_json(wanted.at(param.first));
         });
}

PointSummary read_summary(const Json& line, const Params& swept) {
  PointSummary summary{.params = swept, .checked = line.at("checked")};
  Fields::read(line.at("status"), summary.status, Medium::frame);
  if (!line.at("remark").is_null()) summary.remark = line["remark"];
  if (summary.status != RunStatus::ok || line.contains("run")) return summary;
  const Json& time = line.at("time_ms");
  const double median = time.at("median");
  summary.figures = {.time = Seconds(median / 1e3), .samples = time.at("samples")};
  if (!time.at("error").is_null())
    summary.figures->time_error = time["error"].get<double>() / median;
  if (const Json& energy = line.at("energy_mj"); !energy.is_null()) {
    summary.figures->energy = Joules(energy.at("per_launch").get<double>() / 1e3);
    summary.figures->energy_error = Joules(energy.at("error").get<double>() / 1e3);
  }
  return summary;
}

/// Empty unless the line is that of the point with those parameters.
std::optional<Run> read_point(const Json& line, const Params& swept, const Job& job) {
  try {
    if (!has_params(line.at("params"), swept)) return std::nullopt;
    Run summarized = run_of(read_summary(line, swept), job);
    if (!line.contains("run")) return summarized;
    Run point;
    Fields::read(line["run"], point, Medium::file);
    point.params = std::move(summarized.params);
    return point;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

bool SweepIdentity::is_that_of(const fs::path& state, std::string_view stored) const {
  std::error_code error;
  return stored == current ||
         (stored == in_version_0_1 && fs::last_write_time(state, error) >= newest_part && !error);
}

SweepIdentity identity_of(const Job& job, const ComputeDevice& device,
                          std::span<const Params> plan) {
  SweepIdentity identity{.in_version_0_1 = identity_in_version_0_1(job, device, plan)};
  std::string hashes =
      job.measure ? fmt::format("{} {}", job.measure->restore_when_needed, job.sanitize_if_small)
                  : fmt::format("once {} {}", job.options.sanitize, job.sanitize_if_small);
  for (const JobFile& file : job.files) {
    if (is_read_later(job, file)) hashes += ' ' + file.hash;
    if (file.role != FileRole::part && file.role != FileRole::library) continue;
    std::error_code ignored;
    identity.newest_part = std::max(identity.newest_part, fs::last_write_time(file.path, ignored));
  }
  identity.current = identity_with(job, job.experiment, device, job.text.value_or(""), hashes);
  // Wattlab 0.1 timed every point.
  if (!job.measure) identity.in_version_0_1 = identity.current;
  return identity;
}

Result<fs::path> cached_state_path(const SweepIdentity& identity) {
  fs::path path = TRY(cache_file("sweeps", identity.current, ".jsonl"));
  const fs::path older = TRY(cache_file("sweeps", identity.in_version_0_1, ".jsonl"));
  std::error_code ignored;
  if (!fs::exists(path, ignored) && identity.is_that_of(older, identity.in_version_0_1)) {
    fs::rename(older, path, ignored);
  }
  return path;
}

Result<SweepState> SweepState::open(const fs::path& path, const SweepIdentity& identity,
                                    const Job& job, std::span<const Params> plan, bool fresh) {
  SweepState state;
  state.path_ = path;
  state.file_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!state.file_) return state.cannot_write();
  if (::flock(state.file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail(Location{path}, "another sweep is using this file");
  }
  const Source old = TRY(decode_source(path, TRY(read_file(path, max_state_bytes))));
  state.header_ = dump_json({{"format", format_name},
                             {"version", sweep_state_version},
                             {"sweep", identity.current}}) +
                  '\n';
  const std::string kept = state.header_ + TRY(state.read(old.text, identity, job, plan, fresh));
  std::error_code ignored;
  if (kept.size() == fs::file_size(path, ignored) && kept == old.text) return state;
  if (::ftruncate(state.file_.number(), 0) != 0 || !state.file_.write_all(kept)) {
    return state.cannot_write();
  }
  return state;
}

Result<std::string> SweepState::read(std::string_view text, const SweepIdentity& identity,
                                     const Job& job, std::span<const Params> plan, bool fresh) {
  if (trim(text).empty()) return "";
  const std::vector<std::string_view> lines =
      split(text.substr(0, text.find_last_not_of(" \t\n") + 1), '\n');
  Json header = parse_flat_json(lines.front());
  if (!header.is_object() || header["format"] != format_name) {
    return fail(Location{path_}, "this is not a sweep's state, so it is left as it is");
  }
  if (fresh) return "";
  if (header["version"] != sweep_state_version) {
    return fail(Location{path_},
                "another version of Wattlab wrote this state; this one reads format {}, and "
                "--fresh starts over",
                sweep_state_version);
  }
  if (!header["sweep"].is_string() ||
      !identity.is_that_of(path_, header["sweep"].get<std::string>())) {
    return fail(Location{path_},
                "this is the state of a sweep with another experiment, source, input, device or "
                "options; --fresh starts over");
  }
  std::string whole;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    auto point =
        i <= plan.size() ? read_point(parse_flat_json(lines[i]), plan[i - 1], job) : std::nullopt;
    // A sweep that was killed may have left half a line.
    if (!point && i + 1 == lines.size()) break;
    if (!point) {
      return fail(Location{path_, {static_cast<int>(i + 1), 1}},
                  "this line is not the sweep's next point; --fresh starts over");
    }
    points_.push_back(std::move(*point));
    whole.append(lines[i]) += '\n';
  }
  return whole;
}

Status SweepState::append(const Run& point, std::span<const SweepAxis> axes) const {
  Json line = public_json(point, axes);
  line["run"] = Fields::write(point, Medium::file);
  return file_.write_all(dump_json(line) + '\n') ? Status() : cannot_write();
}

Status SweepState::start_over() const {
  return ::ftruncate(file_.number(), std::ssize(header_)) == 0 ? Status() : cannot_write();
}

void SweepState::remove() const { ::unlink(path_.c_str()); }

Failed SweepState::cannot_write() const {
  return fail(Location{path_}, "cannot write the sweep's state: {}", last_system_error());
}

}  // namespace wattlab::lab
