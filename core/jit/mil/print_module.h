#pragma once

#include <string>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::jit {

/// What a function should compute, and what it may take as given.
struct GraphSlice {
  /// No two are the same, and none is given.
  std::vector<const mil::ir::Node*> results;
  /// For each input that is a state, what to leave in it.
  std::vector<std::pair<const mil::ir::Node*, const mil::ir::Node*>> states;
  /// True of every input and constant, at least.
  std::function<bool(const mil::ir::Node&)> is_given;
};

struct PrintedModule {
  /// Its entry is `@main`.
  std::string text;
  /// The states, as memrefs, and then the other given nodes that it reads, as tensors.
  std::vector<const mil::ir::Node*> parameters;
};

/// As linalg and scf on tensors.
PrintedModule print_module(const GraphSlice& slice);

}  // namespace wattlab::jit
