#include "app/python_experiment.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "app/job_flags.h"
#include "core/experiment/arguments.h"
#include "core/experiment/content.h"
#include "core/experiment/names.h"
#include "core/experiment/resolve.h"

namespace wattlab::app {
namespace {

using Specs = std::vector<lab::ValueSpec>;

/// Where the names are not the parameters' own, as with PTX and MLIR, they are taken in order.
Status order_arguments(Specs& specs, const Signature& entry) {
  const std::vector<Parameter>& parameters = entry.parameters;
  const auto place = [&](const lab::ValueSpec& spec) {
    return std::ranges::find(parameters, spec.name, &Parameter::name) - parameters.begin();
  };
  const auto is_known = [&](const lab::ValueSpec& spec) {
    return place(spec) < std::ssize(parameters);
  };
  if (std::ranges::all_of(specs, is_known)) std::ranges::sort(specs, {}, place);
  if (entry.matched_by_name || std::ranges::none_of(specs, is_known)) return {};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const bool is_missing =
        std::ranges::count(specs, parameters[i].name, &lab::ValueSpec::name) == 0;
    // One of another name may stand in its place.
    if (is_missing && (specs.size() != parameters.size() || is_known(specs[i]))) {
      return fail("args has no {}, which {} takes", parameters[i].name, to_string(entry));
    }
  }
  return {};
}

Status order_results(Specs& specs, const lab::Experiment& experiment, const Signature& entry) {
  if (specs.empty() || entry.matched_by_name) return {};
  if (entry.results.empty()) {
    return fail("expect names {}, which is not among the args: {}", specs.front().name,
                fmt::join(lab::names_of(experiment.arguments), ", "));
  }
  Specs all = TRY(lab::match_results({}, entry));
  for (const lab::ValueSpec& spec : specs) {
    const auto place = std::ranges::find(all, spec.name, &lab::ValueSpec::name);
    if (place == all.end()) return {};
    *place = spec;
  }
  specs = std::move(all);
  return {};
}

Status add_tolerance(lab::ValueSpec& spec, std::optional<ElementType> type) {
  for (lab::ValueSpec& field : spec.fields) TRY(add_tolerance(field, std::nullopt));
  if (!spec.expect || spec.tolerance) return {};
  const LazyTensor want =
      TRY(spec.expect->kind == lab::ContentKind::file
              ? lab::open_content_file(*spec.expect, {})
              : lab::generate_lazily(*spec.expect, ElementType::f64,
                                     {std::ssize(spec.expect->numbers)}, {}, 0));
  if (spec.content && spec.content->kind == lab::ContentKind::file) {
    type = TRY(lab::open_content_file(*spec.content, {})).type;
  }
  type = spec.type.value_or(type.value_or(want.type));
  if (is_float(*type)) spec.tolerance = TRY(default_tolerance(*type, want));
  return {};
}

}  // namespace

Status fit_to_entry(lab::Experiment& experiment, const lab::Run& described) {
  const Signature entry =
      TRY(lab::choose_entry(experiment, {described.entries, described.default_entry}));
  if (experiment.launches.empty()) TRY(order_arguments(experiment.arguments, entry));
  TRY(order_results(experiment.results, experiment, entry));
  const auto tolerate = [](Specs& specs, const std::vector<Parameter>& all) -> Status {
    for (std::size_t i = 0; i < specs.size(); ++i) {
      const auto named = std::ranges::find(all, specs[i].name, &Parameter::name);
      const std::size_t index = named != all.end() ? named - all.begin() : i;
      TRY(add_tolerance(specs[i], index < all.size() ? all[index].type : std::nullopt));
    }
    return {};
  };
  TRY(tolerate(experiment.arguments, entry.parameters));
  TRY(tolerate(experiment.globals, {}));
  return tolerate(experiment.results, entry.results);
}

Status save_experiment(lab::Job job, const fs::path& scratch, const fs::path& file) {
  if (!lab::is_experiment_file(file)) return fail(Location{file}, "the name must end in .toml");
  WritePlan plan = plan_reading({&job, 1});
  TRY(plan.add(file, "save"));
  const fs::path folder = file.parent_path() / (file.stem().string() + "_files");
  std::vector<std::string*> names{&job.experiment.source};
  lab::for_each_file_name(job.experiment,
                          [&](std::string& name, lab::FileRole) { names.push_back(&name); });
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  for (std::string* name : names) {
    if (!fs::equivalent(fs::path(*name).parent_path().parent_path(), scratch, error)) continue;
    const fs::path copy = folder / fs::path(*name).filename();
    TRY(plan.add(copy, "save"));
    fs::create_directories(folder, error);
    TRY(write_file(copy, as_chars(TRY(map_file(*name)).bytes)));
    *name = copy;
  }
  return write_file(file, lab::format_experiment(job.experiment, file.parent_path()));
}

}  // namespace wattlab::app
