#include "core/mil/ane/op_writer.h"

namespace wattlab::mil {
namespace {

Operand literal(Value value) { return {.literal = std::make_shared<Value>(std::move(value))}; }

Operand scalar(DataType type, Number value) {
  return literal(
      {.type = {.element = type}, .numbers = Tensor::scalar(*element_type(type), value)});
}

}  // namespace

Operand OpWriter::add(std::string kind, std::string_view role, const Shape& shape,
                      const Inputs& inputs) {
  std::string name = fmt::format("{}_{}", old_.name(), role);
  while (!taken_.insert(name).second) name += '_';
  Operation& added = written_.emplace_back();
  added.kind = std::move(kind);
  added.outputs = {{name, {.element = result().element, .shape = shape}}};
  for (const auto& [parameter, operand] : inputs) added.inputs.push_back({parameter, {operand}});
  if (old_.attribute("name") != nullptr) added.attributes = {{"name", *text(name).literal}};
  return {name};
}

Operand OpWriter::add_constant(std::string_view role, Value value) {
  Operand constant = add("const", role, value.type.shape, {});
  written_.back().attributes.push_back({"val", std::move(value)});
  return constant;
}

std::vector<Operation> OpWriter::finish() && {
  written_.back().outputs = old_.outputs;
  if (const Value* name = old_.attribute("name")) written_.back().attributes = {{"name", *name}};
  return std::move(written_);
}

Operand OpWriter::number(double value) const { return scalar(result().element, value); }
Operand OpWriter::integer(std::int64_t value) { return scalar(DataType::int32, value); }
Operand OpWriter::flag(bool value) { return scalar(DataType::boolean, std::int64_t{value}); }

Operand OpWriter::integers(const Shape& values) {
  Value value{.type = {.element = DataType::int32, .shape = {std::ssize(values)}}};
  value.numbers = Tensor::zeros(ElementType::i32, value.type.shape).value();
  for (std::size_t i = 0; i < values.size(); ++i) value.numbers.set(i, values[i]);
  return literal(std::move(value));
}

Operand OpWriter::text(std::string_view value) {
  return literal({.type = {.element = DataType::string}, .strings = {std::string(value)}});
}

}  // namespace wattlab::mil
