#include "core/lab/remote/upload.h"

#include <algorithm>

#include "core/experiment/resolve.h"
#include "core/experiment/substitution.h"
#include "core/kernel/debug.h"

namespace wattlab::lab {
namespace {

std::string full_name(const fs::path& path) {
  std::error_code ignored;
  std::string name = fs::absolute(path, ignored).lexically_normal();
  if (name.size() > 1 && name.ends_with('/')) name.pop_back();
  return name;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

void replace_all(std::string& text, std::string_view old_part, std::string_view new_part) {
  std::size_t from = 0;
  std::string result;
  for (std::size_t at = 0; (at = text.find(old_part, from)) != text.npos;
       from = at + old_part.size()) {
    result.append(text, from, at - from).append(new_part);
  }
  if (from > 0) text = result.append(text, from);
}

/// A model may come from anyone, and must not carry off the user's files by naming or linking to
/// them. A download cache links all of a model's files into one folder, which is allowed.
void drop_strays(std::vector<fs::path>& files, const fs::path& source) {
  std::error_code ignored;
  const fs::path folder = fs::is_directory(source, ignored) ? source : source.parent_path();
  const fs::path inside = fs::canonical(folder / ".", ignored);
  std::vector<fs::path> caches;
  const auto note_cache = [&](const fs::path& file) {
    const bool is_model = file.extension() == ".mil" || file.extension() == ".mlmodel";
    if (is_model && fs::is_symlink(file, ignored)) {
      caches.push_back(fs::canonical(file, ignored).parent_path());
    }
  };
  note_cache(source);
  std::ranges::for_each(files, note_cache);
  std::erase_if(files, [&](const fs::path& file) {
    const fs::path real = fs::canonical(file, ignored);
    const fs::path way = real.lexically_relative(inside);
    return (way.empty() || *way.begin() == "..") &&
           std::ranges::count(caches, real.parent_path()) == 0;
  });
}

/// The entry's name, with nothing in it that could make it a path or a hidden file.
bool is_object_name(const std::string& name) {
  return (name.ends_with(".o") || name.ends_with(".h")) && !name.starts_with('.') &&
         name.find_first_of("/\n") == name.npos;
}

}  // namespace

Upload::Upload(const Job& job, std::string folder)
    : job_(resolve(job)), folder_(std::move(folder)), source_(job.experiment.source) {
  Experiment& experiment = job_.experiment;
  add_source();
  for (const std::string& name : {experiment.path, experiment.source_location.file, source_}) {
    local_names_[name] = name;
  }
  experiment.source = folder_ + full_name(source_);
  local_names_[experiment.source] = source_;
  for (std::string& headers : experiment.cuda.include) {
    headers = folder_ + full_name(substitute(headers, {}, experiment.params).value_or(headers));
  }
  for_each_file_name(experiment, [this](std::string& name, FileRole role) {
    // A library that is not here is left for the loader there to find.
    if (role != FileRole::library || is_file(name)) redirect(name);
  });
}

void Upload::add_file(const std::string& path) {
  local_names_[folder_ + full_name(path)] = path;
  const auto file = std::ranges::lower_bound(job_.files, path, {}, &JobFile::path);
  if (file != job_.files.end() && file->path == path && is_file(path))
    files_[full_name(path)] = *file;
}

void Upload::add_source() {
  std::vector<fs::path> files;
  for (const JobFile& file : job_.files) {
    const bool is_code = file.role == FileRole::source || file.role == FileRole::part;
    if (is_code && is_read_later(job_, file)) files.emplace_back(file.path);
  }
  if (info_of(job_.experiment.language).parts == Parts::weights) drop_strays(files, source_);
  for (const fs::path& file : files) add_file(file);
}

void Upload::redirect(std::string& path) {
  // A name that cannot be worked out fails there in the same way, before any file is opened.
  const Result<std::string> name = substitute(path, {}, job_.experiment.params);
  if (!name) return;
  add_file(*name);
  path = folder_ + full_name(*name);
}

void Upload::bring_home(std::string& text) const {
  if (fs::path(source_).is_relative()) replace_all(text, folder_ + full_name(".") + '/', "");
  replace_all(text, folder_, "");
}

/// A place is shown with its line of source, so it may only name a file of the job.
void Upload::bring_home(Location& location, std::string* message) const {
  auto known = local_names_.find(location.file);
  if (known == local_names_.end()) {
    known = local_names_.find(fs::path(location.file).lexically_normal());
  }
  if (known != local_names_.end()) {
    location.file = known->second;
    return;
  }
  if (message != nullptr) *message = fmt::format("{}: {}", wattlab::to_string(location), *message);
  location = {};
}

void Upload::bring_home(Run& run) const {
  const auto settle = [&](Diagnostics& diagnostics) {
    for (Diagnostic& diagnostic : diagnostics) {
      if (!diagnostic.location.file.empty()) bring_home(diagnostic.location, &diagnostic.message);
      bring_home(diagnostic.message);
    }
  };
  settle(run.report.diagnostics);
  for (TestOutcome& test : run.tests) settle(test.diagnostics);
  for (Signature& entry : run.entries) {
    bring_home(entry.location, nullptr);
    for (auto* parameters : {&entry.parameters, &entry.results}) {
      for (Parameter& parameter : *parameters) bring_home(parameter.location, nullptr);
    }
  }
  for (LineProfile& line : run.report.profile) {
    if (line.file.empty()) continue;
    Location place{line.file, {line.line}};
    bring_home(place, nullptr);
    line.file = place.file;
    line.line = place.position.line;
  }
  if (run.report.stopped) {
    StoppedWarp warp = *run.report.stopped;
    bring_home(warp.file);
    run.report.stopped = std::make_shared<StoppedWarp>(std::move(warp));
  }
  for (Listing& listing : run.report.listings) bring_home(listing.text);
  bring_home(run.ptx);
  bring_home(run.printed);
  std::erase_if(run.report.files, [&](const GeneratedFile& file) {
    return !job_.options.mlir.object_file || !is_object_name(file.name);
  });
  constexpr std::size_t object_and_header = 2;
  run.report.files.resize(std::min(run.report.files.size(), object_and_header));
  run.source = source_;
  run.params = job_.experiment.params;
}

}  // namespace wattlab::lab
