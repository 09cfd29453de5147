#include "ui/window/examples.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/lab/experiment/experiment.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

std::vector<Example> list_examples(std::string_view folder) {
  const fs::path root = resource_folder() / "examples" / folder;
  std::vector<Example> examples;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(root, error)) {
    if (!lab::is_experiment_file(file.path())) continue;
    const auto experiment = lab::load_experiment(file.path());
    if (!experiment) continue;
    const QString description = to_qt(experiment->description);
    examples.push_back(
        {file.path(), description.section(": ", 0, 0), description.section(": ", 1)});
  }
  const std::string order = read_source(root / "order.txt").value_or(Source{}).text;
  const std::vector<std::string_view> names = split(order, '\n');
  std::ranges::sort(examples, {}, [&](const Example& example) {
    const std::string name = example.path.stem();
    return std::pair(std::ranges::find(names, name) - names.begin(), name);
  });
  return examples;
}

bool is_shipped(const fs::path& file) {
  std::error_code error;
  const fs::path resources = fs::weakly_canonical(resource_folder(), error);
  const fs::path inside = fs::weakly_canonical(file, error).lexically_relative(resources);
  return !inside.empty() && *inside.begin() != "..";
}

}  // namespace wattlab::ui
