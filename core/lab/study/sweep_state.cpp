#include "core/lab/study/sweep_state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/lab/experiment/substitution.h"
#include "core/lab/run_json.h"
#include "core/lab/study/study_json.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "wattlab-sweep";
constexpr std::size_t max_state_bytes = std::size_t{256} << 20;

/// Stands in for the contents of a file that may be large.
std::string stamp(const fs::path& path) {
  std::error_code ignored;
  return fmt::format(
      "{} {}\n", fs::file_size(path, ignored),
      static_cast<long long>(fs::last_write_time(path, ignored).time_since_epoch().count()));
}

std::string contents_of_source(const Job& job) {
  if (job.text) return *job.text;
  const fs::path source = job.experiment.source;
  if (!is_packaged_model(source)) {
    if (const auto read = read_source(source)) return read->text;
  }
  std::string stamps = stamp(source);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(source, error), end; !error && entry != end;
       entry.increment(error)) {
    stamps += stamp(entry->path());
  }
  return stamps;
}

/// A path with `${}` in it names a file for each point.
std::string stamps_at_each_point(const Content& file, std::span<const Params> plan) {
  if (file.text.find("${") == std::string::npos) return stamp(file.text);
  std::string stamps;
  for (const Params& point : plan) stamps += stamp(substitute(file.text, {}, point).value_or(""));
  return stamps;
}

std::string stamps_of_inputs(const Experiment& experiment, std::span<const Params> plan) {
  std::string stamps = stamp(experiment.mlir.transform);
  for (const auto* specs : {&experiment.arguments, &experiment.results}) {
    for (const ValueSpec& spec : *specs) {
      for (const auto* content : {&spec.content, &spec.expect}) {
        if (*content && (*content)->kind == ContentKind::file) {
          stamps += stamps_at_each_point(**content, plan);
        }
      }
    }
  }
  return stamps;
}

}  // namespace

std::string identity_of(const Job& job, const ComputeDevice& device, std::span<const Params> plan) {
  const MeasureOptions& measure = *job.measure;
  const fs::path folder = fs::path(job.experiment.location().file).parent_path();
  return fingerprint(fmt::format("{}\n{}\n{}\n{} {} {} {} {} {} {}",
                                 format_experiment(job.experiment, folder), contents_of_source(job),
                                 stamps_of_inputs(job.experiment, plan), device.id, device.name,
                                 job.options.threads, measure.budget.count(),
                                 measure.energy_window.value_or(Seconds(0)).count(),
                                 measure.conditions.cold_cache, measure.conditions.restore_inputs));
}

Result<SweepState> SweepState::open(const fs::path& path, const std::string& identity,
                                    std::span<const Params> plan, bool fresh) {
  SweepState state;
  state.path_ = path;
  state.file_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!state.file_) return state.cannot_write();
  if (::flock(state.file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail(Location{path}, "another sweep is using this file");
  }
  const Source old = TRY(decode_source(path, TRY(read_file(path, max_state_bytes))));
  std::string kept = old.text.substr(0, TRY(state.read(old.text, identity, plan, fresh)));
  if (kept.empty()) {
    kept =
        dump_json({{"format", format_name}, {"version", sweep_state_version}, {"sweep", identity}});
  }
  if (!kept.ends_with('\n')) kept += '\n';
  std::error_code ignored;
  if (kept.size() == fs::file_size(path, ignored) && kept == old.text) return state;
  if (::ftruncate(state.file_.number(), 0) != 0 || !state.file_.write_all(kept)) {
    return state.cannot_write();
  }
  return state;
}

Result<std::size_t> SweepState::read(std::string_view text, const std::string& identity,
                                     std::span<const Params> plan, bool fresh) {
  if (trim(text).empty()) return 0;
  const std::vector<std::string_view> lines =
      split(text.substr(0, text.find_last_not_of(" \t\n") + 1), '\n');
  Json header = parse_flat_json(lines.front());
  if (!header.is_object() || header["format"] != format_name) {
    return fail(Location{path_}, "this is not a sweep's state, so it is left as it is");
  }
  if (fresh) return 0;
  if (header["version"] != sweep_state_version) {
    return fail(Location{path_},
                "another version of Wattlab wrote this state; this one reads format {}, and "
                "--fresh starts over",
                sweep_state_version);
  }
  if (header["sweep"] != identity) {
    return fail(Location{path_},
                "this is the state of a sweep with another experiment, source, device or "
                "options; --fresh starts over");
  }
  std::size_t length = lines.front().size();
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto point =
        i <= plan.size() ? read_point(parse_flat_json(lines[i]), plan[i - 1]) : std::nullopt;
    // A sweep that was killed may have left half a line.
    if (!point && i + 1 == lines.size()) break;
    if (!point) {
      return fail(Location{path_, {static_cast<int>(i + 1), 1}},
                  "this line is not the sweep's next point; --fresh starts over");
    }
    points_.push_back(*point);
    length += 1 + lines[i].size();
  }
  return length;
}

Status SweepState::append(const SweepPoint& point) const {
  return file_.write_all(dump_json(public_json(point)) + '\n') ? Status() : cannot_write();
}

void SweepState::remove() const { ::unlink(path_.c_str()); }

Failed SweepState::cannot_write() const {
  return fail(Location{path_}, "cannot write the sweep's state: {}", last_system_error());
}

}  // namespace wattlab::lab
