#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "core/mil/ops/ir/scalar.h"
#include "core/tensor/tensor.h"

// Every MIL op is written in the few forms on this page. One interpreter and one printer of MLIR
// then serve all of them.

namespace wattlab::mil::ir {

class Graph;

/// Thrown inside this folder for a program that cannot run; its entry points return a Failure.
struct Refusal {
  std::string message;
  /// Empty where it is the fault of the op at hand.
  Location location;
  /// False where the program is valid, and only beyond what is lowered here.
  bool is_invalid = true;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
[[noreturn]] void beyond_cpu(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal{fmt::format(format, std::forward<Args>(args)...), {}, false};
}

template <typename T>
T or_refuse(Result<T> result) {
  if (!result) {
    const Diagnostics& diagnostics = result.error().diagnostics;
    throw Refusal{result.error().message(),
                  diagnostics.empty() ? Location{} : diagnostics[0].location};
  }
  return std::move(*result);
}

/// An argument of the function.
struct Input {
  std::size_t number = 0;
};

struct Constant {
  /// Weights are read only when something needs them.
  std::function<Result<Tensor>()> read;
  /// Set for a single element, which goes straight into formulas.
  std::optional<Cell> only;
};

/// The operand's elements under another shape.
struct Reshape {};

enum class Reduction { none, sum, product, max, min };

/// Each element is a formula of its index, or that formula reduced over a window. The window's
/// counters are numbered after those of the index.
struct Compute {
  Scalar formula;
  Reduction reduction = Reduction::none;
  Shape window;
};

/// The first operand, with one element replaced for each index of `steps` in row-major order.
/// Formulas that load this node itself see the replacements so far.
struct Update {
  Shape steps;
  Index target;
  Scalar formula;
};

struct LoopVariable {};

/// Has no value; see LoopResult.
struct Loop {
  /// 1 for a loop that is in no other.
  int depth = 0;
  std::vector<const Node*> initial;
  std::vector<const Node*> variables;
  const Node* condition = nullptr;
  std::vector<const Node*> next;
};

/// The last value of a variable of the Loop that is the operand.
struct LoopResult {
  std::size_t number = 0;
};

struct Node {
  std::variant<Input, Constant, Reshape, Compute, Update, LoopVariable, Loop, LoopResult> form;
  /// What MIL calls it.
  ElementType type = ElementType::f32;
  /// The same, except that f16 is kept as f32 inside an op.
  ElementType stored = ElementType::f32;
  Shape shape;
  std::vector<const Node*> operands;

  /// Greater than that of each operand.
  std::size_t id = 0;
  bool depends_on_input = false;
  /// Bit d − 1 is set if it depends on a variable of the loop around it at depth d.
  std::uint64_t loops = 0;
  /// The op that it belongs to.
  std::string_view origin;
};

/// A tensor in a Graph.
class Array {
 public:
  Array(Graph& graph, const Node& node) : graph_(&graph), node_(&node) {}

  Graph& graph() const { return *graph_; }
  const Node* node() const { return node_; }
  ElementType type() const { return node_->type; }
  const Shape& shape() const { return node_->shape; }
  int rank() const { return static_cast<int>(node_->shape.size()); }
  /// A negative axis counts from the end.
  std::int64_t dim(int axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }
  std::int64_t size() const;
  /// Whether its elements can be had without running the model.
  bool is_constant() const { return !node_->depends_on_input && node_->loops == 0; }

  /// An index that could leave the array is clamped, so no formula reads outside one.
  Scalar operator()(Index index) const;
  /// Aligns the last dimensions and repeats those of size 1.
  Scalar broadcast(const Index& index) const;

 private:
  Graph* graph_;
  const Node* node_;
};

using Arrays = std::vector<Array>;
using ElementAt = std::function<Scalar(Index)>;
using WindowAt = std::function<Scalar(Index, const Index&)>;

struct Write {
  Index target;
  Scalar value;
};
using WriteAt = std::function<Write(Index step, const Array& so_far)>;

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// Names the nodes that follow.
  void set_origin(std::string origin) { origins_.push_back(std::move(origin)); }

  /// The id of the next node.
  std::size_t size() const { return nodes_.size(); }
  /// From now on, what depends on an input stays in f32, and `rounded` gives it the values of f16
  /// only while the one element of `flag` is true. One compile then serves both precisions.
  void round_only_if(const Array& flag) { rounding_flag_ = flag; }

  Array input(std::size_t number, ElementType type, Shape shape);
  Array constant(const Tensor& tensor);
  Array constant(ElementType type, Shape shape, std::function<Result<Tensor>()> read);
  Array reshape(const Array& x, Shape shape);
  Array compute(ElementType type, Shape shape, const ElementAt& element);
  Array reduce(ElementType type, Shape shape, Reduction reduction, Shape window,
               const WindowAt& element);
  Array update(const Array& base, Shape steps, const WriteAt& write);
  /// Applies `body` for as long as the one element of `condition` is true.
  Arrays loop(const Arrays& initial, const std::function<Array(const Arrays&)>& condition,
              const std::function<Arrays(const Arrays&)>& body);
  /// `x`, copied if it is not already stored as `stored`.
  Array stored_as(const Array& x, ElementType stored);
  /// An op's result, with the values that its type can hold.
  Array rounded(const Array& x);

 private:
  Node& add(Node node);
  Array add_compute(ElementType type, ElementType stored, Shape shape, Compute form);
  Array add_constant(ElementType type, Shape shape, Constant form);

  std::deque<Node> nodes_;
  std::deque<std::string> origins_{""};
  int depth_ = 0;
  std::optional<Array> rounding_flag_;
};

/// Refuses a shape with more elements than any tensor may have.
std::int64_t volume(const Shape& shape);
/// Without the dimensions of size 1.
Shape squeezed(Shape shape);
Index squeezed(const Index& index, const Shape& shape);
/// The value that a reduction starts from.
Scalar identity_of(Reduction reduction, ElementType type);
Fn combiner_of(Reduction reduction);
/// Whether a node's formula can stand for its elements: nothing is reduced.
bool is_plain_map(const Node& node);

/// The node whose elements a reshape shares; any other node itself.
const Node* storage_of(const Node* node);

/// The nodes at one depth of loops that `roots` need, in an order to compute them. The search
/// stops at those for which `is_given` holds.
std::vector<const Node*> schedule(std::span<const Node* const> roots, int depth,
                                  const std::function<bool(const Node&)>& is_given);

}  // namespace wattlab::mil::ir
