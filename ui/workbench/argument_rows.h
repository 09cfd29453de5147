#pragma once

#include "ui/workbench/entry_follower.h"

namespace wattlab::ui {

/// A line of the table of arguments.
struct ArgumentRow {
  enum class List { arguments, globals, results };

  List list = List::arguments;
  /// The place in that list, and then in the fields of each struct on the way.
  std::vector<std::size_t> place;
  /// As a run names it, such as `span.data`.
  std::string name;
  /// What the source says of it.
  std::optional<Parameter> parameter;
  std::optional<VariableDeclaration> variable;

  bool is_field() const { return place.size() > 1; }
  std::vector<lab::ValueSpec>& siblings_in(lab::Experiment& experiment) const;
  lab::ValueSpec& spec_in(lab::Experiment& experiment) const {
    return siblings_in(experiment)[place.back()];
  }
};

/// The arguments, the variables and the results. A struct's fields follow it.
std::vector<ArgumentRow> list_rows(const lab::Experiment& experiment, const Declarations& declared);

/// First guesses at what the launches need and the shared arguments lack.
std::vector<lab::ValueSpec> missing_arguments(const lab::Experiment& experiment,
                                              const Declarations& declared);
/// The same for the module's variables that the experiment does not set.
std::vector<lab::ValueSpec> unset_variables(const lab::Experiment& experiment,
                                            const Declarations& declared);

}  // namespace wattlab::ui
