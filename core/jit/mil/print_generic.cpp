#include "core/jit/mil/print_generic.h"

#include <fmt/ranges.h>

#include <optional>
#include <set>

namespace wattlab::jit {

using namespace mil::ir;

namespace {

/// The loops of a node. Those of one turn are left out, so counters are numbered anew.
struct Loops {
  Loops(const Shape& shape, const Shape& window) : parallel(squeezed(shape).size()) {
    for (const Shape& part : {shape, window}) {
      for (const std::int64_t extent : part) {
        of_counter.push_back(extents.size());
        if (extent != 1) extents.push_back(extent);
      }
    }
  }

  std::vector<std::string> names(std::size_t begin, std::size_t end) const {
    std::vector<std::string> list;
    for (std::size_t loop = begin; loop < end; ++loop) list.push_back(fmt::format("d{}", loop));
    return list;
  }
  std::string map(const std::vector<std::string>& results) const {
    return fmt::format("affine_map<({}) -> ({})>", fmt::join(names(0, extents.size()), ", "),
                       fmt::join(results, ", "));
  }

  std::size_t parallel;
  Shape extents;
  std::vector<std::size_t> of_counter;
};

/// Only sums of positive multiples of counters, which are what linalg can tile.
std::optional<std::string> affine_text(const Scalar& x, const Loops& loops) {
  if (x->fn == Fn::counter) return fmt::format("d{}", loops.of_counter[x->value.integer]);
  if (x->fn != Fn::add && x->fn != Fn::multiply) return std::nullopt;
  const auto left = affine_text(x->operands[0], loops);
  if (!left) return std::nullopt;
  const Scalar& other = x->operands[1];
  if (x->fn == Fn::add) {
    const auto right = affine_text(other, loops);
    return right ? std::optional(fmt::format("{} + {}", *left, *right)) : std::nullopt;
  }
  if (other->fn != Fn::literal || other->value.integer < 2) return std::nullopt;
  return fmt::format("({}) * {}", *left, other->value.integer);
}

/// The `ins` of a generic.
class Operands {
 public:
  explicit Operands(const Loops& loops) : loops_(loops) {}

  /// The operand's number, or nothing if the load needs a `tensor.extract`.
  std::optional<std::size_t> add(const Formula& load, const std::string& tensor) {
    const Shape shape = squeezed(load.source->shape);
    const Index index = squeezed(load.operands, load.source->shape);
    std::vector<std::string> results;
    std::set<std::size_t> sized;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      const auto text = affine_text(index[d], loops_);
      if (!text) return std::nullopt;
      if (index[d]->fn == Fn::counter) {
        const std::size_t loop = loops_.of_counter[index[d]->value.integer];
        if (loops_.extents[loop] != shape[d] || !sized.insert(loop).second) return std::nullopt;
      } else if (loops_.parallel == loops_.extents.size()) {
        return std::nullopt;
      }
      results.push_back(*text);
    }
    sized_.merge(sized);
    return add(tensor, load.source->stored, shape, results);
  }

  /// linalg takes each loop's extent from an operand. A pool's window has none, so it gets one.
  void add_window(MlirText& out) {
    const std::size_t count = loops_.extents.size();
    if (std::distance(sized_.lower_bound(loops_.parallel), sized_.end()) ==
        static_cast<std::ptrdiff_t>(count - loops_.parallel)) {
      return;
    }
    const Shape window(loops_.extents.begin() + loops_.parallel, loops_.extents.end());
    add(out.value("tensor.empty() : {}", mlir_type(ElementType::f32, window)), ElementType::f32,
        window, loops_.names(loops_.parallel, count));
  }

  std::vector<std::string> tensors;
  std::vector<std::string> types;
  std::vector<std::string> maps;
  std::vector<ElementType> elements;

 private:
  std::size_t add(const std::string& tensor, ElementType element, const Shape& shape,
                  const std::vector<std::string>& results) {
    const std::string map = loops_.map(results);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i] == tensor && maps[i] == map) return i;
    }
    tensors.push_back(tensor);
    types.push_back(mlir_type(element, shape));
    maps.push_back(map);
    elements.push_back(mlir_element(element));
    return tensors.size() - 1;
  }

  const Loops& loops_;
  std::set<std::size_t> sized_;
};

std::string print_fill(MlirText& out, const std::string& empty, const Node& node,
                       const Scalar& value) {
  const FormulaPrinter::Names none;
  const std::string element = FormulaPrinter(out, none, {}).print_stored(value, node.stored);
  return out.value("linalg.fill ins({0} : {1}) outs({2} : {3}) -> {3}", element,
                   to_string(mlir_element(node.stored)), empty, mlir_type(node));
}

}  // namespace

std::string print_generic(MlirText& out, const FormulaPrinter::Names& tensors, const Node& node,
                          const Scalar& formula, const std::string& destination) {
  const auto& compute = std::get<Compute>(node.form);
  const bool reduces = compute.reduction != Reduction::none;
  const std::string type = mlir_type(node);
  std::string start = destination;
  if (!reduces && formula->fn == Fn::literal) return print_fill(out, start, node, formula);
  if (reduces) start = print_fill(out, start, node, identity_of(compute.reduction, node.stored));

  const Loops loops(node.shape, compute.window);
  FormulaPrinter printer(out, tensors, [&](std::size_t counter) {
    return out.value("linalg.index {} : index", loops.of_counter[counter]);
  });
  Operands operands(loops);
  for (const Formula* part : in_order({formula})) {
    if (part->fn != Fn::load) continue;
    if (const auto number = operands.add(*part, tensors.at(part->source))) {
      printer.provide(part, fmt::format("%in{}", *number));
    }
  }
  operands.add_window(out);

  operands.maps.push_back(loops.map(loops.names(0, loops.parallel)));
  std::vector<std::string_view> iterators(loops.parallel, "\"parallel\"");
  iterators.resize(loops.extents.size(), "\"reduction\"");
  const std::string ins = operands.tensors.empty()
                              ? ""
                              : fmt::format("ins({} : {}) ", fmt::join(operands.tensors, ", "),
                                            fmt::join(operands.types, ", "));
  std::string result =
      out.value("linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}} {}outs({} : {}) {{",
                fmt::join(operands.maps, ", "), fmt::join(iterators, ", "), ins, start, type);
  std::string parameters;
  for (std::size_t i = 0; i < operands.elements.size(); ++i) {
    parameters += fmt::format("%in{}: {}, ", i, to_string(operands.elements[i]));
  }
  const std::string_view element = to_string(mlir_element(node.stored));
  out.line("^bb0({}%out: {}):", parameters, element);
  std::string value = printer.print_stored(formula, node.stored);
  if (reduces) value = printer.print_reduction(compute.reduction, "%out", value, node.stored);
  out.line("linalg.yield {} : {}", value, element);
  out.line("}} -> {}", type);
  return result;
}

}  // namespace wattlab::jit
