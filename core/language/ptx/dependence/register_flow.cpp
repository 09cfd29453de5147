#include "core/language/ptx/dependence/register_flow.h"

namespace wattlab::ptx {
namespace {

/// Following every register through every block could take quadratic time. Past this many edges,
/// a read is taken to see all the writes of its register.
constexpr std::size_t base_budget = 1 << 17;
constexpr std::size_t budget_per_write = 8;

}  // namespace

void RegisterFlow::begin_block() { current_ = add_block(); }

void RegisterFlow::fall_through() {
  const Block before = std::exchange(current_, add_block());
  predecessors_[current_].push_back(before);
}

void RegisterFlow::place(SymbolId label) {
  jump(label);
  current_ = block_of(label);
}

void RegisterFlow::add_edge(SymbolId from, SymbolId to) {
  const Block source = block_of(from);
  const Block target = block_of(to);
  predecessors_[target].push_back(source);
}

void RegisterFlow::jump(SymbolId label) {
  const Block target = block_of(label);
  predecessors_[target].push_back(current_);
}

RegisterFlow::Node RegisterFlow::read(SymbolId reg, const Guard& guard) {
  return held(current_, reg, guard);
}

void RegisterFlow::write(SymbolId reg, Node value, const Guard& guard) {
  Node after = value;
  if (guard) {
    after = graph_.add_node();
    graph_.connect(value, after);
    graph_.connect(read(reg, Guard({guard->first, !guard->second})), after);
  }
  last_writes_[key(current_, reg)] = {after, value, guard};
  AllWrites& all = all_writes_[reg];
  if (all.count++ == 0) all.node = graph_.add_node();
  graph_.connect(value, all.node);
}

void RegisterFlow::resolve() {
  const std::size_t budget = base_budget + budget_per_write * last_writes_.size();
  std::size_t spent = 0;
  while (!unresolved_.empty()) {
    const auto [block, reg, node] = unresolved_.back();
    unresolved_.pop_back();
    const auto all = all_writes_.find(reg);
    if (all == all_writes_.end()) continue;
    if (all->second.count == 1 || spent > budget) {
      graph_.connect(all->second.node, node);
      continue;
    }
    for (const Block before : predecessors_[block]) graph_.connect(held(before, reg, {}), node);
    spent += predecessors_[block].size();
  }
}

RegisterFlow::Block RegisterFlow::add_block() {
  predecessors_.emplace_back();
  return predecessors_.size() - 1;
}

RegisterFlow::Block RegisterFlow::block_of(SymbolId label) {
  const auto [entry, is_new] = labels_.try_emplace(label);
  if (is_new) entry->second = add_block();
  return entry->second;
}

RegisterFlow::Node RegisterFlow::held(Block block, SymbolId reg, const Guard& guard) {
  if (const auto last = last_writes_.find(key(block, reg)); last != last_writes_.end()) {
    return last->second.guard == guard ? last->second.value : last->second.held;
  }
  const auto [entry, is_new] = incoming_.try_emplace(key(block, reg));
  if (is_new) {
    entry->second = graph_.add_node();
    unresolved_.push_back({block, reg, entry->second});
  }
  return entry->second;
}

}  // namespace wattlab::ptx
