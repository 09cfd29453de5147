#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>

#include "core/mil/program.h"

namespace wattlab::mil {

/// A `const`, or a `constexpr_*` op, which expands compressed weights.
inline bool is_constant(const Operation& operation) {
  return operation.kind == "const" || operation.kind.starts_with("constexpr_");
}

/// Visits each op of a block in order, an op before those nested in it.
void for_each_operation(const Block& block, const std::function<void(const Operation&)>& visit);
/// Visits the attributes of an op and the literals among its operands.
void for_each_literal(const Operation& operation, const std::function<void(const Value&)>& visit);

struct Definition {
  const Variable* variable = nullptr;
  /// Null for a parameter.
  const Operation* operation = nullptr;
};

/// The variables of a function by name, those of nested blocks too. The function outlives it.
class Scope {
 public:
  explicit Scope(const Function& function);

  const Definition* find(std::string_view name) const;
  const Type* type_of(const Operand& operand) const;
  /// The operand's own literal, or the `val` of the const that it names.
  const Value* literal_of(const Operand& operand) const;

  /// Of the first operand of an input, or else of the attribute with that name.
  const Type* type_of(const Operation& operation, std::string_view input) const;
  const Value* literal_of(const Operation& operation, std::string_view input) const;

 private:
  std::unordered_map<std::string_view, Definition> definitions_;
};

}  // namespace wattlab::mil
