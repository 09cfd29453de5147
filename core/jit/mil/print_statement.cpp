#include "core/jit/mil/print_statement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/jit/mil/print_generic.h"

namespace wattlab::jit {

using namespace mil::ir;

std::string types_of(const Nodes& nodes) {
  std::string text;
  for (const Node* node : nodes) text += (text.empty() ? "" : ", ") + mlir_type(*node);
  return text;
}

std::string comment_on(const Node& node) {
  // Names in a model may hold anything, and a comment ends with its line.
  std::string text(node.origin);
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c == '{'; }, '?');
  return "// " + text;
}

std::string StatementPrinter::name_of(const Node* node) {
  const Node* storage = storage_of(node);
  return storage == node || names_.contains(node) ? names_.at(node)
                                                  : print_reshape(*node, *storage);
}

std::string StatementPrinter::typed_names(const Nodes& nodes) {
  std::string text;
  for (const Node* node : nodes) text += (text.empty() ? "" : ", ") + name_of(node);
  return nodes.empty() ? text : text + " : " + types_of(nodes);
}

void StatementPrinter::print(const Node& node) {
  if (const auto* loop = std::get_if<Loop>(&node.form)) return define(&node, print_loop(*loop));
  // A reshape's name lasts for this statement alone, which may be inside a loop.
  Nodes reshapes;
  for (const Node* read : fusion_.reads(node)) {
    if (names_.contains(read)) continue;
    define(read, name_of(read));
    reshapes.push_back(read);
  }
  define(&node, print_value(node));
  for (const Node* reshape : reshapes) names_.erase(reshape);
}

void StatementPrinter::print_region(const Nodes& roots, int depth) {
  for (const Node* node : fusion_.statements(roots, depth)) print(*node);
}

std::string StatementPrinter::print_value(const Node& node) {
  if (const auto* update = std::get_if<Update>(&node.form)) return print_update(node, *update);
  if (const auto* result = std::get_if<LoopResult>(&node.form)) {
    return fmt::format("{}#{}", names_.at(node.operands[0]), result->number);
  }
  const std::string destination = destinations_.contains(&node)
                                      ? destinations_.at(&node)
                                      : out_.value("tensor.empty() : {}", mlir_type(node));
  return print_generic(out_, names_, node, fusion_.formulas(&node)[0], destination);
}

/// By way of one dimension, which always works.
std::string StatementPrinter::print_reshape(const Node& node, const Node& source) {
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

std::string StatementPrinter::print_update(const Node& node, const Update& update) {
  const std::string type = mlir_type(node);
  const std::string base = names_.at(node.operands[0]);
  std::vector<std::string> counters;
  FormulaPrinter printer(out_, names_, [&](std::size_t number) { return counters[number]; });
  std::string& so_far = names_[&node] = base;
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

std::string StatementPrinter::print_loop(const Loop& loop) {
  const std::string types = types_of(loop.variables);
  std::vector<std::string> starts;
  for (std::size_t i = 0; i < loop.variables.size(); ++i) {
    names_[loop.variables[i]] = out_.fresh_name();
    starts.push_back(names_[loop.variables[i]] + " = " + name_of(loop.initial[i]));
  }
  std::string name = out_.fresh_name();
  out_.line("{0}:{1} = scf.while ({2}) : ({3}) -> ({3}) {{", name, starts.size(),
            fmt::join(starts, ", "), types);
  print_region({loop.condition}, loop.depth);
  const std::string byte = out_.value("tensor.extract {}[] : tensor<i8>", name_of(loop.condition));
  const std::string zero = out_.value("arith.constant 0 : i8");
  out_.line("scf.condition({}) {}", out_.value("arith.cmpi ne, {}, {} : i8", byte, zero),
            typed_names(loop.variables));
  out_.line("}} do {{");
  std::vector<std::string> parameters;
  parameters.reserve(loop.variables.size());
  for (const Node* variable : loop.variables) {
    parameters.push_back(names_[variable] + ": " + mlir_type(*variable));
  }
  out_.line("^bb0({}):", fmt::join(parameters, ", "));
  print_region(loop.next, loop.depth);
  out_.line("scf.yield {}", typed_names(loop.next));
  out_.line("}}");
  return name;
}

}  // namespace wattlab::jit
