#include "ui/window/examples.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "ui/common/capitalized.h"
#include "ui/common/shipped.h"
#include "ui/common/theme.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {

namespace {

fs::path starters_folder() { return resource_folder() / "examples" / "new"; }

}  // namespace

std::vector<Example> list_examples(std::string_view folder) {
  const fs::path root = resource_folder() / "examples" / folder;
  std::vector<Example> examples;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(root, error)) {
    if (!lab::is_experiment_file(file.path())) continue;
    const auto experiment = lab::load_experiment(file.path());
    if (!experiment) continue;
    const QString description = to_qt(experiment->description);
    // A description with no title of its own is a sentence about the file.
    const bool has_title = description.contains(": ");
    examples.push_back({file.path(),
                        has_title ? description.section(": ", 0, 0) : file_name(file.path()),
                        capitalized(has_title ? description.section(": ", 1) : description),
                        experiment->source, experiment->language});
  }
  const std::string order = read_source(root / "order.txt").value_or(Source{}).text;
  const std::vector<std::string_view> names = split(order, '\n');
  std::ranges::sort(examples, {}, [&](const Example& example) {
    const std::string name = example.path.stem();
    return std::pair(std::ranges::find(names, name) - names.begin(), name);
  });
  return examples;
}

std::vector<Example> all_examples() {
  std::vector<Example> all;
  for (const char* folder : {"ptx", "mil", "mlir"})
    std::ranges::move(list_examples(folder), std::back_inserter(all));
  return all;
}

bool is_starter(const fs::path& file) { return is_inside(file, starters_folder()); }

fs::path starter_for(lab::Language language) {
  return starters_folder() / info_of(language).starter / "untitled.toml";
}

ExampleCopy plan_copy(const lab::Experiment& experiment, const fs::path& source,
                      const fs::path& toml) {
  std::vector<fs::path> inputs = files_of_all_variants(experiment);
  inputs.emplace_back(experiment.source);  // Every variant may have its own.
  std::ranges::sort(inputs);
  inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
  std::erase_if(inputs, [&](const fs::path& file) {
    std::error_code ignored;
    return file == experiment.path || file == source || !is_shipped(file) ||
           !fs::exists(file, ignored);
  });
  // The files keep their places among themselves, since they may name each other.
  fs::path base = source.parent_path().lexically_normal();
  const auto widen_to = [&](const fs::path& file) {
    while (is_shipped(file) && !is_inside(file, base) && base.has_relative_path())
      base = base.parent_path();
  };
  std::ranges::for_each(inputs, widen_to);
  std::ranges::for_each(experiment.cuda.include, widen_to);
  const auto moved = [&](const fs::path& file) -> fs::path {
    if (file == source && inputs.empty())
      return fs::path(toml).replace_extension(source.extension());
    if (!is_shipped(file)) return file;
    const fs::path inside =
        is_inside(file, base) ? file.lexically_normal().lexically_proximate(base) : file.filename();
    return (fs::path(toml).replace_extension() / inside).lexically_normal();
  };
  const auto move = [&](std::string& name) { name = moved(name); };

  ExampleCopy plan{experiment, moved(source)};
  for (const fs::path& file : inputs) plan.inputs.emplace_back(file, moved(file));
  lab::Experiment& copy = plan.experiment;
  copy.path = toml;
  for_each_source(copy, move);
  for_each_file_name(copy, [&](std::string& name, lab::FileRole) { move(name); });
  std::ranges::for_each(copy.cuda.include, move);
  if (copy.reference) move(copy.reference->path);
  return plan;
}

Status copy_inputs(const ExampleCopy& plan) {
  for (const auto& [from, to] : plan.inputs) {
    std::error_code ignored;  // Writing then says what is wrong.
    fs::create_directories(to.parent_path(), ignored);
    const MappedFile file = TRY(map_file(from));
    TRY(write_file(to, as_chars(file.bytes)));
  }
  return {};
}

}  // namespace wattlab::ui
