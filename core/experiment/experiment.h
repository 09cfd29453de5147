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

/// Applies `NAME=VALUE`.
Status set_param(Experiment& experiment, std::string_view assignment);

/// The words for the fills that have one.
inline constexpr std::array<std::string_view, 4> fill_names{"zeros", "ones", "iota", "random"};
inline constexpr std::array<std::string_view, 3> view_names{"table", "image", "density"};

}  // namespace wattlab::lab
