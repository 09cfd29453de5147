#include "core/jit/mil/stopwatch.h"

#include "core/mil/ops/lowering.h"

namespace wattlab::jit {

void Stopwatch::attach(mil::Lowered& lowered, const GraphSlice& /*slice*/,
                       const StageCompiler& /*compiler*/) {
  groups_.clear();
  owners_ = {{0, nullptr}};
  for (const mil::LoweredOp& op : lowered.ops) owners_[op.first_node] = op.operation;
}

bool Stopwatch::times(const Nodes& group) {
  auto& steps = groups_.emplace_back().steps;
  for (const mil::ir::Node* node : group) {
    steps[std::prev(owners_.upper_bound(node->id))->second] += steps_of(*node);
  }
  return true;
}

void Stopwatch::tick() {
  const Instant now = Clock::now();
  Seconds& least = groups_[next_++].least;
  least = std::min<Seconds>(least, now - std::exchange(last_tick_, now));
}

std::map<const mil::Operation*, Stopwatch::OpTime> Stopwatch::times_by_op() const {
  std::map<const mil::Operation*, OpTime> by_op;
  for (const auto& [steps, least] : std::span(groups_).first(next_)) {
    double all = 0;
    for (const auto& [operation, count] : steps) all += count;
    for (const auto& [operation, count] : steps) {
      OpTime& time = by_op[operation];
      (steps.size() == 1 ? time.own : time.shared) += least * (count / all);
    }
  }
  return by_op;
}

}  // namespace wattlab::jit
