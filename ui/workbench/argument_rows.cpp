#include "ui/workbench/argument_rows.h"

#include <algorithm>

#include "core/experiment/arguments.h"

namespace wattlab::ui {
namespace {

using List = ArgumentRow::List;

template <typename Named>
std::optional<Named> find_named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

bool has_named(const std::vector<lab::ValueSpec>& specs, std::string_view name) {
  return std::ranges::count(specs, name, &lab::ValueSpec::name) > 0;
}

/// Arguments go in order if there are as many as parameters, and not all have a parameter's name.
/// That can also be so by chance while some are being added.
enum class InOrder { as_a_run_has_it, only_if_no_name_matches };

/// The parameters of every launch, each under the name of the argument that it takes.
std::vector<Parameter> taken_by_name(const lab::Experiment& experiment,
                                     const Declarations& declared, InOrder rule) {
  std::vector<Parameter> taken;
  if (!shares_arguments(experiment)) return taken;
  for (const lab::LaunchSpec& launch :
       lab::launches_of(experiment).value_or(std::vector<lab::LaunchSpec>())) {
    auto entry = lab::choose_entry(experiment, launch, declared.source);
    if (!entry) continue;
    std::vector<Parameter>& parameters = entry->parameters;
    const auto is_given = [&](const Parameter& p) {
      return has_named(experiment.arguments, p.name);
    };
    if (launch.arguments) {
      parameters.resize(std::min(parameters.size(), launch.arguments->size()));
      for (std::size_t i = 0; i < parameters.size(); ++i)
        parameters[i].name = (*launch.arguments)[i].text;
    } else if (!entry->matched_by_name && parameters.size() == experiment.arguments.size() &&
               (rule == InOrder::as_a_run_has_it ? !std::ranges::all_of(parameters, is_given)
                                                 : std::ranges::none_of(parameters, is_given))) {
      for (std::size_t i = 0; i < parameters.size(); ++i)
        parameters[i].name = experiment.arguments[i].name;
    }
    std::ranges::move(parameters, std::back_inserter(taken));
  }
  return taken;
}

std::optional<Parameter> paired(const Signature& entry, const std::vector<Parameter>& all,
                                const lab::ValueSpec& spec, std::size_t index) {
  if (entry.matched_by_name) return find_named(all, spec.name);
  return index < all.size() ? std::optional(all[index]) : std::nullopt;
}

void add_with_fields(ArgumentRow row, const lab::ValueSpec& spec, std::vector<ArgumentRow>& rows) {
  rows.push_back(row);
  row.place.emplace_back();
  for (const lab::ValueSpec& field : spec.fields) {
    const std::string name = field.name.empty() ? std::to_string(row.place.back()) : field.name;
    add_with_fields({row.list, row.place, row.name + '.' + name}, field, rows);
    ++row.place.back();
  }
}

}  // namespace

std::vector<lab::ValueSpec>& ArgumentRow::siblings_in(lab::Experiment& experiment) const {
  auto* siblings = std::array{&experiment.arguments, &experiment.globals, &experiment.results}.at(
      static_cast<std::size_t>(list));
  for (std::size_t i = 0; i + 1 < place.size(); ++i) siblings = &(*siblings)[place[i]].fields;
  return *siblings;
}

std::vector<ArgumentRow> list_rows(const lab::Experiment& experiment,
                                   const Declarations& declared) {
  const Signature entry = declared.entry.value_or(Signature());
  const std::vector<Parameter> taken =
      taken_by_name(experiment, declared, InOrder::as_a_run_has_it);
  std::vector<ArgumentRow> rows;
  const auto add = [&](ArgumentRow row, const lab::ValueSpec& spec, std::string_view noun) {
    row.name = spec.name.empty() && row.parameter ? row.parameter->name : spec.name;
    if (row.name.empty()) row.name = fmt::format("{}{}", noun, row.place.front());
    add_with_fields(std::move(row), spec, rows);
  };
  for (std::size_t i = 0, passed = 0; const lab::ValueSpec& spec : experiment.arguments) {
    const bool goes_by_name = (shares_arguments(experiment) && !spec.name.empty()) ||
                              lab::is_only_mapped(experiment, entry, spec);
    add({List::arguments,
         {i},
         {},
         goes_by_name ? find_named(taken, spec.name)
                      : paired(entry, entry.parameters, spec, passed++)},
        spec, "arg");
    ++i;
  }
  for (std::size_t i = 0; const lab::ValueSpec& spec : experiment.globals) {
    add({List::globals, {i++}, {}, {}, find_named(declared.source.variables, spec.name)}, spec,
        "global");
  }
  for (std::size_t i = 0; const lab::ValueSpec& spec : experiment.results) {
    add({List::results, {i}, {}, paired(entry, entry.results, spec, i)}, spec, "result");
    ++i;
  }
  return rows;
}

std::vector<lab::ValueSpec> missing_arguments(const lab::Experiment& experiment,
                                              const Declarations& declared) {
  std::vector<lab::ValueSpec> missing;
  for (const Parameter& parameter :
       taken_by_name(experiment, declared, InOrder::only_if_no_name_matches)) {
    const bool is_a_number =
        lab::evaluate({parameter.name}, experiment.params, lab::Division::exact).has_value();
    if (parameter.name.empty() || (is_a_number && !experiment.params.contains(parameter.name)) ||
        has_named(experiment.arguments, parameter.name) || has_named(missing, parameter.name)) {
      continue;
    }
    missing.push_back(lab::suggest_argument(parameter));
    lab::Content& content = missing.back().content.value();
    if (is_a_number && content.kind == lab::ContentKind::scalar)
      content.numbers = {{parameter.name}};
  }
  return missing;
}

std::vector<lab::ValueSpec> unset_variables(const lab::Experiment& experiment,
                                            const Declarations& declared) {
  std::vector<lab::ValueSpec> unset;
  for (const auto& [name, type, bytes] : declared.source.variables) {
    if (has_named(experiment.globals, name)) continue;
    unset.push_back({.name = name, .content = lab::Content{}});
    if (!type)
      unset.back().type =
          bytes % size_of(ElementType::f32) == 0 ? ElementType::f32 : ElementType::u8;
  }
  return unset;
}

}  // namespace wattlab::ui
