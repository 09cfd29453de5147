#include "core/experiment/experiment.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "core/base/text.h"
#include "core/experiment/names.h"
#include "core/experiment/substitution.h"

namespace wattlab::lab {

Result<Experiment> load_experiment(const fs::path& path) {
  if (is_experiment_file(path)) return parse_experiment(TRY(read_source(path)));
  std::error_code error;
  if (!fs::exists(fs::status(path, error))) {
    return fail(Location{path}, "cannot read the file: {}", error.message());
  }
  return Experiment{.source = path.has_filename() ? path : path.parent_path(),
                    .language = TRY(language_of(path))};
}

Status choose_variant(Experiment& experiment, std::string_view name) {
  std::vector<Variant>& all = experiment.variants;
  if (all.empty() && (name.empty() || name == experiment.variant)) return {};
  const auto found = name.empty() ? all.begin() : std::ranges::find(all, name, &Variant::name);
  if (found == all.end()) {
    return fail(experiment.location(), "there is no variant named '{}'; {}", name,
                all.empty() ? "the experiment has no [[variant]]"
                            : fmt::format("there are {}", fmt::join(names_of(all), ", ")));
  }
  Variant chosen = std::move(*found);
  all.clear();
  experiment.variant = chosen.name;
  if (!chosen.source.empty()) {
    experiment.source = chosen.source;
    experiment.source_location = chosen.source_location;
    experiment.language = chosen.language;
  }
  const LaunchSpec& launch = chosen.launch;
  if (!launch.entry.empty()) experiment.entry = launch.entry;
  if (!launch.grid.empty()) experiment.grid = launch.grid;
  if (!launch.block.empty()) experiment.block = launch.block;
  if (!launch.cluster.empty()) experiment.cluster = launch.cluster;
  if (launch.shared_bytes) experiment.shared_bytes = launch.shared_bytes;
  if (!launch.entry.empty() || !chosen.launches.empty()) experiment.launches = chosen.launches;
  chosen.params.merge(experiment.params);
  experiment.params = std::move(chosen.params);
  return {};
}

void choose_first_variant(Experiment& experiment) {
  std::ignore = choose_variant(experiment, {});  // Only a name can be wrong.
}

Result<std::vector<LaunchSpec>> launches_of(const Experiment& experiment) {
  std::vector<LaunchSpec> launches = experiment.launches;
  if (launches.empty()) launches.push_back({.location = experiment.location()});
  for (LaunchSpec& launch : launches) {
    launch.entry = TRY(substitute(launch.entry.empty() ? experiment.entry : launch.entry,
                                  launch.location, experiment.params));
    if (launch.grid.empty()) launch.grid = experiment.grid;
    if (launch.block.empty()) launch.block = experiment.block;
    if (launch.cluster.empty()) launch.cluster = experiment.cluster;
    if (!launch.shared_bytes) launch.shared_bytes = experiment.shared_bytes;
  }
  return launches;
}

Status set_param(Experiment& experiment, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name(trim(assignment.substr(0, equals)));
  if (equals == std::string_view::npos || name.empty()) {
    return fail("--set takes NAME=VALUE, not '{}'", assignment);
  }
  ParamValue value = parse_param(assignment.substr(equals + 1));
  const auto old = experiment.params.find(name);
  if (old == experiment.params.end()) {
    // A bare source declares nothing, so any name may be one of its parameters.
    if (!experiment.path.empty()) {
      std::vector<std::string_view> names;
      for (const auto& [known, unused] : experiment.params) names.emplace_back(known);
      return fail(experiment.location(), "{} is not one of the [params]{}", name,
                  did_you_mean(name, names));
    }
  } else if (std::holds_alternative<std::string>(old->second)) {
    value = std::string(assignment.substr(equals + 1));
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    const Number number = TRY(evaluate({*text}, experiment.params, Division::exact));
    value = parse_param(wattlab::to_string(number));
  }
  if (old != experiment.params.end() && std::holds_alternative<double>(old->second) &&
      std::holds_alternative<std::int64_t>(value)) {
    value = static_cast<double>(std::get<std::int64_t>(value));
  }
  experiment.params[name] = std::move(value);
  return {};
}

}  // namespace wattlab::lab
