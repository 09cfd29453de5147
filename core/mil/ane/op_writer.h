#pragma once

#include <unordered_set>

#include "core/mil/scope.h"

namespace wattlab::mil {

/// Collects the ops that are to replace one op. The last of them takes over its output.
class OpWriter {
 public:
  using Inputs = std::vector<std::pair<std::string, Operand>>;

  /// `taken` holds the function's names, and gains the new ones.
  OpWriter(const Operation& old, const Scope& scope, std::unordered_set<std::string>& taken)
      : old_(old), scope_(scope), taken_(taken) {}

  const Operation& old() const { return old_; }
  const Scope& scope() const { return scope_; }
  const Operand& input(std::string_view name) const { return old_.input(name)->operands.front(); }
  const Type& type_of(std::string_view input) const { return *scope_.type_of(old_, input); }
  const Type& result() const { return old_.outputs.front().type; }

  /// Adds an op whose elements have the type of the result's. `role` ends its name.
  Operand add(std::string kind, std::string_view role, const Shape& shape, const Inputs& inputs);
  Operand add_constant(std::string_view role, Value value);
  std::vector<Operation> finish() &&;

  // Literals.
  Operand number(double value) const;
  static Operand integers(const Shape& values);
  static Operand integer(std::int64_t value);
  static Operand flag(bool value);
  static Operand text(std::string_view value);

 private:
  const Operation& old_;
  const Scope& scope_;
  std::unordered_set<std::string>& taken_;
  std::vector<Operation> written_;
};

}  // namespace wattlab::mil
