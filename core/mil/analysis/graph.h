#pragma once

#include <vector>

#include "core/mil/scope.h"

namespace wattlab::mil {

using NodeId = std::size_t;

enum class NodeKind { input, operation, output };

/// A constant that is shown as part of the op that uses it.
struct FoldedConstant {
  const Input* input = nullptr;
  const Operand* operand = nullptr;
  const Type* type = nullptr;
  /// Null for a literal written in place.
  const Operation* definition = nullptr;
};

struct GraphNode {
  NodeKind kind = NodeKind::operation;
  /// Set for an op; `variable` is set for the others.
  const Operation* operation = nullptr;
  const Variable* variable = nullptr;
  Position position;
  std::vector<FoldedConstant> constants;

  std::string_view name() const { return operation ? operation->name() : variable->name; }
  /// What it makes or stands for.
  std::span<const Variable> values() const;
};

struct GraphEdge {
  NodeId from = 0;
  NodeId to = 0;
  const Variable* value = nullptr;
};

/// The flow of data through a function. Every edge leads to a later node. The ops of a nested
/// block come before the op that holds them, into which their results flow.
struct Graph {
  std::vector<GraphNode> nodes;
  std::vector<GraphEdge> edges;
};

Graph build_graph(const Function& function);

}  // namespace wattlab::mil
