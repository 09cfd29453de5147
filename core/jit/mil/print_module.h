#pragma once

#include <string>

#include "core/jit/mil/pool.h"
#include "core/jit/mil/probe.h"

namespace wattlab::jit {

/// What a function should compute, and what it may take as given.
struct GraphSlice {
  /// No two are the same, and none is given.
  std::vector<const mil::ir::Node*> results;
  /// For each input that is a state, what to leave in it.
  std::vector<std::pair<const mil::ir::Node*, const mil::ir::Node*>> states;
  /// True of every input and constant, at least.
  std::function<bool(const mil::ir::Node&)> is_given;
  /// Null unless the model is profiled.
  Probe* probe = nullptr;

  std::vector<const mil::ir::Node*> roots() const;
  /// The given nodes that it reads.
  std::vector<const mil::ir::Node*> needs() const;
};

struct PrintedModule {
  /// Its entry is `@main`.
  std::string text;
  /// The states, as memrefs, then the other given nodes that it reads and that are in no pool. The
  /// pools follow them.
  std::vector<const mil::ir::Node*> parameters;
};

/// As linalg and scf on tensors.
PrintedModule print_module(const GraphSlice& slice, const WeightPools& weights);

}  // namespace wattlab::jit
