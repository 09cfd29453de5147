#include "core/mil/analysis/positions.h"

#include <algorithm>
#include <set>

#include "core/mil/ops/lowering.h"

namespace wattlab::mil {
namespace {

constexpr std::int64_t farthest_position = 1024;
constexpr std::size_t most_searched_inputs = 8;
/// Arithmetic on positions takes far fewer.
constexpr double most_steps = 10'000;

/// The values that the bounds of a slice, or an index that is validated, are worked out from.
std::set<std::string_view> sources_of_bounds(const Function& function, const Scope& scope) {
  std::vector<const Input*> waiting;
  for_each_operation(function.body, [&](const Operation& operation) {
    const Value* validates = scope.literal_of(operation, "validate_indices");
    if (validates != nullptr && validates->numbers.size() == 1 &&
        to_double(validates->numbers.at(0)) != 0) {
      waiting.push_back(operation.input("indices"));
    }
    waiting.push_back(operation.input("begin"));
    // Any end will do for a slice whose size is open.
    if (!operation.outputs.empty() && operation.outputs[0].type.has_static_shape()) {
      waiting.push_back(operation.input("end"));
    }
  });
  std::set<std::string_view> sources;
  while (!waiting.empty()) {
    const Input* input = waiting.back();
    waiting.pop_back();
    for (const Operand& operand : input != nullptr ? input->operands : std::span<const Operand>()) {
      const Definition* definition = scope.find(operand.name);
      if (definition == nullptr || !sources.insert(operand.name).second) continue;
      const Operation* maker = definition->operation;
      // What these give is in range whatever they are given.
      if (maker == nullptr || maker->kind == "shape" || maker->kind == "topk" ||
          maker->kind == "non_zero" || maker->kind == "non_maximum_suppression" ||
          maker->kind.find("arg") != std::string::npos) {
        continue;
      }
      for (const Input& each : maker->inputs) waiting.push_back(&each);
    }
  }
  return sources;
}

Result<Lowered> lower_with_zeros(const Program& program, const Function& function) {
  std::vector<Argument> arguments;
  for (const Variable& parameter : function.parameters) {
    const Type& type = parameter.type;
    const Shape shape = type.has_static_shape()
                            ? type.shape
                            : function.default_shape(parameter.name).value_or(type.shape);
    arguments.push_back(
        {parameter.name, Passing::tensor,
         TRY(Tensor::zeros(element_type(type.element).value_or(ElementType::u8), shape))});
  }
  return Lowering(program, function).lower(arguments, {}, [](auto roots, ir::Known& known) {
    if (!ir::interpret(roots, known, most_steps)) ir::refuse("it takes a run to find a shape");
  });
}

/// A condition that is too much work to evaluate here counts as met.
bool is_accepted(const Lowered& lowered, ir::Known known) {
  try {
    return std::ranges::all_of(lowered.guards, [&](const Guard& guard) {
      const ir::Node* node = guard.holds.node();
      return !ir::interpret({&node, 1}, known, most_steps) || to_double(known.at(node).at(0)) != 0;
    });
  } catch (const ir::Refusal&) {
    return false;
  }
}

}  // namespace

std::map<std::string_view, std::int64_t> starting_positions(const Program& program,
                                                            const Function& function,
                                                            const Scope& scope) {
  const std::set<std::string_view> sources = sources_of_bounds(function, scope);
  std::map<std::string_view, std::int64_t> positions;
  std::vector<std::size_t> searched;
  for (std::size_t number = 0; number < function.parameters.size(); ++number) {
    const Variable& parameter = function.parameters[number];
    if (!sources.contains(parameter.name) || parameter.type.kind != TypeKind::tensor) continue;
    positions[parameter.name] = 0;
    if (parameter.type.element_count() == 1 && searched.size() < most_searched_inputs) {
      searched.push_back(number);
    }
  }
  if (searched.empty()) return positions;
  const Result<Lowered> lowered = lower_with_zeros(program, function);
  if (!lowered) return positions;
  ir::Known zeros;
  for (const auto& [number, node] : lowered->inputs) zeros[node] = lowered->known.at(node);
  if (is_accepted(*lowered, zeros)) return positions;
  for (std::int64_t position = 1; position <= farthest_position; ++position) {
    for (const std::size_t number : searched) {
      ir::Known inputs = zeros;
      inputs.at(lowered->inputs.at(number)).set(0, position);
      if (!is_accepted(*lowered, std::move(inputs))) continue;
      positions[function.parameters[number].name] = position;
      return positions;
    }
  }
  return positions;
}

}  // namespace wattlab::mil
