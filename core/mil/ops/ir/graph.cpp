#include "core/mil/ops/ir/graph.h"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

namespace wattlab::mil::ir {
namespace {

constexpr int max_loop_depth = 32;
constexpr std::int64_t max_volume = std::int64_t{1} << 50;

ElementType widened(ElementType type) { return type == ElementType::f16 ? ElementType::f32 : type; }

Index counters(const Shape& shape, std::size_t first = 0) {
  Index index;
  for (const std::int64_t extent : shape) index.push_back(counter(first++, extent));
  return index;
}

Index clamped(Index index, const Shape& shape) {
  if (index.size() != shape.size()) {
    refuse("an input has the shape {} where one of rank {} is needed", format_shape(shape),
           index.size());
  }
  for (std::size_t i = 0; i < index.size(); ++i) {
    index[i] = clamp(to_integer(index[i]), 0, shape[i] - 1);
  }
  return index;
}

Index unsqueezed(const Index& index, const Shape& shape) {
  Index full;
  std::size_t next = 0;
  for (const std::int64_t extent : shape) full.push_back(extent == 1 ? 0 : index[next++]);
  return full;
}

void depend_on(Node& node, const Node* operand) {
  if (operand == &node) return;
  node.operands.push_back(operand);
  node.depends_on_input |= operand->depends_on_input;
  node.loops |= operand->loops;
}

void depend_on_loads(Node& node, const std::vector<Scalar>& formulas) {
  for (const Formula* formula : in_order(formulas)) {
    if (formula->fn == Fn::load) depend_on(node, formula->source);
  }
}

std::vector<const Node*> nodes_of(const Arrays& arrays) {
  std::vector<const Node*> nodes;
  for (const Array& array : arrays) nodes.push_back(array.node());
  return nodes;
}

class Deeper {
 public:
  explicit Deeper(int& depth) : depth_(depth) { ++depth_; }
  ~Deeper() { --depth_; }

 private:
  int& depth_;
};

}  // namespace

std::int64_t volume(const Shape& shape) {
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) refuse("a dimension would be {}", extent);
    if (extent > max_volume / count) refuse("the shape {} is too large", format_shape(shape));
    empty |= extent == 0;
    count *= std::max<std::int64_t>(extent, 1);
  }
  return empty ? 0 : count;
}

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Index squeezed(const Index& index, const Shape& shape) {
  Index kept;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != 1) kept.push_back(index[i]);
  }
  return kept;
}

Scalar identity_of(Reduction reduction, ElementType type) {
  if (reduction == Reduction::sum) return convert(0, domain_of(type));
  if (reduction == Reduction::product) return convert(1, domain_of(type));
  const double bound = reduction == Reduction::max ? range_of(type).low : range_of(type).high;
  return is_float(type) ? Scalar(bound)
                        : Scalar(static_cast<std::int64_t>(std::clamp(bound, -0x1p62, 0x1p62)));
}

Fn combiner_of(Reduction reduction) {
  if (reduction == Reduction::sum) return Fn::add;
  if (reduction == Reduction::product) return Fn::multiply;
  return reduction == Reduction::max ? Fn::max : Fn::min;
}

bool is_plain_map(const Node& node) {
  const auto* compute = std::get_if<Compute>(&node.form);
  return compute != nullptr && compute->reduction == Reduction::none;
}

std::int64_t Array::size() const { return volume(shape()); }

Scalar Array::operator()(Index index) const {
  index = clamped(std::move(index), shape());
  const Domain domain = domain_of(type());
  if (size() == 0) return literal({}, domain);
  if (std::holds_alternative<Reshape>(node_->form)) {
    const Node& source = *node_->operands[0];
    if (squeezed(source.shape) == squeezed(shape())) {
      return Array(*graph_, source)(unsqueezed(squeezed(index, shape()), source.shape));
    }
  }
  if (const auto* constant = std::get_if<Constant>(&node_->form); constant && constant->only) {
    return literal(*constant->only, domain);
  }
  if (const auto* compute = std::get_if<Compute>(&node_->form);
      compute && compute->formula->fn == Fn::literal && is_plain_map(*node_)) {
    return compute->formula;
  }
  return Scalar(Formula{.fn = Fn::load,
                        .domain = domain,
                        .operands = std::move(index),
                        .source = node_,
                        .range = range_of(type())});
}

Scalar Array::broadcast(const Index& index) const {
  const auto kept = static_cast<std::ptrdiff_t>(std::min(index.size(), shape().size()));
  // Clamping turns the index into 0 wherever the size is 1.
  return (*this)(Index(index.end() - kept, index.end()));
}

Node& Graph::add(Node node) {
  volume(node.shape);
  or_refuse(byte_size(node.stored, node.shape));
  node.id = nodes_.size();
  node.origin = origins_.back();
  for (const Node* operand : std::exchange(node.operands, {})) depend_on(node, operand);
  return nodes_.emplace_back(std::move(node));
}

Array Graph::input(std::size_t number, ElementType type, Shape shape) {
  if (volume(shape) == 0) return constant(or_refuse(Tensor::zeros(type, shape)));
  Node& node = add({Input{number}, type, type, std::move(shape)});
  node.depends_on_input = true;
  return {*this, node};
}

Array Graph::add_constant(ElementType type, Shape shape, Constant form) {
  return {*this, add({std::move(form), type, type, std::move(shape)})};
}

Array Graph::constant(const Tensor& tensor) {
  Constant form{[tensor] { return Result<Tensor>(tensor); }};
  if (tensor.size() == 1) form.only = to_cell(tensor.at(0), domain_of(tensor.type()));
  return add_constant(tensor.type(), tensor.shape(), std::move(form));
}

Array Graph::constant(ElementType type, Shape shape, std::function<Result<Tensor>()> read) {
  return add_constant(type, std::move(shape), {std::move(read)});
}

Array Graph::reshape(const Array& x, Shape shape) {
  if (shape == x.shape()) return x;
  if (volume(shape) != x.size()) {
    refuse("{} has {} elements, but {} has {}", format_shape(x.shape()), x.size(),
           format_shape(shape), volume(shape));
  }
  if (x.size() == 0) return constant(or_refuse(Tensor::zeros(x.type(), shape)));
  const Node* source = storage_of(x.node());
  if (source->shape == shape) return {*this, *source};
  return {*this, add({Reshape{}, source->type, source->stored, std::move(shape), {source}})};
}

Array Graph::add_compute(ElementType type, ElementType stored, Shape shape, Compute form) {
  if (volume(shape) == 0) return constant(or_refuse(Tensor::zeros(type, shape)));
  form.formula = narrowed(form.formula, stored);
  const Scalar formula = form.formula;
  Node& node = add({std::move(form), type, stored, std::move(shape)});
  depend_on_loads(node, {formula});
  return {*this, node};
}

Array Graph::compute(ElementType type, Shape shape, const ElementAt& element) {
  Compute form{element(counters(shape))};
  return add_compute(type, widened(type), std::move(shape), std::move(form));
}

Array Graph::reduce(ElementType type, Shape shape, Reduction reduction, Shape window,
                    const WindowAt& element) {
  const std::int64_t terms = volume(window);
  Compute form{terms == 0 ? identity_of(reduction, type)
                          : element(counters(shape), counters(window, shape.size()))};
  if (terms > 1) form = {form.formula, reduction, std::move(window)};
  return add_compute(type, widened(type), std::move(shape), std::move(form));
}

Array Graph::update(const Array& base, Shape steps, const WriteAt& write) {
  if (volume(steps) == 0 || base.size() == 0) return base;
  const Node* start = (rounding_flag_ ? stored_as(base, widened(base.type())) : base).node();
  Node& node = add({LoopVariable{}, start->type, start->stored, start->shape, {start}});
  Write written = write(counters(steps), {*this, node});
  Update form{std::move(steps), clamped(std::move(written.target), node.shape),
              narrowed(written.value, node.stored)};
  depend_on_loads(node, form.target);
  depend_on_loads(node, {form.formula});
  node.form = std::move(form);
  return {*this, node};
}

Array Graph::stored_as(const Array& x, ElementType stored) {
  if (x.node()->stored == stored) return x;
  return add_compute(x.type(), stored, x.shape(), {x(counters(x.shape()))});
}

Array Graph::rounded(const Array& x) {
  if (x.node()->stored == x.type()) return x;
  const Node& wide = *storage_of(x.node());
  Scalar value = is_plain_map(wide) ? std::get<Compute>(wide.form).formula
                                    : Array(*this, wide)(counters(wide.shape));
  // Compressed weights are the same in both precisions, and are still unpacked only once.
  const bool is_optional = rounding_flag_ && !wide.origin.starts_with("constexpr_");
  if (is_optional) value = select((*rounding_flag_)({}), narrowed(value, wide.type), value);
  return reshape(add_compute(wide.type, is_optional ? wide.stored : wide.type, wide.shape, {value}),
                 x.shape());
}

Arrays Graph::loop(const Arrays& initial, const std::function<Array(const Arrays&)>& condition,
                   const std::function<Arrays(const Arrays&)>& body) {
  const Deeper deeper(depth_);
  if (depth_ > max_loop_depth) beyond_cpu("loops are nested more than {} deep", max_loop_depth);
  const std::uint64_t own_bit = std::uint64_t{1} << (depth_ - 1);

  Loop form{.depth = depth_};
  Arrays variables;
  for (const Array& start : initial) {
    if (start.size() == 0)
      beyond_cpu("cpu cannot carry round a loop the empty {}", format_shape(start.shape()));
    const ElementType stored = widened(start.type());
    form.initial.push_back(stored_as(start, stored).node());
    Node& variable = add({LoopVariable{}, start.type(), stored, start.shape()});
    variable.loops = own_bit;
    variables.emplace_back(*this, variable);
  }
  form.variables = nodes_of(variables);
  form.condition = reshape(condition(variables), {}).node();

  const Arrays next = body(variables);
  if (next.size() != initial.size()) {
    refuse("the body gives {} values for {} variables", next.size(), initial.size());
  }
  for (std::size_t i = 0; i < next.size(); ++i) {
    const Array& variable = variables[i];
    const bool single = next[i].size() == 1 && variable.size() == 1;
    if (next[i].type() != variable.type() || (next[i].shape() != variable.shape() && !single)) {
      beyond_cpu("variable {} starts as {} and becomes {}; cpu needs it to stay the same", i + 1,
                 format_type(variable.type(), variable.shape()),
                 format_type(next[i].type(), next[i].shape()));
    }
    form.next.push_back(
        stored_as(reshape(next[i], variable.shape()), variable.node()->stored).node());
  }

  Node whole{form};
  whole.operands = form.initial;
  whole.operands.insert(whole.operands.end(), form.next.begin(), form.next.end());
  whole.operands.push_back(form.condition);
  Node& node = add(std::move(whole));
  node.loops &= ~own_bit;

  Arrays results;
  for (const Node* variable : form.variables) {
    results.emplace_back(*this, add({LoopResult{results.size()},
                                     variable->type,
                                     variable->stored,
                                     variable->shape,
                                     {&node}}));
  }
  return results;
}

const Node* storage_of(const Node* node) {
  return std::holds_alternative<Reshape>(node->form) ? node->operands[0] : node;
}

std::vector<const Node*> schedule(std::span<const Node* const> roots, int depth,
                                  const std::function<bool(const Node&)>& is_given) {
  std::vector<const Node*> order;
  std::vector<const Node*> waiting(roots.begin(), roots.end());
  std::unordered_set<const Node*> seen;
  while (!waiting.empty()) {
    const Node* node = waiting.back();
    waiting.pop_back();
    const auto own_depth = static_cast<int>(std::bit_width(node->loops));
    if (own_depth < depth || !seen.insert(node).second || is_given(*node)) continue;
    if (own_depth == depth && !std::holds_alternative<LoopVariable>(node->form)) {
      order.push_back(node);
    }
    waiting.insert(waiting.end(), node->operands.begin(), node->operands.end());
  }
  std::ranges::sort(order, {}, &Node::id);
  return order;
}

}  // namespace wattlab::mil::ir
