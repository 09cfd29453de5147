#pragma once

#include <array>

#include "core/base/source.h"
#include "core/experiment/expression.h"
#include "core/record/experiment.h"

namespace wattlab::lab {

/// Reads a .toml file, or wraps a bare source.
Result<Experiment> load_experiment(const fs::path& path);
Result<Experiment> parse_experiment(const Source& toml);
/// The text of a .toml file that is to be saved in `folder`.
std::string format_experiment(const Experiment& experiment, const fs::path& folder);

/// Applies the variant of that name, or with no name the first, if there is one. It comes before
/// changes from the command line, which it would overrule.
Status choose_variant(Experiment& experiment, std::string_view name);
void choose_first_variant(Experiment& experiment);
/// The `[[launch]]`es with what they inherit, or the one launch of an experiment without any. The
/// entries have their `${}` replaced.
Result<std::vector<LaunchSpec>> launches_of(const Experiment& experiment);

/// Applies `NAME=VALUE`.
Status set_param(Experiment& experiment, std::string_view assignment);

inline constexpr std::size_t max_launches = 1000;
inline constexpr std::string_view default_reference_function = "reference";

/// The words for the fills that have one.
inline constexpr std::array<std::string_view, 4> fill_names{"zeros", "ones", "iota", "random"};
inline constexpr std::array<std::string_view, 3> view_names{"table", "image", "density"};

}  // namespace wattlab::lab
