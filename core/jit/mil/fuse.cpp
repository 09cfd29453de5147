#include "core/jit/mil/fuse.h"

#include <algorithm>
#include <optional>

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// Keeps a long chain of ops from becoming one enormous loop.
constexpr std::size_t max_merged_formulas = 120;

using Replace = std::function<std::optional<Scalar>(const Formula&)>;

/// Applies `replace` to every part of the formulas, from the leaves up.
Index rewritten(const Index& roots, const Replace& replace) {
  std::unordered_map<const Formula*, Scalar> done;
  for (const Formula* formula : in_order(roots)) {
    Formula copy = *formula;
    for (Scalar& operand : copy.operands) operand = done.at(operand.get());
    const std::optional<Scalar> other = replace(copy);
    done.emplace(formula, other ? *other : Scalar(std::move(copy)));
  }
  Index results;
  for (const Scalar& root : roots) results.push_back(done.at(root.get()));
  return results;
}

Index own_formulas(const Node& node) {
  if (const auto* compute = std::get_if<Compute>(&node.form)) return {compute->formula};
  const auto* update = std::get_if<Update>(&node.form);
  if (update == nullptr) return {};
  Index formulas = update->target;
  formulas.push_back(update->formula);
  return formulas;
}

double iterations(const Node& node) {
  if (const auto* update = std::get_if<Update>(&node.form)) return volume(update->steps);
  return static_cast<double>(volume(node.shape)) * volume(std::get<Compute>(node.form).window);
}

}  // namespace

double steps_of(const Node& node) {
  const Index formulas = own_formulas(node);
  if (formulas.empty()) return 1;
  const auto steps = std::ranges::count_if(in_order(formulas), [](const Formula* formula) {
    return formula->fn != Fn::literal && formula->fn != Fn::counter && formula->fn != Fn::load;
  });
  return iterations(node) * static_cast<double>(steps + 1);
}

Fusion::Fusion(std::span<const Node* const> roots, const std::function<bool(const Node&)>& is_given)
    : is_given_(is_given) {
  Nodes nodes;
  schedule(roots, 0, [&](const Node& node) {
    if (!is_given(node)) nodes.push_back(&node);
    return is_given(node);
  });
  std::ranges::sort(nodes, {}, &Node::id);
  for (const Node* root : roots) reads_[root] += 2;
  for (const Node* node : nodes) count_reads(*node);
  for (const Node* node : nodes) merge_into(*node);

  for (const Node* node : nodes) {
    if (merged_.contains(node)) continue;
    // What is read in a loop is needed until the loop, which comes later than its body.
    for (const Node* read : reads(*node)) {
      std::size_t& last = last_readers_[storage_of(read)];
      last = std::max(last, node->loops != 0 ? SIZE_MAX : node->id);
    }
  }
  for (const Node* root : roots) last_readers_[storage_of(root)] = SIZE_MAX;
}

Nodes Fusion::statements(const Nodes& roots, int depth) const {
  Nodes order = schedule(roots, depth, is_given_);
  std::erase_if(
      order, [&](const Node* node) { return merged_.contains(node) || storage_of(node) != node; });
  return order;
}

Nodes Fusion::members(const Node* statement) const {
  Nodes found{statement};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Node* operand : found[next]->operands) {
      if (merged_.contains(operand)) found.push_back(operand);
    }
  }
  return found;
}

Nodes Fusion::reads(const Node& node) const {
  if (!formulas_.contains(&node)) return node.operands;
  Nodes found;
  if (std::holds_alternative<Update>(node.form)) found.push_back(node.operands[0]);
  for (const Formula* formula : in_order(formulas_.at(&node))) {
    if (formula->fn == Fn::load && formula->source != &node) found.push_back(formula->source);
  }
  return found;
}

/// A use other than a load counts double, so that it keeps its operand whole.
void Fusion::count_reads(const Node& node) {
  const bool computed = std::holds_alternative<Compute>(node.form);
  const bool updated = std::holds_alternative<Update>(node.form);
  for (const Node* operand : node.operands) reads_[operand] += computed || updated ? 1 : 2;
  if (updated) ++reads_[node.operands[0]];
}

void Fusion::merge_into(const Node& reader) {
  const Index formulas = own_formulas(reader);
  if (formulas.empty()) return;
  formulas_[&reader] = rewritten(formulas, [&](const Formula& load) -> std::optional<Scalar> {
    if (load.fn != Fn::load) return std::nullopt;
    const Node& source = *load.source;
    const auto known = formulas_.find(&source);
    if (known == formulas_.end() || reads_[&source] != 1 || !is_plain_map(source) ||
        source.loops != reader.loops || iterations(reader) > iterations(source) ||
        in_order(known->second).size() > max_merged_formulas) {
      return std::nullopt;
    }
    merged_.insert(&source);
    return rewritten(known->second, [&](const Formula& part) -> std::optional<Scalar> {
      if (part.fn != Fn::counter) return std::nullopt;
      return load.operands[part.value.integer];
    })[0];
  });
}

}  // namespace wattlab::jit
