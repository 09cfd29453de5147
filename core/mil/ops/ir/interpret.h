#pragma once

#include <unordered_map>

#include "core/mil/ops/ir/graph.h"

namespace wattlab::mil::ir {

/// The elements of the nodes that have been worked out, each as its node stores them.
using Known = std::unordered_map<const Node*, Tensor>;

/// Works out `roots` on the host, at some 50 million steps a second, and adds them to `known`,
/// which already holds the inputs that they need. False if that would take more than `steps`.
bool interpret(std::span<const Node* const> roots, Known& known, double steps);

}  // namespace wattlab::mil::ir
