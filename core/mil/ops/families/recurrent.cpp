#include <string>

#include "core/mil/ops/table.h"

namespace wattlab::mil {

using namespace ir;

namespace {

/// `usual` is "sigmoid" or "tanh".
Scalar activate(const Op& op, std::string_view parameter, std::string_view usual, const Scalar& x) {
  const std::string_view name =
      op.has(parameter) ? op.choice(parameter, {"sigmoid", "tanh", "relu", "linear", "hard_sigmoid",
                                                "sigmoid_hard", "scaled_tanh"})
                        : usual;
  if (name == "sigmoid") return sigmoid(x);
  // There is no place to give its scales, and coremltools' tests take both as 1.
  if (name == "tanh" || name == "scaled_tanh") return tanh(x);
  if (name == "relu") return max(x, 0);
  return name == "linear" ? x : clamp(0.2 * x + 0.5, 0, 1);
}

/// One direction of a layer whose weights hold several gates, one after another.
class Layer {
 public:
  /// The next state from the last, given the input's part of each gate for this step.
  using Cell = std::function<Arrays(const Array& from_input, const Arrays& state)>;

  Layer(const Op& op, int gates, const std::string& suffix = "")
      : op_(op), x_(op.floats("x")), recurrent_(op.floats("weight_hh" + suffix)), suffix_(suffix) {
    expect_rank("x", x_, 3, 3);
    expect_rank("weight_hh" + suffix, recurrent_, 2, 2);
    expect_shape("weight_hh" + suffix, recurrent_, {gates * hidden(), hidden()});
    expect_shape("weight_ih" + suffix, op.floats("weight_ih" + suffix),
                 {gates * hidden(), x_.dim(2)});
    if (x_.dim(0) == 0) refuse("the sequence is empty");
  }

  std::int64_t hidden() const { return recurrent_.dim(1); }
  std::int64_t batch() const { return x_.dim(1); }
  Array vector(const std::string& name, std::int64_t gates) const {
    return op_.floats_of(name + suffix_, {gates * hidden()});
  }
  Array initial(std::string_view name, int directions = 1) const {
    const Array state = op_.floats(name);
    expect_same_type(x_, state);
    expect_shape(name, state, {batch(), directions * hidden()});
    return narrow(state, 1, suffix_.empty() ? 0 : hidden(), hidden());
  }
  Array from_state(const Array& h) const { return matmul(h, recurrent_, false, true); }
  /// Element `i` of one gate, in an array that holds them all along its last axis.
  Scalar gate(const Array& gates, int number, const Index& i) const {
    return gates.broadcast({i[0], i[1] + number * hidden()});
  }
  Array each_unit(const ElementAt& element) const {
    return op_.graph().compute(x_.type(), {batch(), hidden()}, element);
  }

  /// Gives the op's first output, then the last state. The backward half of a layer of two
  /// directions lines its outputs up with the input; a lone reversed layer does not.
  Arrays run(const Arrays& start, bool reversed, const Cell& cell) const {
    Graph& graph = op_.graph();
    const std::int64_t steps = x_.dim(0);
    const Array inputs = matmul(reshape(x_, {steps * batch(), x_.dim(2)}),
                                op_.floats("weight_ih" + suffix_), false, true);
    const bool keeps_all = op_.flag("output_sequence");
    const Array blank = filled(graph, x_.type(), {keeps_all ? steps : 1, batch(), hidden()}, 0);
    const auto body = [&](const Scalar& step, const Arrays& values) {
      const Scalar time = reversed ? steps - 1 - step : step;
      const Array now = graph.compute(x_.type(), {batch(), inputs.dim(1)}, [&](const Index& i) {
        return inputs({time * batch() + i[0], i[1]});
      });
      const Arrays state = cell(now, part(values, 1));
      const Array sequence =
          graph.update(values[0], state[0].shape(), [&](const Index& i, const Array&) {
            return Write{inserted(i, 0, suffix_.empty() ? step : time), state[0](i)};
          });
      return inserted(state, 0, sequence);
    };
    return repeat(steps, inserted(start, 0, blank), body);
  }

 private:
  const Op& op_;
  Array x_;
  Array recurrent_;
  std::string suffix_;
};

bool is_reversed(const Op& op) {
  return op.choice("direction", {"forward", "reverse"}) == "reverse";
}

Produced rnn(const Op& op) {
  const Layer layer(op, 1);
  const Array bias = layer.vector("bias", 1);
  const auto cell = [&](const Array& input, const Arrays& state) {
    const Array carried = layer.from_state(state[0]);
    return Arrays{layer.each_unit([&](const Index& i) {
      return activate(op, "activation", "tanh", input(i) + carried(i) + bias({i[1]}));
    })};
  };
  return layer.run({layer.initial("initial_h")}, is_reversed(op), cell);
}

Produced gru(const Op& op) {
  enum { reset, output, update };
  const Layer layer(op, 3);
  const Array bias = layer.vector("bias", 3);
  const Array input_bias = layer.vector("input_bias", 3);
  const auto cell = [&](const Array& input, const Arrays& state) {
    const Array& h = state[0];
    const Array carried = layer.from_state(h);
    const auto own = [&](int gate, const Index& i) {
      return layer.gate(input, gate, i) + layer.gate(input_bias, gate, i);
    };
    const auto past = [&](const Array& products, int gate, const Index& i) {
      return layer.gate(products, gate, i) + layer.gate(bias, gate, i);
    };
    const auto opening = [&](int gate, const Index& i) {
      return activate(op, "recurrent_activation", "sigmoid", own(gate, i) + past(carried, gate, i));
    };
    const Array of_reset =
        layer.from_state(layer.each_unit([&](const Index& i) { return opening(reset, i) * h(i); }));
    return Arrays{layer.each_unit([&](const Index& i) {
      const Scalar memory = op.flag("reset_after") ? opening(reset, i) * past(carried, output, i)
                                                   : past(of_reset, output, i);
      const Scalar kept = opening(update, i);
      return (1 - kept) * activate(op, "activation", "tanh", own(output, i) + memory) + kept * h(i);
    })};
  };
  return layer.run({layer.initial("initial_h")}, is_reversed(op), cell);
}

Arrays lstm_direction(const Op& op, const std::string& suffix, int directions, bool reversed) {
  enum { in, forget, out, candidate };
  const Layer layer(op, 4, suffix);
  const Array bias = layer.vector("bias", 4);
  const Array peephole = layer.vector("peephole", 3);
  const auto cell = [&](const Array& input, const Arrays& state) {
    const Array carried = layer.from_state(state[0]);
    const auto sum = [&](int gate, const Index& i) {
      return layer.gate(input, gate, i) + layer.gate(carried, gate, i) + layer.gate(bias, gate, i);
    };
    const auto opening = [&](int gate, const Index& i, const Scalar& memory) {
      return activate(op, "recurrent_activation", "sigmoid",
                      sum(gate, i) + layer.gate(peephole, gate, i) * memory);
    };
    const Array c = layer.each_unit([&](const Index& i) {
      const Scalar old = state[1](i);
      const Scalar fresh = activate(op, "cell_activation", "tanh", sum(candidate, i));
      const Scalar next = opening(forget, i, old) * old + opening(in, i, old) * fresh;
      return op.has("clip") ? clamp(next, -op.scalar("clip"), op.scalar("clip")) : next;
    });
    const Array h = layer.each_unit([&](const Index& i) {
      return opening(out, i, c(i)) * activate(op, "activation", "tanh", c(i));
    });
    return Arrays{h, c};
  };
  return layer.run({layer.initial("initial_h", directions), layer.initial("initial_c", directions)},
                   reversed, cell);
}

Produced lstm(const Op& op) {
  const auto direction = op.choice("direction", {"forward", "reverse", "bidirectional"});
  if (direction != "bidirectional") return lstm_direction(op, "", 1, direction == "reverse");
  Arrays outputs = lstm_direction(op, "", 2, false);
  const Arrays back = lstm_direction(op, "_back", 2, true);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = concatenate({outputs[i], back[i]}, back[i].rank() - 1);
  }
  return outputs;
}

constexpr OpRow rows[] = {
    {"gru",
     "x initial_h weight_ih weight_hh bias? input_bias? reset_after? direction? output_sequence? "
     "recurrent_activation? activation?",
     gru},
    {"lstm",
     "x initial_h initial_c weight_ih weight_hh bias? peephole? weight_ih_back? weight_hh_back? "
     "bias_back? peephole_back? direction? output_sequence? recurrent_activation? cell_activation? "
     "activation? clip?",
     lstm, "`clip` bounds the cell's state."},
    {"rnn", "x initial_h weight_ih weight_hh bias? direction? output_sequence? activation?", rnn},
};

}  // namespace

OpRows recurrent_ops() { return rows; }

}  // namespace wattlab::mil
