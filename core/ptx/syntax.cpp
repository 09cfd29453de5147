#include "core/ptx/syntax.h"

#include <algorithm>

namespace wattlab::ptx {

std::uint64_t Variable::size() const {
  std::uint64_t bytes = size_of(type) * lanes;
  for (const std::uint64_t dimension : dimensions) bytes *= dimension;
  return bytes;
}

std::uint64_t Variable::alignment() const {
  return std::max<std::uint64_t>({declared_alignment, size_of(type) * lanes, 1});
}

bool Mnemonic::has(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::span<const OperandRule> Instruction::rules() const {
  for (const auto& signature : mnemonic->signatures) {
    if (signature.size() == operands.size()) return signature;
  }
  return {};
}

std::optional<CallParts> call_parts(const Instruction& call) {
  std::span<const Operand> rest = call.operands;
  const auto take = [&rest](bool list) -> const Operand* {
    if (rest.empty() || (rest.front().kind == OperandKind::list) != list) return nullptr;
    const Operand* first = &rest.front();
    rest = rest.subspan(1);
    return first;
  };
  CallParts parts;
  if (const Operand* results = take(true)) parts.results = results->elements;
  parts.callee = take(false);
  if (const Operand* arguments = take(true)) parts.arguments = arguments->elements;
  parts.targets = take(false);
  if (parts.callee == nullptr || !rest.empty()) return std::nullopt;
  return parts;
}

const Tuning* Function::tuning(std::string_view directive) const {
  const auto found = std::ranges::find(tunings, directive, &Tuning::name);
  return found == tunings.end() ? nullptr : &*found;
}

const Function* Module::find_function(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace wattlab::ptx
