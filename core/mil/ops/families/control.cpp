#include <utility>

#include "core/mil/classes.h"
#include "core/mil/ops/lowering.h"
#include "core/mil/scope.h"

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

std::pair<const Block&, const Block&> two_blocks(const Op& op) {
  const std::vector<Block>& blocks = op.operation().blocks;
  if (blocks.size() != 2) refuse("it must have two blocks, but has {}", blocks.size());
  return {blocks[0], blocks[1]};
}

std::size_t state_of(const Op& op) {
  const mil::Input* input = op.operation().input("input");
  if (input == nullptr || input->operands.size() != 1) refuse("input must name a state");
  return op.lowering().state_number(input->operands[0]);
}

Produced write_state(const Op& op) {
  Array& state = op.lowering().states().at(state_of(op));
  const Array data = op.array("data");
  expect_same_type(state, data);
  expect_shape("data", data, state.shape());
  state = data;
  return Arrays{};
}

Array either(const Scalar& condition, const Array& a, const Array& b) {
  if (a.node() == b.node()) return a;
  expect_same_type(a, b);
  return a.graph().compute(a.type(), a.shape(),
                           [&](const Index& i) { return select(condition, a(i), b(i)); });
}

Produced cond(const Op& op) {
  Lowering& lowering = op.lowering();
  const auto [yes, no] = two_blocks(op);
  if (op.array("pred").is_constant()) {
    return lowering.run_branch(op.flag("pred") ? yes : no, true);
  }
  const Scalar condition = convert(op.scalar("pred"), Domain::boolean);
  auto other_states = lowering.states();
  Arrays results = lowering.run_branch(yes, condition);
  std::swap(other_states, lowering.states());
  const Arrays others = lowering.run_branch(no, !condition);
  if (results.size() != others.size()) refuse("its blocks give different numbers of values");
  for (auto& [number, state] : lowering.states()) {
    state = either(condition, other_states.at(number), state);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool same_shape = results[i].shape() == others[i].shape();
    results[i] = same_shape        ? either(condition, results[i], others[i])
                 : op.flag("pred") ? results[i]
                                   : others[i];
  }
  return results;
}

bool writes_state(const Block& block) {
  bool found = false;
  for_each_operation(block, [&](const Operation& inner) { found |= inner.kind == "write_state"; });
  return found;
}

/// The states go round the loop too, after its variables, if its body writes any.
Produced while_loop(const Op& op) {
  Lowering& lowering = op.lowering();
  const Block& test = two_blocks(op).first;
  const Block& body = two_blocks(op).second;
  if (writes_state(test)) refuse("its condition may not write a state");
  const bool carries_states = writes_state(body);
  const Arrays variables = op.arrays("loop_vars");
  const auto with_states = [&](Arrays values) {
    for (const auto& [number, state] : lowering.states()) {
      if (carries_states) values.push_back(state);
    }
    return values;
  };
  const auto take_states = [&](const Arrays& values) {
    std::size_t next = variables.size();
    for (auto& [number, state] : lowering.states()) {
      if (carries_states) state = values[next++];
    }
    return part(values, 0, variables.size());
  };
  // The body depends on this, or a loop in it could be moved out and run when the body does not.
  Scalar continues = true;
  const auto goes_on = [&](const Arrays& values) {
    const Arrays verdict =
        lowering.run_loop_block(test, test.parameters, take_states(values), true);
    if (verdict.size() != 1 || verdict[0].size() != 1 ||
        verdict[0].type() != ElementType::boolean) {
      refuse("its first block must give one bool");
    }
    continues = reshape(verdict[0], {})({});
    // In a block that is not taken, the loop might never end.
    return filled(op.graph(), ElementType::boolean, {}, lowering.is_reached() & continues);
  };
  const auto step = [&](const Arrays& values) {
    const auto& parameters = body.parameters.empty() ? test.parameters : body.parameters;
    return with_states(lowering.run_loop_block(body, parameters, take_states(values), continues));
  };
  return take_states(op.graph().loop(with_states(variables), goes_on, step));
}

Produced classify(const Op& op) {
  const Array given = op.floats("probabilities");
  const Array probabilities = reshape(given, {given.size()});
  const Classes classes = classes_in(op.constant("classes"));
  const std::size_t count = classes.names.size() + classes.numbers.size();
  if (std::cmp_not_equal(count, given.size()) || count == 0) {
    refuse("there are {} probabilities, but {} classes", given.size(), count);
  }
  const Array best = reshape(position_of(Reduction::max, probabilities, 0, ElementType::i32), {});
  if (!classes.names.empty()) return Arrays{best, probabilities};
  Tensor numbers = or_refuse(Tensor::zeros(ElementType::i64, {given.size()}));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers.set(i, classes.numbers[i]);
  const Array labels = op.graph().constant(numbers);
  return Arrays{filled(op.graph(), ElementType::i64, {}, labels({best({})})), probabilities};
}

constexpr OpRow rows[] = {
    {"classify", "probabilities classes", classify,
     "Gives the likeliest class, and the probabilities as a vector in the order of `classes`."},
    {"cond", "pred", cond,
     "Runs both blocks, unless `pred` is constant. A loop runs only in the one that is taken."},
    {"read_state", "input",
     [](const Op& op) -> Produced { return op.lowering().states().at(state_of(op)); }},
    {"while_loop", "loop_vars", while_loop, "Each variable keeps its shape."},
    {"write_state", "input data", write_state},
};

}  // namespace

OpRows control_ops() { return rows; }

}  // namespace wattlab::mil
