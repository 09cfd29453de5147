#include "core/mil/analysis/graph.h"

#include <unordered_map>
#include <unordered_set>

namespace wattlab::mil {
namespace {

class GraphBuilder {
 public:
  Graph build(const Function& function) && {
    add_parameters(function.parameters);
    add_operations(function.body);
    for (const Operand& result : function.body.results) {
      const Origin& origin = origins_.at(result.name);
      if (origin.node) graph_.edges.push_back({*origin.node, graph_.nodes.size(), origin.variable});
      graph_.nodes.push_back({NodeKind::output, nullptr, origin.variable, result.position, {}});
    }
    return std::move(graph_);
  }

 private:
  /// Where a value comes from: a node, or else a constant op.
  struct Origin {
    const Variable* variable = nullptr;
    std::optional<NodeId> node;
    const Operation* constant = nullptr;
  };

  void add_parameters(const std::vector<Variable>& parameters) {
    for (const Variable& parameter : parameters) {
      origins_[parameter.name] = {&parameter, graph_.nodes.size()};
      graph_.nodes.push_back({NodeKind::input, nullptr, &parameter, parameter.position, {}});
    }
  }

  void add_operations(const Block& block) {
    for (const Operation& operation : block.operations) {
      const bool folded = is_constant(operation);
      if (!folded) add_operation(operation);
      for (const Variable& output : operation.outputs) {
        origins_[output.name] =
            folded ? Origin{&output, {}, &operation} : Origin{&output, graph_.nodes.size() - 1};
      }
    }
  }

  void add_operation(const Operation& operation) {
    GraphNode node{.operation = &operation, .position = operation.position};
    std::vector<Origin> sources;
    for (const Input& input : operation.inputs) {
      for (const Operand& operand : input.operands) {
        if (operand.literal) {
          node.constants.push_back({&input, &operand, &operand.literal->type});
        } else if (const Origin& origin = origins_.at(operand.name); origin.node) {
          sources.push_back(origin);
        } else {
          node.constants.push_back({&input, &operand, &origin.variable->type, origin.constant});
        }
      }
    }
    for (const Block& block : operation.blocks) {
      add_parameters(block.parameters);
      add_operations(block);
      for (const Operand& result : block.results) sources.push_back(origins_.at(result.name));
    }
    std::unordered_set<const Variable*> seen;
    for (const Origin& source : sources) {
      if (!source.node || !seen.insert(source.variable).second) continue;
      graph_.edges.push_back({*source.node, graph_.nodes.size(), source.variable});
    }
    graph_.nodes.push_back(std::move(node));
  }

  Graph graph_;
  std::unordered_map<std::string_view, Origin> origins_;
};

}  // namespace

std::span<const Variable> GraphNode::values() const {
  return operation != nullptr ? std::span(operation->outputs) : std::span(variable, 1);
}

Graph build_graph(const Function& function) { return GraphBuilder().build(function); }

}  // namespace wattlab::mil
