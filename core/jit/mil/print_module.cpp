#include "core/jit/mil/print_module.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/jit/mil/fuse.h"
#include "core/jit/mil/print_generic.h"

namespace wattlab::jit {

using namespace mil::ir;

namespace {

using Nodes = std::vector<const Node*>;

Nodes roots_of(const GraphSlice& slice) {
  Nodes roots = slice.results;
  for (const auto& [state, value] : slice.states) roots.push_back(value);
  return roots;
}

std::string types_of(const Nodes& nodes) {
  std::string text;
  for (const Node* node : nodes) text += (text.empty() ? "" : ", ") + mlir_type(*node);
  return text;
}

/// What a chain of updates and reshapes starts from.
const Node* first_version(const Node* node) {
  while (std::holds_alternative<Update>(node->form) ||
         std::holds_alternative<Reshape>(node->form)) {
    node = node->operands[0];
  }
  return node;
}

/// Names in a model may hold anything, and a comment ends with its line.
std::string as_comment(std::string_view origin) {
  std::string text(origin);
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c == '{'; }, '?');
  return "// " + text;
}

class ModulePrinter {
 public:
  explicit ModulePrinter(const GraphSlice& slice)
      : slice_(slice), roots_(roots_of(slice)), fusion_(roots_, slice.is_given) {}

  PrintedModule print() && {
    Nodes parameters = print_header();
    print_region(roots_, 0);
    print_state_writes();
    out_.line("return {}", typed_names(slice_.results));
    out_.line("}}");
    return {out_.text(), std::move(parameters)};
  }

 private:
  static std::string memref_type(const Node& node) {
    return mlir_type(node.stored, node.shape, "memref");
  }

  /// "%a, %b : A, B"
  std::string typed_names(const Nodes& nodes) const {
    std::string text;
    for (const Node* node : nodes) text += (text.empty() ? "" : ", ") + names_.at(node);
    return nodes.empty() ? text : text + " : " + types_of(nodes);
  }

  Nodes print_header() {
    Nodes parameters;
    std::vector<std::string> declared;
    for (const auto& [state, value] : slice_.states) {
      declared.push_back(fmt::format("%state{}: {}", parameters.size(), memref_type(*state)));
      parameters.push_back(state);
      names_[state] = out_.fresh_name();
    }
    Nodes given;
    schedule(roots_, 0, [&](const Node& node) {
      if (slice_.is_given(node) && !names_.contains(&node)) given.push_back(&node);
      return slice_.is_given(node);
    });
    std::ranges::sort(given, {}, &Node::id);
    for (const Node* node : given) {
      const bool input = std::holds_alternative<Input>(node->form);
      names_[node] = fmt::format("%{}{}", input ? "input" : "weight", parameters.size());
      declared.push_back(
          fmt::format("{}: {} {{bufferization.writable = false}}", names_[node], mlir_type(*node)));
      parameters.push_back(node);
    }
    out_.line("func.func @main({}) -> ({}) {{", fmt::join(declared, ",\n                "),
              types_of(slice_.results));
    for (std::size_t i = 0; i < slice_.states.size(); ++i) {
      const Node& state = *parameters[i];
      out_.line("{} = bufferization.to_tensor %state{} restrict writable : {} to {}",
                names_[&state], i, memref_type(state), mlir_type(state));
    }
    return parameters;
  }

  /// Bufferization does not know that a write to a memref changes the tensor made from it. So what
  /// might share a state's memory is first copied, except a state updated in its own place.
  void print_state_writes() {
    const auto is_written = [](const auto& state) { return state.first != state.second; };
    if (std::ranges::none_of(slice_.states, is_written)) return;
    const auto copy_of = [&](const Node* node) {
      return out_.value("bufferization.alloc_tensor() copy({}) : {}", names_.at(node),
                        mlir_type(*node));
    };
    std::vector<std::string> values;
    for (const auto& [state, value] : slice_.states) {
      values.push_back(first_version(value) == state ? names_.at(value) : copy_of(value));
    }
    for (const Node* result : slice_.results) names_[result] = copy_of(result);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Node& state = *slice_.states[i].first;
      if (!is_written(slice_.states[i])) continue;
      out_.line("bufferization.materialize_in_destination {} in writable %state{} : ({}, {}) -> ()",
                values[i], i, mlir_type(state), memref_type(state));
    }
  }

  void print_region(const Nodes& roots, int depth) {
    for (const Node* node : schedule(roots, depth, slice_.is_given)) {
      if (fusion_.is_merged(node)) continue;
      if (node->origin != origin_) out_.line("{}", as_comment(origin_ = node->origin));
      std::string name = print_node(*node);
      names_[node] = std::move(name);
    }
  }

  std::string print_node(const Node& node) {
    if (const auto* update = std::get_if<Update>(&node.form)) return print_update(node, *update);
    if (const auto* loop = std::get_if<Loop>(&node.form)) return print_loop(*loop);
    if (const auto* result = std::get_if<LoopResult>(&node.form)) {
      return fmt::format("{}#{}", names_.at(node.operands[0]), result->number);
    }
    if (std::holds_alternative<Reshape>(node.form)) return print_reshape(node, *node.operands[0]);
    return print_generic(out_, names_, node, fusion_.formulas(&node)[0]);
  }

  /// By way of one dimension, which always works.
  std::string print_reshape(const Node& node, const Node& source) {
    const Shape from = squeezed(source.shape);
    const Shape to = squeezed(node.shape);
    std::string name = names_.at(&source);
    if (from == to) return name;
    const std::string flat = mlir_type(node.stored, {volume(to)});
    const auto group = [](const Shape& shape) {
      std::vector<int> axes(shape.size());
      std::iota(axes.begin(), axes.end(), 0);
      return fmt::format("[[{}]]", fmt::join(axes, ", "));
    };
    if (from.size() > 1) {
      name = out_.value("tensor.collapse_shape {} {} : {} into {}", name, group(from),
                        mlir_type(source), flat);
    }
    if (to.size() == 1) return name;
    return out_.value("tensor.expand_shape {} {} output_shape [{}] : {} into {}", name, group(to),
                      fmt::join(to, ", "), flat, mlir_type(node));
  }

  std::string print_update(const Node& node, const Update& update) {
    const std::string type = mlir_type(node);
    std::vector<std::string> counters;
    FormulaPrinter printer(out_, names_, [&](std::size_t number) { return counters[number]; });
    std::string& so_far = names_[&node] = names_.at(node.operands[0]);
    std::vector<std::string> loops;
    for (const std::int64_t extent : update.steps) {
      counters.push_back(out_.fresh_name());
      if (extent == 1) continue;
      const std::string first = printer.print(0);
      const std::string end = printer.print(extent);
      const std::string step = printer.print(1);
      const std::string start = std::exchange(so_far, out_.fresh_name());
      loops.push_back(out_.value("scf.for {} = {} to {} step {} iter_args({} = {}) -> {} {{",
                                 counters.back(), first, end, step, so_far, start, type));
    }
    const Index& formulas = fusion_.formulas(&node);
    const std::string element = printer.print_stored(formulas.back(), node.stored);
    const std::string target = printer.print_index(squeezed(formulas, node.shape));
    std::string result =
        out_.value("tensor.insert {} into {}[{}] : {}", element, so_far, target, type);
    for (; !loops.empty(); loops.pop_back()) {
      out_.line("scf.yield {} : {}", std::exchange(result, loops.back()), type);
      out_.line("}}");
    }
    return result;
  }

  std::string print_loop(const Loop& loop) {
    const std::string types = types_of(loop.variables);
    std::vector<std::string> starts;
    for (std::size_t i = 0; i < loop.variables.size(); ++i) {
      names_[loop.variables[i]] = out_.fresh_name();
      starts.push_back(names_[loop.variables[i]] + " = " + names_.at(loop.initial[i]));
    }
    std::string name = out_.fresh_name();
    out_.line("{0}:{1} = scf.while ({2}) : ({3}) -> ({3}) {{", name, starts.size(),
              fmt::join(starts, ", "), types);
    print_region({loop.condition}, loop.depth);
    const std::string byte =
        out_.value("tensor.extract {}[] : tensor<i8>", names_.at(loop.condition));
    const std::string zero = out_.value("arith.constant 0 : i8");
    out_.line("scf.condition({}) {}", out_.value("arith.cmpi ne, {}, {} : i8", byte, zero),
              typed_names(loop.variables));
    out_.line("}} do {{");
    std::vector<std::string> parameters;
    for (const Node* variable : loop.variables) {
      parameters.push_back(names_[variable] + ": " + mlir_type(*variable));
    }
    out_.line("^bb0({}):", fmt::join(parameters, ", "));
    print_region(loop.next, loop.depth);
    out_.line("scf.yield {}", typed_names(loop.next));
    out_.line("}}");
    return name;
  }

  const GraphSlice& slice_;
  Nodes roots_;
  Fusion fusion_;
  MlirText out_;
  FormulaPrinter::Names names_;
  std::string_view origin_;
};

}  // namespace

PrintedModule print_module(const GraphSlice& slice) { return ModulePrinter(slice).print(); }

}  // namespace wattlab::jit
