#include "core/jit/mil/dependence.h"

#include <unordered_map>
#include <unordered_set>

namespace wattlab::jit {

using namespace mil::ir;

namespace {

using NodeList = std::vector<const Node*>;

/// The nodes that the elements of `roots` are worked out from, and those themselves.
NodeList sources_of(NodeList roots, const std::unordered_map<const Node*, NodeList>& carried) {
  NodeList reached;
  std::unordered_set<const Node*> seen;
  while (!roots.empty()) {
    const Node* node = roots.back();
    roots.pop_back();
    if (!seen.insert(node).second) continue;
    reached.push_back(node);
    const auto found = carried.find(node);
    const NodeList& sources = found == carried.end() ? node->operands : found->second;
    roots.insert(roots.end(), sources.begin(), sources.end());
  }
  return reached;
}

/// The nodes whose elements `node` uses as an index or as the condition of a loop.
NodeList deciders_of(const Node& node) {
  if (const auto* loop = std::get_if<Loop>(&node.form)) return {loop->condition};
  Index formulas;
  Index places;
  if (const auto* compute = std::get_if<Compute>(&node.form)) formulas = {compute->formula};
  if (const auto* update = std::get_if<Update>(&node.form)) {
    formulas = {update->formula};
    places = update->target;
  }
  for (const Formula* formula : in_order(formulas)) {
    if (formula->fn != Fn::load) continue;
    places.insert(places.end(), formula->operands.begin(), formula->operands.end());
  }
  NodeList deciders;
  for (const Formula* formula : in_order(places)) {
    if (formula->fn == Fn::load) deciders.push_back(formula->source);
  }
  return deciders;
}

}  // namespace

std::map<std::size_t, Dependence> find_dependences(const GraphSlice& slice) {
  const NodeList needed = sources_of(slice.roots(), {});
  NodeList deciders;
  // What each variable of a loop, and its last value, is given.
  std::unordered_map<const Node*, NodeList> carried;
  for (const Node* node : needed) {
    const NodeList own = deciders_of(*node);
    deciders.insert(deciders.end(), own.begin(), own.end());
    if (const auto* loop = std::get_if<Loop>(&node->form)) {
      for (std::size_t i = 0; i < loop->variables.size(); ++i) {
        carried[loop->variables[i]] = {loop->initial[i], loop->next[i]};
      }
    } else if (const auto* result = std::get_if<LoopResult>(&node->form)) {
      carried[node] = {std::get<Loop>(node->operands[0]->form).variables[result->number]};
    }
  }
  std::map<std::size_t, Dependence> found;
  const auto mark = [&](const NodeList& nodes, Dependence dependence) {
    for (const Node* node : nodes) {
      if (const auto* input = std::get_if<Input>(&node->form)) found[input->number] = dependence;
    }
  };
  mark(needed, Dependence::values);
  mark(sources_of(std::move(deciders), carried), Dependence::control);
  return found;
}

}  // namespace wattlab::jit
