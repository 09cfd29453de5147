#pragma once

#include <span>

#include "core/experiment/experiment.h"

namespace wattlab::ui {

/// Null if there is none of that name.
const lab::Variant* find_variant(const lab::Experiment& whole, std::string_view name);

/// The experiment with the variant of that name applied, or else the first.
lab::Experiment with_variant(lab::Experiment whole, std::string_view name);

/// The reverse. Each key of `chosen` goes to its variant if that has the key, and otherwise to the
/// experiment. A variant that `whole` lacks is added.
void fold_variant(lab::Experiment& whole, lab::Experiment chosen);

/// The experiment's own source, and then each that a variant has.
std::vector<std::string> sources_of(const lab::Experiment& whole);
void for_each_source(lab::Experiment& whole, const std::function<void(std::string&)>& visit);

/// What any of the variants reads, at any of a sweep's `points`.
std::vector<fs::path> files_of_all_variants(const lab::Experiment& whole,
                                            std::span<const lab::Params> points = {});

}  // namespace wattlab::ui
