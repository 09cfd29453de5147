#include "core/mil/ops/ir/interpret.h"

#include <algorithm>

namespace wattlab::mil::ir {
namespace {

/// What a node costs before its first element.
constexpr double node_steps = 50;

/// Moves to the next index in row-major order. False after the last.
bool next_index(std::span<std::int64_t> index, const Shape& shape) {
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (++index[i] < shape[i]) return true;
    index[i] = 0;
  }
  return false;
}

Number to_number(Cell cell, ElementType type) {
  return is_float(type) ? Number(double{cell.real}) : Number(cell.integer);
}

/// Formulas laid out so that one pass evaluates them all.
class Tape {
 public:
  Tape(const std::vector<Scalar>& roots, const Known& known) {
    std::unordered_map<const Formula*, std::size_t> places;
    for (const Formula* formula : in_order(roots)) {
      Step step{formula, formula->fn == Fn::load ? &known.at(formula->source) : nullptr};
      for (const Scalar& operand : formula->operands)
        step.operands.push_back(places[operand.get()]);
      if (step.source == nullptr) step.operands.resize(3);
      places[formula] = steps_.size();
      steps_.push_back(std::move(step));
    }
    for (const Scalar& root : roots) roots_.push_back(places[root.get()]);
    cells_.resize(steps_.size());
  }

  void run(const Shape& counters) {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const auto& [formula, source, operands] = steps_[i];
      if (source != nullptr) {
        cells_[i] = to_cell(source->at(offset(operands, source->shape())), formula->domain);
      } else if (formula->fn == Fn::counter) {
        cells_[i] = {counters[formula->value.integer]};
      } else {
        cells_[i] =
            evaluate(*formula, cells_[operands[0]], cells_[operands[1]], cells_[operands[2]]);
      }
    }
  }

  Cell last_root() const { return cells_[roots_.back()]; }
  /// Where the first roots point in an array of that shape.
  std::size_t target(const Shape& shape) const { return offset(roots_, shape); }

 private:
  struct Step {
    const Formula* formula;
    const Tensor* source;
    std::vector<std::size_t> operands;
  };

  std::size_t offset(const std::vector<std::size_t>& index, const Shape& shape) const {
    std::int64_t place = 0;
    for (std::size_t i = 0; i < shape.size(); ++i)
      place = place * shape[i] + cells_[index[i]].integer;
    return place;
  }

  std::vector<Step> steps_;
  std::vector<std::size_t> roots_;
  std::vector<Cell> cells_;
};

double cost_of(const Node& node) {
  const auto product = [](const Shape& shape) { return static_cast<double>(volume(shape)); };
  if (const auto* compute = std::get_if<Compute>(&node.form)) {
    return node_steps +
           product(node.shape) * product(compute->window) * in_order({compute->formula}).size();
  }
  if (const auto* update = std::get_if<Update>(&node.form)) {
    return node_steps + product(node.shape) +
           product(update->steps) * (in_order({update->formula}).size() + node.shape.size());
  }
  return 0;
}

class Interpreter {
 public:
  Interpreter(Known& known, double steps) : known_(known), steps_(steps) {}

  bool run(std::span<const Node* const> roots, int depth) {
    const auto order = schedule(
        roots, depth, [&](const Node& node) { return depth == 0 && known_.contains(&node); });
    for (const Node* node : order) steps_ -= cost_of(*node);
    return steps_ >= 0 && std::ranges::all_of(order, [&](const Node* node) { return run(*node); });
  }

 private:
  bool run(const Node& node) {
    if (const auto* loop = std::get_if<Loop>(&node.form)) return run_loop(*loop);
    if (const auto* update = std::get_if<Update>(&node.form)) {
      run_update(node, *update);
    } else if (const auto* compute = std::get_if<Compute>(&node.form)) {
      known_[&node] = run_compute(node, *compute);
    } else if (const auto* constant = std::get_if<Constant>(&node.form)) {
      known_[&node] = or_refuse(constant->read());
    } else if (const auto* result = std::get_if<LoopResult>(&node.form)) {
      known_[&node] = known_.at(std::get<Loop>(node.operands[0]->form).variables[result->number]);
    } else if (std::holds_alternative<Reshape>(node.form)) {
      known_[&node] = or_refuse(known_.at(node.operands[0]).viewed_as(node.stored, node.shape));
    } else {
      return false;
    }
    return true;
  }

  Tensor run_compute(const Node& node, const Compute& compute) {
    Tensor result = or_refuse(Tensor::zeros(node.stored, node.shape));
    Tape tape({compute.formula}, known_);
    const Formula combine{.fn = combiner_of(compute.reduction), .operands = {compute.formula}};
    Shape counters(node.shape.size() + compute.window.size());
    for (std::size_t i = 0; i < result.size(); ++i, next_index(counters, node.shape)) {
      tape.run(counters);
      Cell value = tape.last_root();
      while (next_index(std::span(counters).subspan(node.shape.size()), compute.window)) {
        tape.run(counters);
        value = evaluate(combine, value, tape.last_root(), {});
      }
      result.set(i, to_number(value, node.stored));
    }
    return result;
  }

  void run_update(const Node& node, const Update& update) {
    Tensor& result = known_[&node] = known_.at(node.operands[0]);
    std::vector<Scalar> roots = update.target;
    roots.push_back(update.formula);
    Tape tape(roots, known_);
    Shape counters(update.steps.size());
    do {
      tape.run(counters);
      result.set(tape.target(node.shape), to_number(tape.last_root(), node.stored));
    } while (next_index(counters, update.steps));
  }

  void assign(const Loop& loop, const std::vector<const Node*>& from) {
    std::vector<Tensor> values;
    values.reserve(from.size());
    for (const Node* node : from) values.push_back(known_.at(node));
    for (std::size_t i = 0; i < values.size(); ++i) known_[loop.variables[i]] = values[i];
  }

  bool run_loop(const Loop& loop) {
    for (assign(loop, loop.initial);; assign(loop, loop.next)) {
      steps_ -= node_steps;
      if (!run({&loop.condition, 1}, loop.depth)) return false;
      if (to_double(known_.at(loop.condition).at(0)) == 0) return true;
      if (!run(loop.next, loop.depth)) return false;
    }
  }

  Known& known_;
  double steps_;
};

}  // namespace

bool interpret(std::span<const Node* const> roots, Known& known, double steps) {
  return Interpreter(known, steps).run(roots, 0);
}

}  // namespace wattlab::mil::ir
