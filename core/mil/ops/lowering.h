#pragma once

#include <set>
#include <unordered_map>

#include "core/kernel/kernel.h"
#include "core/mil/ops/ir/interpret.h"
#include "core/mil/program.h"

namespace wattlab::mil {

struct NamedArray {
  std::string name;
  ir::Array array;
};

/// Something that must be true of a run.
struct Guard {
  /// One integer, 0 if it is not.
  ir::Array holds;
  Diagnostic otherwise;
};

/// An op outside any block, other than a constant.
struct LoweredOp {
  const Operation* operation = nullptr;
  /// Its nodes are those from this id to the next op's.
  std::size_t first_node = 0;
  ir::Arrays outputs;
};

/// A function as a graph, for arguments of given shapes. An ir::Input's number is that of its
/// argument.
struct Lowered {
  std::unique_ptr<ir::Graph> graph = std::make_unique<ir::Graph>();
  /// The function's, then the watched values.
  std::vector<NamedArray> results;
  std::map<std::size_t, const ir::Node*> inputs;
  /// What each state holds at the end, by the number of its argument.
  std::map<std::size_t, ir::Array> states;
  std::vector<Guard> guards;
  std::vector<LoweredOp> ops;
  /// The arguments whose contents decided a shape.
  std::set<std::size_t> decisive;
  ir::Known known;
};

/// Adds `roots` to what is known, or throws ir::Refusal.
using Evaluator = std::function<void(std::span<const ir::Node* const> roots, ir::Known& known)>;

/// Walks a function once, giving each op to its definition.
class Lowering {
 public:
  Lowering(const Program& program, const Function& function);

  /// Has f16 rounded only while an input with that number is true; see Graph::round_only_if.
  void round_on_request(std::size_t number);

  /// Lowers for the errors and shapes alone. With `use_defaults`, a parameter with open dimensions
  /// and no argument has its default shape.
  Diagnostics check(std::span<const Argument> arguments, bool use_defaults);
  /// Of the values outside any block that a check could work out.
  std::map<std::string, Shape, std::less<>> shapes() const;
  Result<Lowered> lower(std::span<const Argument> arguments, std::span<const std::string> watched,
                        Evaluator evaluator) &&;

  // For Op and the ops that hold blocks.
  ir::Graph& graph() const { return *lowered_.graph; }
  int opset() const { return opset_; }
  ir::Array array(const Operand& operand);
  ir::Array array(const Value& value, const Operation& holder);
  /// Null unless the operand is a literal or names a const.
  const Value* literal(const Operand& operand) const;
  Tensor contents(const ir::Array& x, std::string_view name);
  void require(const ir::Array& holds, const Operation& operation, std::string_view message);
  std::map<std::size_t, ir::Array>& states() { return lowered_.states; }
  /// The key in states() of the state that an operand names.
  std::size_t state_number(const Operand& operand) const;
  /// A block of a `cond`. It always runs, but its results count only when `taken` holds.
  ir::Arrays run_branch(const Block& block, const ir::Scalar& taken);
  ir::Arrays run_loop_block(const Block& block, std::span<const Variable> parameters,
                            const ir::Arrays& values, const ir::Scalar& taken);
  /// Whether all the blocks around the current op are taken.
  const ir::Scalar& is_reached() const { return reach_.taken; }

 private:
  /// With no member set, it is a value that an error or an open dimension left unknown.
  struct Binding {
    std::optional<ir::Array> array;
    const Operation* constant = nullptr;
    std::optional<std::size_t> state;
  };

  /// The blocks around the current op.
  struct Reach {
    ir::Scalar taken;
    bool is_in_loop;
  };

  ir::Arrays run_block(const Block& block, std::span<const Variable> parameters,
                       const ir::Arrays& values, const Reach& reach);
  const Binding& find(std::string_view name) const;
  void bind_parameter(const Variable& parameter, std::size_t number, const Shape& shape);
  void bind_arguments(std::span<const Argument> arguments);
  void bind_declared(const Operation& operation);
  void run_operations(const Block& block);
  void run(const Operation& operation);
  void add_result(const std::string& name, Position position, std::string_view role);
  void report(const ir::Refusal& refusal, Position position, std::string_view subject);

  const Program& program_;
  const Function& function_;
  int opset_;
  /// Empty during a check.
  Evaluator evaluator_;
  Lowered lowered_;
  std::vector<std::unordered_map<std::string_view, Binding>> scopes_{1};
  std::unordered_map<const Value*, ir::Array> constants_;
  const Operation* current_ = nullptr;
  Reach reach_{.taken = true, .is_in_loop = false};
  Diagnostics errors_;
};

}  // namespace wattlab::mil
