#include "core/lab/experiment/inputs.h"

#include <algorithm>

#include "core/lab/experiment/substitution.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_files = 10'000;

void add_folder(const fs::path& folder, std::vector<fs::path>& files) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end && files.size() < max_files; entry.increment(error)) {
    if (std::error_code ignored; entry->is_regular_file(ignored)) files.push_back(entry->path());
  }
}

}  // namespace

std::vector<fs::path> input_files(const Experiment& experiment) {
  std::vector<fs::path> files;
  const auto add = [&](const std::string& name) {
    if (!name.empty()) files.emplace_back(substitute(name, {}, experiment.params).value_or(name));
  };

  if (!experiment.path.empty()) files.emplace_back(experiment.path);
  const fs::path source = experiment.source;
  if (std::error_code ignored; fs::is_directory(source, ignored)) {
    add_folder(source, files);
  } else {
    files.push_back(source);
    if (experiment.language == Language::mil) add_folder(source.parent_path() / "weights", files);
  }
  for (const auto* specs : {&experiment.arguments, &experiment.results}) {
    for (const ValueSpec& spec : *specs) {
      for (const auto* content : {&spec.content, &spec.expect}) {
        if (*content && (*content)->kind == ContentKind::file) add((*content)->text);
      }
    }
  }
  add(experiment.mlir.transform);
  for (const std::string& library : experiment.mlir.libraries) add(library);

  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

}  // namespace wattlab::lab
