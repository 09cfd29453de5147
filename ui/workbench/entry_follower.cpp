#include "ui/workbench/entry_follower.h"

#include <algorithm>

#include "core/experiment/arguments.h"
#include "core/experiment/suggestions.h"

namespace wattlab::ui {
namespace {

std::string spelling(const Signature& entry) { return to_string(entry); }

/// What the signature tells is left out, so that it follows the signature through later edits.
std::vector<lab::ValueSpec> suggest_all(const Signature& entry, lab::Language language) {
  std::vector<lab::ValueSpec> specs = lab::suggest_arguments(entry, language);
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    const Parameter& parameter = entry.parameters[i];
    lab::ValueSpec& spec = specs[i];
    if (parameter.type) spec.type.reset();
    if (parameter.shape && std::ranges::count(*parameter.shape, dynamic_size) == 0)
      spec.shape.reset();
    if (entry.matched_by_name && parameter.passing == Passing::buffer) spec.content.emplace();
  }
  return specs;
}

}  // namespace

bool shares_arguments(const lab::Experiment& experiment) {
  return !experiment.launches.empty() || !experiment.variant.empty();
}

bool EntryFollower::follow(lab::Experiment& experiment, const Description& description) {
  if (description.entries.empty()) return false;
  auto chosen = lab::choose_entry(experiment, description);
  // An entry that is named wrongly is left for the run to explain; one being renamed is not.
  if (!chosen && !shares_arguments(experiment) &&
      (experiment.entry.empty() || (entry_ && entry_->name == experiment.entry))) {
    chosen = description.entries.front();
    experiment.entry = description.entries.size() > 1 ? chosen->name : "";
  }
  const auto key = [](const VariableDeclaration& v) { return std::tie(v.name, v.type, v.bytes); };
  const bool same_source =
      std::ranges::equal(source_.entries, description.entries, {}, spelling, spelling) &&
      std::ranges::equal(source_.variables, description.variables, {}, key, key);
  source_ = description;
  if (!chosen || (entry_ && spelling(*entry_) == spelling(*chosen))) return !same_source;

  if (shares_arguments(experiment)) {
    entry_ = std::move(*chosen);
    return true;
  }
  if (entry_) {
    rearrange(experiment, *chosen);
  } else if (experiment.arguments.empty()) {
    experiment.arguments = suggest_all(*chosen, experiment.language);
    if (!chosen->parameters.empty()) lab::suggest_launch(*chosen, experiment);
  }
  if (auto results = lab::match_results(experiment, *chosen)) experiment.results = *results;
  entry_ = std::move(*chosen);
  return true;
}

void EntryFollower::rearrange(lab::Experiment& experiment, const Signature& entry) {
  const std::vector<Parameter>& before = entry_->parameters;
  const auto matched = lab::match_arguments(experiment, *entry_);
  // Arguments that did not fit the old signature may be what the edit is catching up with.
  if (!matched) return;
  const std::vector<lab::ValueSpec>& old = *matched;
  for (std::size_t i = 0; i < old.size(); ++i) remembered_[before[i].name] = old[i];

  std::vector<lab::ValueSpec> tensors = experiment.arguments;
  std::erase_if(tensors, [&](auto& spec) { return !is_only_mapped(experiment, *entry_, spec); });

  experiment.arguments = suggest_all(entry, experiment.language);
  const bool only_renamed = entry.name == entry_->name && old.size() == entry.parameters.size();
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    const std::string& name = entry.parameters[i].name;
    if (const auto kept = remembered_.find(name); kept != remembered_.end()) {
      experiment.arguments[i] = kept->second;
    } else if (only_renamed) {
      experiment.arguments[i] = old[i];
      experiment.arguments[i].name = name;
    }
  }
  // A buffer that only tensor maps reach has no parameter, and stays for as long as a map is of it.
  tensors.insert(tensors.end(), experiment.arguments.begin() + std::ssize(entry.parameters),
                 experiment.arguments.end());
  experiment.arguments.resize(entry.parameters.size());
  for (const lab::ValueSpec& tensor : tensors) {
    if (std::ranges::count(experiment.arguments, tensor.name, &lab::ValueSpec::name) > 0) continue;
    experiment.arguments.push_back(tensor);
    if (!is_only_mapped(experiment, entry, tensor)) experiment.arguments.pop_back();
  }
  const bool switched = entry.name != entry_->name &&
                        std::ranges::count(source_.entries, entry_->name, &Signature::name) > 0;
  if (switched) {
    results_by_entry_[entry_->name] =
        std::exchange(experiment.results, results_by_entry_[entry.name]);
  }
  if (entry.matched_by_name) {
    std::erase_if(experiment.results, [&](const lab::ValueSpec& spec) {
      return std::ranges::count(entry.results, spec.name, &Parameter::name) == 0;
    });
  } else if (experiment.results.size() > entry.results.size()) {
    experiment.results.resize(entry.results.size());
  }
}

}  // namespace wattlab::ui
