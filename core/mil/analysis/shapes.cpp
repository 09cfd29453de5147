#include "core/mil/analysis/shapes.h"

#include <algorithm>

#include "core/mil/ops/check.h"

namespace wattlab::mil {
namespace {

bool is_open(const Variable& variable) {
  const Type& type = variable.type;
  return (type.kind == TypeKind::tensor || type.kind == TypeKind::state) &&
         !type.has_static_shape();
}

}  // namespace

std::optional<Function> with_fixed_shapes(const Program& program, const Function& function,
                                          std::span<const Argument> arguments) {
  const auto gives_open = [](const Operation& each) {
    return std::ranges::any_of(each.outputs, is_open);
  };
  if (std::ranges::none_of(function.parameters, is_open) &&
      std::ranges::none_of(function.body.operations, gives_open)) {
    return std::nullopt;
  }
  const auto shapes = infer_shapes(program, function, arguments);
  const auto fix = [&shapes](std::vector<Variable>& variables) {
    for (Variable& variable : variables) {
      const auto found = shapes.find(variable.name);
      if (!is_open(variable) || found == shapes.end()) continue;
      variable.type.shape = found->second;
      variable.type.ranked = true;
    }
  };
  Function fixed = function;
  std::erase_if(fixed.attributes,
                [](const Attribute& each) { return each.name == "FlexibleShapeInformation"; });
  fix(fixed.parameters);
  for (Operation& operation : fixed.body.operations) fix(operation.outputs);
  return fixed;
}

}  // namespace wattlab::mil
