#pragma once

#include <functional>
#include <span>

#include "core/base/source.h"
#include "core/record/job.h"

namespace wattlab::lab {

inline constexpr std::size_t max_job_files = 10'000;

/// Pins the source's text, and lists and hashes the job's files, unless that has been done. A name
/// with `${}` in it stands for a file at each of a sweep's `points`. It reads every file, so keep
/// it off the UI thread. What cannot be read is left for the runner to report.
Job resolve(Job job, std::span<const Params> points = {});

/// The same list without hashes. The source is read if it can name other files and has no text.
std::vector<JobFile> list_files(Job job, std::span<const Params> points = {});
std::vector<fs::path> paths_of(std::span<const JobFile> files);

/// The paths of those whose contents are no longer what was hashed. It renews the others' stamps.
std::vector<fs::path> changed_files(std::span<JobFile> files);
/// Whether a change to this file changes what the resolved job does. The experiment has been read
/// by then, and so has a pinned source.
bool is_read_later(const Job& job, const JobFile& file);

/// Visits the names of an experiment's inputs, expectations, script and libraries.
void for_each_file_name(Experiment& experiment,
                        const std::function<void(std::string& name, FileRole role)>& visit);

/// The job's text, or else its source file's. A packaged model's is empty.
Result<Source> load_source(const Job& job);
bool is_mlir_bytecode(std::string_view bytes);

/// The file as it is now.
JobFile pin_file(const fs::path& path, FileRole role);
std::string hash_of_bytes(std::string_view bytes);

}  // namespace wattlab::lab
