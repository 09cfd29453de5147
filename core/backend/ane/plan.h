#pragma once

#include "core/backend/ane/engine.h"
#include "core/kernel/kernel.h"
#include "core/mil/ane/chip.h"
#include "core/mil/program.h"

namespace wattlab::ane {

/// One function, rewritten as the engine takes it: named `main`, with fixed shapes, the watched
/// values as outputs, and each state as an input and, if it is written, an output.
struct Plan {
  mil::Program program;
  /// The versions of MIL to print it in, in turn, until one compiles.
  std::vector<std::string> versions;
  WeightFiles weights;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// For each written state, the output that holds its next contents.
  std::map<std::string, std::string> next_states;
  /// The function's results, then the watched values.
  std::vector<std::string> results;
};

Result<Plan> make_plan(const mil::Program& program, const CompileRequest& request,
                       const std::optional<mil::Chip>& chip);

}  // namespace wattlab::ane
