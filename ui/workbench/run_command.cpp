#include "ui/workbench/run_command.h"

#include <algorithm>

#include "core/backend/devices.h"
#include "core/base/shell.h"
#include "core/experiment/experiment.h"
#include "ui/workbench/experiment_text.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

using Words = std::vector<std::string>;

/// Adds a flag for each difference that has one, and takes that difference out of `stored`.
void add_differences(const lab::Experiment& wanted, lab::Experiment& stored, Words& words) {
  if (wanted.entry != stored.entry && !wanted.entry.empty()) {
    words.insert(words.end(), {"--entry", stored.entry = wanted.entry});
  }
  for (const auto& [name, value] : wanted.params) {
    const auto old = stored.params.find(name);
    if (old != stored.params.end() && old->second == value) continue;
    const std::string assignment = name + "=" + lab::to_string(value);
    if (lab::set_param(stored, assignment)) words.insert(words.end(), {"--set", assignment});
  }
}

void add_mlir_differences(const lab::MlirSpec& wanted, lab::MlirSpec& stored, Words& words) {
  if (wanted.pipeline != stored.pipeline && !wanted.pipeline.empty()) {
    words.insert(words.end(), {"--pipeline", stored.pipeline = wanted.pipeline});
  }
  if (wanted.opt_level != stored.opt_level) {
    stored.opt_level = wanted.opt_level;
    words.push_back(fmt::format("-O{}", wanted.opt_level.value_or(MlirOptions().opt_level)));
  }
}

void add_mode(const lab::Job& job, Words& words) {
  const auto add_if = [&](bool wanted, const char* flag) {
    if (wanted) words.emplace_back(flag);
  };
  add_if(job.options.sanitize, "--sanitize");
  add_if(job.options.profile, "--profile");
  add_if(!job.measure, "--once");
  if (!job.measure) return;
  add_if(!job.measure->energy_window, "--no-energy");
  add_if(job.measure->conditions.cold_cache, "--cold");
  add_if(job.measure->conditions.restore_inputs, "--restore");
}

}  // namespace

RunCommand command_for(const lab::Job& job, lab::Experiment stored, std::string_view via) {
  std::error_code ignored;
  Words words{"wattlab", "run", fs::absolute(job.experiment.location().file, ignored), "--device",
              std::string(lab::without_host(job.device))};
  if (!via.empty()) words.insert(words.end(), {"--via", std::string(via)});
  if (const std::string& variant = job.experiment.variant; !variant.empty()) {
    words.insert(words.end(), {"--variant", variant});
    stored = with_variant(std::move(stored), variant);
  }
  add_differences(job.experiment, stored, words);
  add_mlir_differences(job.experiment.mlir, stored.mlir, words);
  add_mode(job, words);
  for (std::string& word : words) word = shell_word(word);
  return {fmt::format("{}", fmt::join(words, " ")), same_experiment(job.experiment, stored)};
}

}  // namespace wattlab::ui
