#include "core/jit/mil/print_module.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/jit/mil/print_statement.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// A model with more statements gets a function for each distinct op. Layers repeat, so there is
/// far less to compile, at the price of no fusion of loops between ops.
constexpr std::size_t most_inline_statements = 64;

/// What a chain of updates and reshapes starts from.
const Node* first_version(const Node* node) {
  while (std::holds_alternative<Update>(node->form) ||
         std::holds_alternative<Reshape>(node->form)) {
    node = node->operands[0];
  }
  return node;
}

std::string memref_type(const Node& node) { return mlir_type(node.stored, node.shape, "memref"); }

std::string element_of(const Node& node) {
  return std::string(to_string(mlir_element(node.stored)));
}

bool holds(const Nodes& nodes, const Node* node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

/// Statements of one op that can be a function.
struct Part {
  /// Loops stay outside, and so do updates of what comes from outside, which work in place.
  bool admits(const Node* node) const {
    if (!statements.empty() && node->origin != statements[0]->origin) return false;
    if (std::holds_alternative<Compute>(node->form)) return true;
    return std::holds_alternative<Update>(node->form) &&
           members.contains(storage_of(node->operands[0]));
  }

  Nodes statements;
  std::unordered_set<const Node*> members;
  Nodes inputs;
  Nodes outputs;
};

class ModulePrinter {
 public:
  ModulePrinter(const GraphSlice& slice, const WeightPools& weights)
      : slice_(slice), weights_(weights), roots_(slice.roots()), fusion_(roots_, slice.is_given) {}

  PrintedModule print() && {
    Nodes parameters = print_header();
    const Nodes statements = fusion_.statements(roots_, 0);
    print_tick(out_, {});
    if (statements.size() > most_inline_statements || probe_ != nullptr) {
      print_as_calls(statements);
    } else {
      for (const Node* node : statements) print_in_place(*node);
    }
    print_state_writes();
    out_.line("return {}", main_.typed_names(slice_.results));
    out_.line("}}");
    if (probe_ != nullptr) functions_text_ += Probe::declarations();
    return {out_.text() + functions_text_, std::move(parameters)};
  }

 private:
  Nodes print_header() {
    Nodes parameters;
    std::vector<std::string> declared;
    for (const auto& [state, value] : slice_.states) {
      declared.push_back(fmt::format("%state{}: {}", parameters.size(), memref_type(*state)));
      parameters.push_back(state);
    }
    const Nodes states = parameters;
    const Nodes given = slice_.needs();
    for (const Node* node : given) {
      if (holds(states, node) || weights_.places.contains(node)) continue;
      const bool input = std::holds_alternative<Input>(node->form);
      const std::string name = fmt::format("%{}{}", input ? "input" : "weight", parameters.size());
      declared.push_back(fmt::format("{}: {}", name, mlir_type(*node)));
      main_.define(node, name);
      parameters.push_back(node);
    }
    for (std::size_t i = 0; i < weights_.pools.size(); ++i) {
      declared.push_back(fmt::format("%weights{}: {}", i, pool_type(i, "tensor")));
    }
    out_.line("func.func @main({}) -> ({}) {{", fmt::join(declared, ",\n                "),
              types_of(slice_.results));
    for (std::size_t i = 0; i < states.size(); ++i) {
      main_.define(states[i], as_tensor(out_, fmt::format("%state{}", i), *states[i]));
    }
    print_pooled(given);
    return parameters;
  }

  std::string pool_type(std::size_t pool, std::string_view container) const {
    return mlir_type(ElementType::i8, weights_.pools[pool].shape(), container);
  }

  void print_pooled(const Nodes& given) {
    for (std::size_t i = 0; i < weights_.pools.size(); ++i) {
      out_.line("%pool{0} = bufferization.to_buffer %weights{0} read_only : {1} to {2}", i,
                pool_type(i, "tensor"), pool_type(i, "memref"));
    }
    for (const Node* node : given) {
      if (!weights_.places.contains(node)) continue;
      const auto [pool, offset] = weights_.places.at(node);
      const std::string view = out_.value("memref.view %pool{}[{}][] : {} to {}", pool,
                                          out_.value("arith.constant {} : index", offset),
                                          pool_type(pool, "memref"), memref_type(*node));
      main_.define(node, out_.value("bufferization.to_tensor {} restrict : {} to {}", view,
                                    memref_type(*node), mlir_type(*node)));
    }
  }

  static std::string as_tensor(MlirText& out, const std::string& memref, const Node& node) {
    return out.value("bufferization.to_tensor {} restrict writable : {} to {}", memref,
                     memref_type(node), mlir_type(node));
  }

  static void store(MlirText& out, const std::string& tensor, const std::string& memref,
                    const Node& node) {
    out.line("bufferization.materialize_in_destination {} in writable {} : ({}, {}) -> ()", tensor,
             memref, mlir_type(node), memref_type(node));
  }

  void announce(const Node& node) {
    if (std::exchange(origin_, node.origin) != node.origin) out_.line("{}", comment_on(node));
  }

  void print_in_place(const Node& node) {
    announce(node);
    main_.print(node);
    print_observation(out_, main_, node);
    print_tick(out_, {&node});
  }

  void print_observation(MlirText& out, StatementPrinter& printer, const Node& node) const {
    if (probe_ != nullptr) probe_->print_observation(out, node, printer.name_of(&node));
  }

  void print_tick(MlirText& out, const Nodes& statements) {
    if (probe_ == nullptr) return;
    Nodes group;
    for (const Node* statement : statements) {
      std::ranges::copy(fusion_.members(statement), std::back_inserter(group));
    }
    if (probe_->times(group)) probe_->print_tick(out);
  }

  void print_as_calls(const Nodes& statements) {
    Part part;
    for (const Node* node : statements) {
      if (!part.admits(node)) print_call(std::exchange(part, {}));
      if (part.admits(node)) {
        part.statements.push_back(node);
        part.members.insert(node);
      } else {
        print_in_place(*node);
      }
    }
    print_call(std::move(part));
  }

  bool is_observed() const { return probe_ != nullptr && !probe_->observed().empty(); }

  /// Every op of an observed model reads the flag that turns rounding on, and bufferization takes
  /// time in the square of a tensor's uses.
  bool is_passed_as_number(const Node& node) const {
    return is_observed() && std::holds_alternative<Input>(node.form) && node.shape.empty() &&
           node.type == ElementType::boolean;
  }

  std::string number_in(const Node& node) {
    std::string& name = numbers_[&node];
    if (name.empty()) {
      name = out_.value("tensor.extract {}[] : {}", main_.name_of(&node), mlir_type(node));
    }
    return name;
  }

  void print_call(Part part) {
    if (part.statements.empty()) return;
    std::unordered_set<const Node*> seen = part.members;
    for (const Node* node : part.statements) {
      for (const Node* read : fusion_.reads(*node)) {
        const Node* source = slice_.is_given(*read) ? read : storage_of(read);
        if (seen.insert(source).second) part.inputs.push_back(source);
      }
      if (fusion_.last_reader(node) > part.statements.back()->id) part.outputs.push_back(node);
    }
    announce(*part.statements[0]);
    std::vector<std::string> names;
    std::vector<std::string> types;
    for (const Node* input : part.inputs) {
      const bool is_number = is_passed_as_number(*input);
      names.push_back(is_number ? number_in(*input) : main_.name_of(input));
      types.push_back(is_number ? element_of(*input) : mlir_type(*input));
    }
    for (const Node* output : part.outputs) {
      // Memory that comes from a tensor is freed after its last use; a memref.alloc would not be.
      const std::string room = out_.value("bufferization.alloc_tensor() : {}", mlir_type(*output));
      types.push_back(memref_type(*output));
      names.push_back(out_.value("bufferization.to_buffer {} : {} to {}", room, mlir_type(*output),
                                 types.back()));
    }
    const auto [function, numbers] = function_for(part);
    for (const std::string& number : numbers) {
      // As floats, these would stay alive across the calls, which makes LLVM very slow.
      names.push_back(out_.value("arith.bitcast {} : f32 to i32",
                                 out_.value("arith.constant {} : f32", number)));
      types.emplace_back("i32");
    }
    out_.line("func.call @op{}({}) : ({}) -> ()", function, fmt::join(names, ", "),
              fmt::join(types, ", "));
    std::size_t next = part.inputs.size();
    for (const Node* output : part.outputs) {
      main_.define(output, as_tensor(out_, names[next++], *output));
    }
  }

  /// The number of a function that computes the part, and the floats that it takes last.
  std::pair<std::size_t, std::vector<std::string>> function_for(const Part& part) {
    MlirText text(1);
    // With nothing fused, each constant would cost a function of its own.
    if (is_observed()) text.numbers.emplace();
    StatementPrinter printer(text, fusion_);
    std::vector<std::string> declared;
    for (const Node* input : part.inputs) {
      const std::string name = text.fresh_name();
      if (is_passed_as_number(*input)) {
        printer.define(input, text.value("tensor.from_elements {} : {}", name, mlir_type(*input)));
        declared.push_back(fmt::format("{}: {}", name, element_of(*input)));
        continue;
      }
      printer.define(input, name);
      declared.push_back(
          fmt::format("{}: {} {{bufferization.writable = false}}", name, mlir_type(*input)));
    }
    std::vector<std::string> memrefs;
    for (const Node* output : part.outputs) {
      memrefs.push_back(text.fresh_name());
      declared.push_back(fmt::format("{}: {}", memrefs.back(), memref_type(*output)));
    }
    const Node& first = *first_version(part.outputs[0]);
    if (part.outputs.size() == 1 && squeezed(first.shape) == squeezed(part.outputs[0]->shape)) {
      printer.set_destination(&first, as_tensor(text, memrefs[0], first));
    }
    for (const Node* node : part.statements) {
      printer.print(*node);
      print_observation(text, printer, *node);
    }
    for (std::size_t i = 0; i < memrefs.size(); ++i) {
      store(text, printer.name_of(part.outputs[i]), memrefs[i], *part.outputs[i]);
    }
    print_tick(text, part.statements);
    text.line("return");
    text.line("}}");
    std::vector<std::string> numbers = text.numbers.value_or(std::vector<std::string>());
    MlirText start(1);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      declared.push_back(fmt::format("%bits{}: i32", i));
      start.line("%number{0} = arith.bitcast %bits{0} : i32 to f32", i);
    }
    const auto [place, fresh] = functions_.try_emplace(
        fmt::format("({}) attributes {} {{\n{}", fmt::join(declared, ", "),
                    R"({passthrough = ["noinline"], wattlab.distinct_arguments})",
                    start.text() + text.text()),
        functions_.size());
    if (fresh) {
      functions_text_ += fmt::format("\n{}\nfunc.func private @op{}{}",
                                     comment_on(*part.statements[0]), place->second, place->first);
    }
    return {place->second, std::move(numbers)};
  }

  /// Bufferization does not know that a write to a memref changes the tensor made from it. So what
  /// might share a state's memory is first copied, except a state updated in its own place.
  void print_state_writes() {
    const auto is_written = [](const auto& state) { return state.first != state.second; };
    if (std::ranges::none_of(slice_.states, is_written)) return;
    const auto copy_of = [&](const Node* node) {
      return out_.value("bufferization.alloc_tensor() copy({}) : {}", main_.name_of(node),
                        mlir_type(*node));
    };
    std::vector<std::string> values;
    values.reserve(slice_.states.size());
    for (const auto& [state, value] : slice_.states) {
      values.push_back(first_version(value) == state ? main_.name_of(value) : copy_of(value));
    }
    for (const Node* result : slice_.results) main_.define(result, copy_of(result));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_written(slice_.states[i])) continue;
      store(out_, values[i], fmt::format("%state{}", i), *slice_.states[i].first);
    }
  }

  const GraphSlice& slice_;
  const WeightPools& weights_;
  Probe* probe_ = slice_.probe;
  Nodes roots_;
  Fusion fusion_;
  MlirText out_;
  StatementPrinter main_{out_, fusion_};
  std::string_view origin_;
  std::map<std::string, std::size_t> functions_;
  std::string functions_text_;
  std::map<const Node*, std::string> numbers_;
};

}  // namespace

Nodes GraphSlice::roots() const {
  Nodes all = results;
  for (const auto& [state, value] : states) all.push_back(value);
  if (probe != nullptr) all.insert(all.end(), probe->observed().begin(), probe->observed().end());
  return all;
}

Nodes GraphSlice::needs() const {
  Nodes given;
  schedule(roots(), 0, [&](const Node& node) {
    if (is_given(node)) given.push_back(&node);
    return is_given(node);
  });
  std::ranges::sort(given, {}, &Node::id);
  return given;
}

PrintedModule print_module(const GraphSlice& slice, const WeightPools& weights) {
  return ModulePrinter(slice, weights).print();
}

}  // namespace wattlab::jit
