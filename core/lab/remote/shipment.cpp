#include "core/lab/remote/shipment.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/lab/experiment/inputs.h"
#include "core/lab/experiment/substitution.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_included_files = 10'000;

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

/// The name in `#include "name"` or `#include <name>`.
std::string_view included_name(std::string_view line) {
  for (const std::string_view word : {"#", "include"}) {
    line = trim(line);
    if (!line.starts_with(word)) return {};
    line.remove_prefix(word.size());
  }
  line = trim(line);
  if (!line.starts_with('"') && !line.starts_with('<')) return {};
  return line.substr(1, line.find_first_of("\">", 1) - 1);
}

void add_named_weights(std::string_view text, const fs::path& folder,
                       std::vector<fs::path>& files) {
  constexpr std::string_view mark = "\"@model_path/";
  std::string_view last;
  for (std::size_t at = 0; (at = text.find(mark, at)) != text.npos;) {
    at += mark.size();
    const std::string_view name = text.substr(at, text.find('"', at) - at);
    if (name != std::exchange(last, name)) files.push_back(folder / name);
  }
}

/// A model may come from anyone, and must not carry off the user's files by naming or linking to
/// them. A download cache links all of a model's files into one folder, which is allowed.
void drop_strays(std::vector<fs::path>& files, const fs::path& folder) {
  std::error_code ignored;
  const fs::path inside = fs::canonical(folder / ".", ignored);
  std::vector<fs::path> caches;
  for (const fs::path& file : files) {
    const bool is_model = file.extension() == ".mil" || file.extension() == ".mlmodel";
    if (is_model && fs::is_symlink(file, ignored)) {
      caches.push_back(fs::canonical(file, ignored).parent_path());
    }
  }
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

Shipment::Shipment(const Job& job, std::string folder)
    : job_(job), folder_(std::move(folder)), source_(job.experiment.source) {
  Experiment& experiment = job_.experiment;
  add_source(job);
  for (const std::string& name : {experiment.path, experiment.source_location.file, source_}) {
    local_names_[name] = name;
  }
  experiment.source = folder_ + full_name(source_);
  local_names_[experiment.source] = source_;
  for (auto* specs : {&experiment.arguments, &experiment.results}) {
    for (ValueSpec& spec : *specs) {
      for (auto* content : {&spec.content, &spec.expect}) {
        if (*content && (*content)->kind == ContentKind::file) redirect((*content)->text);
      }
    }
  }
  if (!experiment.mlir.transform.empty()) redirect(experiment.mlir.transform);
  for (std::string& library : experiment.mlir.libraries) {
    // One that is not here is left for the loader there to find.
    if (is_file(library)) redirect(library);
  }
}

void Shipment::add_file(const fs::path& file) {
  local_names_[folder_ + full_name(file)] = file;
  if (is_file(file)) files_[full_name(file)] = file;
}

void Shipment::add_source(const Job& original) {
  const Language language = original.experiment.language;
  const fs::path source = source_;
  std::vector<fs::path> files = input_files({.source = source_, .language = language});
  std::error_code ignored;
  const fs::path folder = fs::is_directory(source, ignored) ? source : source.parent_path();
  if (language == Language::mil || language == Language::cuda_cpp) {
    const fs::path text_file = folder == source ? source / "model.mil" : source;
    const std::string text =
        original.text ? *original.text : read_source(text_file).value_or(Source()).text;
    if (language == Language::cuda_cpp) add_includes(source, text, folder);
    if (language == Language::mil) {
      add_named_weights(text, folder, files);
      drop_strays(files, folder);
    }
  }
  if (original.text && !is_packaged_model(source)) std::erase(files, source);
  for (const fs::path& file : files) add_file(file);
}

void Shipment::add_includes(const fs::path& file, std::string_view text,
                            const fs::path& top_folder) {
  std::vector<Source> unread{{file, std::string(text)}};
  while (!unread.empty() && files_.size() < max_included_files) {
    const Source source = std::move(unread.back());
    unread.pop_back();
    for (const std::string_view line : split(source.text, '\n')) {
      const fs::path name = included_name(line);
      if (name.empty() || name.is_absolute()) continue;
      for (const fs::path& folder : {fs::path(source.path).parent_path(), top_folder}) {
        const fs::path header = folder / name;
        if (!is_file(header) || files_.contains(full_name(header))) continue;
        add_file(header);
        if (auto read = read_source(header)) unread.push_back(std::move(*read));
      }
    }
  }
}

void Shipment::redirect(std::string& path) {
  // A name that cannot be worked out fails there in the same way, before any file is opened.
  const Result<std::string> name = substitute(path, {}, job_.experiment.params);
  if (!name) return;
  add_file(*name);
  path = folder_ + full_name(*name);
}

void Shipment::bring_home(std::string& text) const {
  if (fs::path(source_).is_relative()) replace_all(text, folder_ + full_name(".") + '/', "");
  replace_all(text, folder_, "");
}

/// A place is shown with its line of source, so it may only name a file of the job.
void Shipment::bring_home(Location& location, std::string* message) const {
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

void Shipment::bring_home(Run& run) const {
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
