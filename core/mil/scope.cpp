#include "core/mil/scope.h"

namespace wattlab::mil {
namespace {

const Operand* first_operand(const Operation& operation, std::string_view name) {
  const Input* input = operation.input(name);
  return input != nullptr && !input->operands.empty() ? &input->operands.front() : nullptr;
}

}  // namespace

void for_each_operation(const Block& block, const std::function<void(const Operation&)>& visit) {
  for (const Operation& operation : block.operations) {
    visit(operation);
    for (const Block& nested : operation.blocks) for_each_operation(nested, visit);
  }
}

void for_each_literal(const Operation& operation, const std::function<void(const Value&)>& visit) {
  for (const Attribute& attribute : operation.attributes) visit(attribute.value);
  for (const Input& input : operation.inputs) {
    for (const Operand& operand : input.operands) {
      if (operand.literal) visit(*operand.literal);
    }
  }
}

Scope::Scope(const Function& function) {
  const auto define = [this](const std::vector<Variable>& variables, const Operation* operation) {
    for (const Variable& variable : variables) {
      definitions_.try_emplace(variable.name, Definition{&variable, operation});
    }
  };
  definitions_.reserve(function.body.operations.size());
  define(function.parameters, nullptr);
  // The function's own variables come first, since a block may have used one of their names.
  for (const Operation& each : function.body.operations) define(each.outputs, &each);
  for_each_operation(function.body, [&](const Operation& operation) {
    define(operation.outputs, &operation);
    for (const Block& block : operation.blocks) define(block.parameters, nullptr);
  });
}

const Definition* Scope::find(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? nullptr : &found->second;
}

const Type* Scope::type_of(const Operand& operand) const {
  if (operand.literal) return &operand.literal->type;
  const Definition* definition = find(operand.name);
  return definition != nullptr ? &definition->variable->type : nullptr;
}

const Value* Scope::literal_of(const Operand& operand) const {
  if (operand.literal) return operand.literal.get();
  const Definition* definition = find(operand.name);
  if (definition == nullptr || definition->operation == nullptr) return nullptr;
  return definition->operation->kind == "const" ? definition->operation->attribute("val") : nullptr;
}

const Type* Scope::type_of(const Operation& operation, std::string_view input) const {
  if (const Operand* operand = first_operand(operation, input)) return type_of(*operand);
  const Value* attribute = operation.attribute(input);
  return attribute != nullptr ? &attribute->type : nullptr;
}

const Value* Scope::literal_of(const Operation& operation, std::string_view input) const {
  if (const Operand* operand = first_operand(operation, input)) return literal_of(*operand);
  return operation.attribute(input);
}

}  // namespace wattlab::mil
