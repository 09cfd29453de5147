#pragma once

#include <QString>
#include <vector>

#include "core/experiment/experiment.h"

namespace wattlab::ui {

struct Example {
  fs::path path;
  QString title;
  QString sentence;
  fs::path source;
  lab::Language language = lab::Language::ptx;
};

/// The experiments in a folder of `resources/examples`, in the order of its `order.txt` and then by
/// name. Each opens with the comment "Title: sentence".
std::vector<Example> list_examples(std::string_view folder);
std::vector<Example> all_examples();

/// The small experiment that New starts from.
fs::path starter_for(lab::Language language);
bool is_starter(const fs::path& file);

/// Where the shipped files of an experiment go when it is saved as the user's own.
struct ExampleCopy {
  /// With the new paths.
  lab::Experiment experiment;
  /// Where the source in the editor goes.
  fs::path source;
  /// From and to, for each file but the experiment and that source.
  std::vector<std::pair<fs::path, fs::path>> inputs;
};

/// `source`, which is in the editor, takes the name of `toml`. If there are other files, they all
/// get a folder of that name.
ExampleCopy plan_copy(const lab::Experiment& experiment, const fs::path& source,
                      const fs::path& toml);
Status copy_inputs(const ExampleCopy& plan);

}  // namespace wattlab::ui
