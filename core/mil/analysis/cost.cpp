#include "core/mil/analysis/cost.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/base/text.h"

namespace wattlab::mil {
namespace {

/// Within this file an unknown amount is NaN, which arithmetic passes on.
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

std::optional<double> known(double amount) {
  return std::isnan(amount) ? std::nullopt : std::optional(amount);
}

double elements(const Type* type) {
  const auto count = type != nullptr ? type->element_count() : std::nullopt;
  return count ? static_cast<double>(*count) : unknown;
}

double stored_bytes(const Type& type) {
  if (type.kind != TypeKind::tensor && type.kind != TypeKind::state) return 0;
  const auto bytes = type.stored_bytes();
  return bytes ? static_cast<double>(*bytes) : unknown;
}

/// An op's shapes and settings, as amounts.
struct Sizes {
  const Operation& operation;
  const Scope& scope;

  double out() const {
    return operation.outputs.empty() ? 0 : elements(&operation.outputs[0].type);
  }
  double in(std::string_view name) const { return elements(scope.type_of(operation, name)); }
  double bias() const { return operation.input("bias") != nullptr ? out() : 0; }

  /// A negative axis counts from the end.
  double size(std::string_view name, int axis) const {
    const Type* type = scope.type_of(operation, name);
    if (type == nullptr) return unknown;
    if (axis < 0) axis += static_cast<int>(type->shape.size());
    const bool present = axis >= 0 && axis < std::ssize(type->shape) && type->shape[axis] >= 0;
    return present ? static_cast<double>(type->shape[axis]) : unknown;
  }

  /// Of the numbers of an immediate constant.
  double product(std::string_view name, double absent) const {
    const Value* value = scope.literal_of(operation, name);
    if (value == nullptr || value->blob) return absent;
    double result = 1;
    for (std::size_t i = 0; i < value->numbers.size(); ++i)
      result *= to_double(value->numbers.at(i));
    return result;
  }
};

double weighted_sum(const Sizes& op) {
  return 2 * op.out() * op.in("weight") / op.size("weight", 0) + op.bias();
}

double matmul(const Sizes& op) {
  const bool transposed = op.product("transpose_x", 0) != 0 && !std::isnan(op.size("x", 1));
  return 2 * op.out() * op.size("x", transposed ? -2 : -1);
}

double attention(const Sizes& op) {
  const double scores = op.in("query") / op.size("query", -1) * op.size("key", -2);
  return scores * (2 * op.size("query", -1) + 2 * op.size("value", -1) + 5);
}

/// A multiply and an add for each combination of the equation's letters.
double einsum(const Sizes& op) {
  const Value* equation = op.scope.literal_of(op.operation, "equation");
  const Input* values = op.operation.input("values");
  if (equation == nullptr || equation->strings.empty() || values == nullptr) return unknown;
  const auto terms = split(split(equation->strings[0], '-')[0], ',');
  std::unordered_map<char, double> extents;
  for (std::size_t term = 0; term < std::min(terms.size(), values->operands.size()); ++term) {
    const Type* type = op.scope.type_of(values->operands[term]);
    const std::string_view letters = trim(terms[term]);
    if (std::isnan(elements(type)) || type->shape.size() != letters.size()) return unknown;
    for (std::size_t axis = 0; axis < letters.size(); ++axis) {
      double& extent = extents[letters[axis]];
      extent = std::max(extent, static_cast<double>(type->shape[axis]));
    }
  }
  double count = 2;
  for (const auto& entry : extents) count *= entry.second;
  return count;
}

double recurrent(const Sizes& op) {
  const double directions = op.operation.input("weight_ih_back") != nullptr ? 2 : 1;
  return 2 * directions * op.in("x") / op.size("x", -1) * (op.in("weight_ih") + op.in("weight_hh"));
}

struct Formula {
  /// Separated by spaces. A final `*` stands for any ending.
  std::string_view kinds;
  double (*operations)(const Sizes&);
};

constexpr std::string_view views =
    "reshape* squeeze expand_dims identity flatten2d shape read_state";

/// Any other op counts one operation for each element of its output.
constexpr auto formulas = std::to_array<Formula>({
    {"conv conv_quantized linear", weighted_sum},
    {"conv_transpose",
     [](const Sizes& op) {
       return 2 * op.in("x") * op.in("weight") / op.size("weight", 0) + op.bias();
     }},
    {"matmul", matmul},
    {"einsum", einsum},
    {"scaled_dot_product_attention", attention},
    {"lstm gru rnn", recurrent},
    {"avg_pool max_pool l2_pool",
     [](const Sizes& op) { return op.out() * op.product("kernel_sizes", unknown); }},
    {"reduce_* cumsum topk argsort", [](const Sizes& op) { return op.in("x"); }},
    {"softmax layer_norm instance_norm l2_norm", [](const Sizes& op) { return 5 * op.in("x"); }},
    {"batch_norm", [](const Sizes& op) { return 2 * op.in("x"); }},
    {views, [](const Sizes&) { return 0.0; }},
    {"transpose cast concat split stack tile pad slice* gather* scatter* reverse* fill* crop "
     "range_1d "
     "depth_to_space space_to_* batch_to_space pixel_* sliding_windows write_state "
     "coreml_update_state cond",
     [](const Sizes&) { return 0.0; }},
    {"while_loop", [](const Sizes&) { return unknown; }},
});

bool is_among(std::string_view kind, std::string_view kinds) {
  return std::ranges::any_of(split(kinds, ' '), [kind](std::string_view name) {
    return name.ends_with('*') ? kind.starts_with(name.substr(0, name.size() - 1)) : kind == name;
  });
}

class Counter {
 public:
  explicit Counter(const Scope& scope) : scope_(scope) {}

  /// Compressed weights are read at the size of all that they are made from.
  void add_constant(const Operation& operation) {
    if (operation.kind == "const") return;
    double bytes = 0;
    for (const Attribute& attribute : operation.attributes) {
      bytes += stored_bytes(attribute.value.type);
    }
    for (const Input& input : operation.inputs) {
      for (const Operand& operand : input.operands) bytes += bytes_of(operand);
    }
    for (const Variable& output : operation.outputs) {
      compressed_[output.name] = bytes / static_cast<double>(operation.outputs.size());
    }
  }

  Cost count(const Operation& operation) {
    const Sizes sizes{operation, scope_};
    const Formula* formula = formula_for(operation.kind);
    Cost cost{.operations = known(formula != nullptr ? formula->operations(sizes) : sizes.out())};
    double read = 0;
    double written = 0;
    for (const Variable& output : operation.outputs) written += stored_bytes(output.type);
    for (const Input& input : operation.inputs) {
      for (const Operand& operand : input.operands) {
        const bool weights = is_weights(operand);
        if (weights && (operand.literal || counted_.insert(operand.name).second)) {
          cost.parameters += known(elements(scope_.type_of(operand))).value_or(0);
        }
        if (weights || scope_.literal_of(operand) == nullptr) read += bytes_of(operand);
      }
    }
    // These read only what they pick.
    if (operation.kind.starts_with("slice_by") || operation.kind.starts_with("gather")) {
      read = written;
    }
    cost.bytes = formula != nullptr && formula->kinds == views ? 0 : known(read + written);
    return cost;
  }

 private:
  const Formula* formula_for(std::string_view kind) {
    const auto [entry, added] = formulas_.try_emplace(kind, nullptr);
    for (const Formula& formula : formulas) {
      if (added && is_among(kind, formula.kinds)) entry->second = &formula;
    }
    return entry->second;
  }

  bool is_weights(const Operand& operand) const {
    const Value* literal = scope_.literal_of(operand);
    return literal != nullptr ? holds_weights(literal->type) : compressed_.contains(operand.name);
  }

  double bytes_of(const Operand& operand) const {
    const auto found = compressed_.find(operand.name);
    if (found != compressed_.end()) return found->second;
    const Type* type = scope_.type_of(operand);
    return type != nullptr ? stored_bytes(*type) : unknown;
  }

  const Scope& scope_;
  std::unordered_map<std::string_view, const Formula*> formulas_;
  std::unordered_map<std::string_view, double> compressed_;
  std::unordered_set<std::string_view> counted_;
};

}  // namespace

bool holds_weights(const Type& type) {
  const bool setting = type.element == DataType::int32 || type.element == DataType::boolean ||
                       type.element == DataType::string;
  return type.kind == TypeKind::tensor && !type.shape.empty() && !setting;
}

std::vector<OperationCost> operation_costs(const Function& function, const Scope& scope) {
  std::vector<OperationCost> costs;
  Counter counter(scope);
  for_each_operation(function.body, [&](const Operation& operation) {
    if (is_constant(operation)) return counter.add_constant(operation);
    costs.push_back({&operation, counter.count(operation)});
  });
  return costs;
}

Cost total_cost(const std::vector<OperationCost>& costs) {
  double operations = 0;
  double bytes = 0;
  double parameters = 0;
  for (const auto& [operation, cost] : costs) {
    // Which branch runs, and how often, is known only at run time.
    operations += operation->blocks.empty() ? cost.operations.value_or(unknown) : unknown;
    bytes += operation->blocks.empty() ? cost.bytes.value_or(unknown) : unknown;
    parameters += cost.parameters;
  }
  return {known(operations), known(bytes), parameters};
}

std::vector<Fact> cost_facts(const Function& function) {
  const auto costs = operation_costs(function, Scope(function));
  const Cost total = total_cost(costs);
  std::vector<Fact> facts{
      {"ops", "Ops", static_cast<double>(costs.size()), "", "without constants"},
      {"parameters", "Parameters", total.parameters}};
  if (total.operations) {
    facts.push_back({"operations", "Operations", *total.operations, "", "counted from the shapes"});
  }
  if (total.bytes) {
    facts.push_back({"bytes", "Bytes", *total.bytes, "B", "each op's inputs and outputs, unfused"});
  }
  return facts;
}

}  // namespace wattlab::mil
