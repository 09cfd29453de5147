#include "core/experiment/resolve.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <set>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/base/descriptor.h"
#include "core/experiment/experiment.h"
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

std::string spelled(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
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
  return spelled(XXH3_128bits_digest(&state));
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

void for_each_data_file(std::vector<ValueSpec>& specs,
                        const std::function<void(std::string&, FileRole)>& visit) {
  for (ValueSpec& spec : specs) {
    for (auto* content : {&spec.content, &spec.expect}) {
      if (*content && (*content)->kind == ContentKind::file && !(*content)->text.empty()) {
        visit((*content)->text, FileRole::data);
      }
    }
    for_each_data_file(spec.fields, visit);
  }
}

std::set<fs::path> files_of_reference(const Experiment& own, std::span<const Params> points) {
  const Reference& reference = own.reference.value();
  if (!reference.function.empty()) return find_python_files(reference.path);
  std::set<fs::path> files{reference.path};
  if (Result<Experiment> other = load_experiment(reference.path)) {
    other->reference.reset();
    if (other->path.empty()) {
      other->cuda = own.cuda;
      other->params = own.params;
    }
    for (const JobFile& file : list_files({.experiment = std::move(*other)}, points))
      files.insert(file.path);
  }
  return files;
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
  for (auto* specs : {&experiment.arguments, &experiment.globals, &experiment.results}) {
    for_each_data_file(*specs, visit);
  }
  if (experiment.reference) {
    for (auto& [name, file] : experiment.reference->answers) visit(file, FileRole::data);
  }
  if (!experiment.mlir.transform.empty()) visit(experiment.mlir.transform, FileRole::script);
  for (std::string& library : experiment.mlir.libraries) visit(library, FileRole::library);
}

std::vector<JobFile> list_files(Job job, std::span<const Params> points) {
  Experiment& experiment = job.experiment;
  choose_first_variant(experiment);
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
  if (experiment.language == Language::triton) {
    for (const fs::path& file : find_python_files(experiment.source))
      roles.emplace(file, FileRole::part);
  }
  if (experiment.reference) {
    for (const fs::path& file : files_of_reference(experiment, points))
      roles.emplace(file, FileRole::reference);
  }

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

std::string hash_of_bytes(std::string_view bytes) {
  return spelled(XXH3_128bits(bytes.data(), bytes.size()));
}

JobFile pin_file(const fs::path& path, FileRole role) {
  std::string stamp = stamp_of(path);
  return {path, role, hash_of(path), std::move(stamp)};
}

Job resolve(Job job, std::span<const Params> points) {
  if (!job.files.empty()) return job;
  choose_first_variant(job.experiment);
  if (!job.text && !is_packaged_model(job.experiment.source)) {
    Result<Source> source = load_source(job);
    if (source && !is_mlir_bytecode(source->text)) job.text = std::move(source->text);
  }
  job.files = list_files(job, points);
  for (JobFile& file : job.files) file = pin_file(file.path, file.role);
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
