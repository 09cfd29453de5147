#pragma once

#include "core/mil/program.h"

// A pipeline is a program with a function for each stage, and two attributes that list the stages
// and the outputs. A stage takes each input by name from the latest stage that gives it, or else
// from the caller.

namespace wattlab::mil {

/// The function that runs all of the stages. It is in no text.
inline constexpr std::string_view whole_pipeline = "main";

/// The attributes that make all of a program's functions its stages. With no `outputs`, those are
/// the values that no later stage takes.
Attributes pipeline_attributes(const std::vector<Function>& stages,
                               std::vector<std::string> outputs);

/// Gives a program that has those attributes its `stages`, and the function that joins them. Its
/// ops keep the places that they have in their stages.
Status join_pipeline(Program& program);

}  // namespace wattlab::mil
