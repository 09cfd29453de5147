#include "core/base/text.h"
#include "core/ptx/checker/checker.h"
#include "core/ptx/print.h"

namespace wattlab::ptx {
namespace {

using Formals = std::span<const Variable* const>;

bool is_open(const Variable& variable) {
  return !variable.dimensions.empty() && variable.dimensions.front() == 0;
}

Violation check_actual(const Module& module, const Operand& actual, const Variable& formal,
                       bool is_result) {
  if (is_undeclared(module, actual) || actual.kind == OperandKind::sink) return std::nullopt;
  const Variable* given =
      actual.symbol == no_symbol ? nullptr : module.symbols[actual.symbol].variable;
  if (given == nullptr || actual.kind == OperandKind::address) {
    if (!is_result) return std::nullopt;
    return problem(actual.position, "a result needs a register or a .param variable");
  }
  if (given->space != Space::reg && given->space != Space::param) return std::nullopt;
  if (is_open(formal) || actual.component >= 0 || actual.has_offset) return std::nullopt;
  if (given->size() == formal.size() && given->dimensions.empty() == formal.dimensions.empty()) {
    return std::nullopt;
  }
  return problem(actual.position, "{} does not fit '{}'", spelled(module, actual), print(formal));
}

Violation check_list(const InstructionContext& context, std::string_view callee,
                     std::span<const Operand> actuals, Formals formals, bool is_result) {
  const bool omits_last =
      !formals.empty() && is_open(*formals.back()) && actuals.size() + 1 == formals.size();
  if (actuals.size() != formals.size() && !omits_last) {
    return problem(context.instruction.position, "{} has {}, and this call has {}", callee,
                   counted(formals.size(), is_result ? "result" : "parameter"), actuals.size());
  }
  for (std::size_t i = 0; i < actuals.size(); ++i) {
    if (Violation found = check_actual(context.module, actuals[i], *formals[i], is_result))
      return found;
  }
  return std::nullopt;
}

Violation check_lists(const InstructionContext& context, const CallParts& call,
                      std::string_view callee, Formals results, Formals parameters) {
  if (Violation found = check_list(context, callee, call.results, results, true)) return found;
  return check_list(context, callee, call.arguments, parameters, false);
}

Violation check_indirect(const InstructionContext& context, const CallParts& call) {
  if (call.targets == nullptr) {
    return problem(
        call.callee->position,
        "a call through a register ends with the label of a .callprototype or .calltargets");
  }
  if (is_undeclared(context.module, *call.targets)) return std::nullopt;
  const Symbol* symbol = call.targets->kind == OperandKind::name
                             ? &context.module.symbols[call.targets->symbol]
                             : nullptr;
  if (symbol == nullptr || symbol->kind == SymbolKind::label) {
    return problem(call.targets->position, "{} is not a .callprototype, .calltargets or a table",
                   spelled(context.module, *call.targets));
  }
  if (symbol->kind != SymbolKind::prototype) return std::nullopt;
  const auto& prototype = std::get<Prototype>(context.function.body[symbol->statement]);
  return check_lists(context, call, symbol->name, prototype.results, prototype.parameters);
}

}  // namespace

Violation check_call(const InstructionContext& context) {
  const auto call = call_parts(context.instruction);
  if (!call) {
    return problem(context.instruction.position,
                   "a call is written 'call (results), name, (arguments);'");
  }
  const Operand& callee = *call->callee;
  if (is_undeclared(context.module, callee)) return std::nullopt;
  if (callee.kind == OperandKind::reg) return check_indirect(context, *call);
  if (callee.kind != OperandKind::name ||
      context.module.symbols[callee.symbol].kind != SymbolKind::function) {
    return problem(callee.position, "{} is not a function", spelled(context.module, callee));
  }
  const Function& function =
      context.module.functions[context.module.symbols[callee.symbol].function];
  if (function.is_entry) {
    return problem(callee.position, "{} is an .entry, and only a .func can be called",
                   function.name);
  }
  return check_lists(context, *call, function.name, function.results, function.parameters);
}

Violation check_targets(const Module& module, const Targets& list) {
  const SymbolKind wanted = list.calls ? SymbolKind::function : SymbolKind::label;
  for (const Operand& target : list.targets) {
    if (is_undeclared(module, target)) continue;
    if (target.kind != OperandKind::name || module.symbols[target.symbol].kind != wanted) {
      return problem(target.position, "{} is not a {}", spelled(module, target),
                     list.calls ? "function" : "label");
    }
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
