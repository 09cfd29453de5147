#include "core/experiment/resolve.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <set>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/descriptor.h"
#include "core/experiment/source_parts.h"
#include "core/experiment/substitution.h"

namespace wattlab::lab {
namespace {

/// Empty for a file that is so new that another write could leave its times as they are.
std::string stamp_of(const fs::path& path) {
  constexpr std::time_t coarsest_clock = 2;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 ||
      std::time(nullptr) - status.st_ctime <= coarsest_clock) {
    return {};
  }
  return fmt::format("{} {} {} {}", status.st_ino, status.st_size, status.st_mtime,
                     status.st_ctime);
}

/// It is read and not mapped, since another program may cut it short meanwhile.
std::string hash_of(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return {};
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {};
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::string chunk; file.read_some(chunk); chunk.clear()) {
    XXH3_128bits_update(&state, chunk.data(), chunk.size());
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::set<std::string> at_each_point(const std::string& name, Params params,
                                    std::span<const Params> points) {
  if (points.empty() || name.find("${") == name.npos) {
    return {substitute(name, {}, params).value_or(name)};
  }
  std::set<std::string> names;
  for (const Params& point : points) {
    for (const auto& [param, value] : point) params[param] = value;
    names.insert(substitute(name, {}, params).value_or(name));
  }
  return names;
}

}  // namespace

bool is_mlir_bytecode(std::string_view bytes) { return bytes.starts_with("ML\xEFR"); }

Result<Source> load_source(const Job& job) {
  const Experiment& experiment = job.experiment;
  if (job.text) return Source{experiment.source, *job.text};
  std::error_code error;
  if (!experiment.path.empty() && !fs::exists(fs::status(experiment.source, error))) {
    return fail(experiment.source_location, "{}: cannot read the file: {}", experiment.source,
                error.message());
  }
  if (is_packaged_model(experiment.source)) return Source{experiment.source};
  std::string bytes = TRY(read_file(experiment.source, max_source_bytes));
  if (is_mlir_bytecode(bytes)) return Source{experiment.source, std::move(bytes)};
  return decode_source(experiment.source, std::move(bytes));
}

void for_each_file_name(Experiment& experiment,
                        const std::function<void(std::string&, FileRole)>& visit) {
  for (auto* specs : {&experiment.arguments, &experiment.results}) {
    for (ValueSpec& spec : *specs) {
      for (auto* content : {&spec.content, &spec.expect}) {
        if (*content && (*content)->kind == ContentKind::file && !(*content)->text.empty()) {
          visit((*content)->text, FileRole::data);
        }
      }
    }
  }
  if (!experiment.mlir.transform.empty()) visit(experiment.mlir.transform, FileRole::script);
  for (std::string& library : experiment.mlir.libraries) visit(library, FileRole::library);
}

std::vector<JobFile> list_files(const Job& job, std::span<const Params> points) {
  Experiment experiment = job.experiment;
  const NameExpander expand = [&](const std::string& name) {
    return at_each_point(name, experiment.params, points);
  };
  std::map<std::string, FileRole> roles;
  if (!experiment.path.empty()) roles.emplace(experiment.path, FileRole::experiment);
  if (std::error_code ignored; !fs::is_directory(experiment.source, ignored)) {
    roles.emplace(experiment.source, FileRole::source);
  }
  for_each_file_name(experiment, [&](const std::string& name, FileRole role) {
    for (const std::string& path : expand(name)) roles.emplace(path, role);
  });
  for (const fs::path& part : find_parts(job, expand)) roles.emplace(part, FileRole::part);

  std::vector<JobFile> files;
  files.reserve(roles.size());
  for (const auto& [path, role] : roles) files.push_back({path, role});
  return files;
}

std::vector<fs::path> paths_of(std::span<const JobFile> files) {
  std::vector<fs::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), &JobFile::path);
  return paths;
}

Job resolve(Job job, std::span<const Params> points) {
  if (!job.files.empty()) return job;
  if (!job.text && !is_packaged_model(job.experiment.source)) {
    Result<Source> source = load_source(job);
    if (source && !is_mlir_bytecode(source->text)) job.text = std::move(source->text);
  }
  job.files = list_files(job, points);
  for (JobFile& file : job.files) {
    file.stamp = stamp_of(file.path);
    file.hash = hash_of(file.path);
  }
  return job;
}

std::vector<fs::path> changed_files(std::span<JobFile> files) {
  std::vector<fs::path> changed;
  for (JobFile& file : files) {
    std::string stamp = stamp_of(file.path);
    if ((!stamp.empty() && stamp == file.stamp) || hash_of(file.path) == file.hash) {
      file.stamp = std::move(stamp);
    } else {
      changed.emplace_back(file.path);
    }
  }
  return changed;
}

bool is_read_later(const Job& job, const JobFile& file) {
  const bool is_pinned = job.text && !is_packaged_model(job.experiment.source);
  return file.role != FileRole::experiment && (file.role != FileRole::source || !is_pinned);
}

}  // namespace wattlab::lab
