#include "ui/window/examples.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

namespace {

fs::path starters_folder() { return resource_folder() / "examples" / "new"; }

bool is_inside(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path inside =
      fs::weakly_canonical(file, error).lexically_relative(fs::weakly_canonical(folder, error));
  return !file.empty() && !inside.empty() && *inside.begin() != "..";
}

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
    examples.push_back({file.path(), description.section(": ", 0, 0), description.section(": ", 1),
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

bool is_shipped(const fs::path& file) { return is_inside(file, resource_folder()); }
bool is_starter(const fs::path& file) { return is_inside(file, starters_folder()); }

fs::path starter_for(lab::Language language) {
  return starters_folder() / info_of(language).starter / "untitled.toml";
}

ExampleCopy plan_copy(const lab::Experiment& experiment, const fs::path& toml) {
  const fs::path source = experiment.source;
  const fs::path own_folder = fs::path(toml).replace_extension();
  const auto moved = [&](const fs::path& file) {
    if (!is_shipped(file)) return file;
    return own_folder / (is_inside(file, source.parent_path())
                             ? file.lexically_proximate(source.parent_path())
                             : file.filename());
  };

  ExampleCopy plan{experiment};
  for (const fs::path& file : lab::paths_of(lab::list_files({.experiment = experiment}))) {
    std::error_code ignored;
    if (file != experiment.path && file != source && is_shipped(file) &&
        fs::exists(file, ignored)) {
      plan.inputs.emplace_back(file, moved(file));
    }
  }
  lab::Experiment& copy = plan.experiment;
  copy.path = toml;
  copy.source = plan.inputs.empty() ? fs::path(toml).replace_extension(source.extension())
                                    : own_folder / source.filename();
  for_each_file_name(copy, [&](std::string& name, lab::FileRole) { name = moved(name); });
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
