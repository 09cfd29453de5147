#include <algorithm>
#include <array>

#include "core/ptx/checker/checker.h"

namespace wattlab::ptx {
namespace {

struct FirstVersion {
  int architecture;
  Version version;
};

/// The oldest PTX that knows each target.
constexpr auto first_versions = std::to_array<FirstVersion>({
    {70, {5, 1}},
    {75, {6, 3}},
    {80, {7, 0}},
    {86, {7, 1}},
    {87, {7, 4}},
    {89, {7, 8}},
    {90, {7, 8}},
    {100, {8, 6}},
    {103, {8, 8}},
    {110, {9, 0}},
    {120, {8, 7}},
    {121, {8, 8}},
});

}  // namespace

void check_header(const Module& module, std::vector<Problem>& problems) {
  const auto first =
      std::ranges::find(first_versions, module.architecture, &FirstVersion::architecture);
  if (first != first_versions.end() && module.version.major != 0 &&
      module.version < first->version) {
    problems.push_back(problem(module.version_position, "sm_{} needs .version {}.{} or newer",
                               first->architecture, first->version.major, first->version.minor));
  }
}

Violation check_variable(const Variable& variable, const Function* owner, bool is_parameter) {
  const Position position = variable.position;
  const bool in_registers = variable.space == Space::reg;
  if (is_parameter && variable.space != Space::param && (owner->is_entry || !in_registers)) {
    return problem(position, "this parameter must be declared .param");
  }
  if (owner == nullptr && variable.space == Space::param) {
    return problem(position, "a .param variable belongs in a function");
  }
  if (variable.type == Type::pred && !in_registers) {
    return problem(position, "a .pred lives only in a register");
  }
  if (in_registers && !variable.dimensions.empty()) {
    return problem(position, "registers make no array; declare {}<N>, or use .local memory",
                   variable.name);
  }
  if (variable.lanes > 1 && variable.type == Type::pred) {
    return problem(position, "predicates make no vector");
  }
  if (variable.size() == 0 && variable.linkage != Linkage::external && !is_parameter) {
    return problem(position, "{} has no size; only an .extern array may leave it open",
                   variable.name);
  }
  if (variable.linkage == Linkage::external && !variable.initializer.empty()) {
    return problem(position, "an .extern variable has no initial value");
  }
  return std::nullopt;
}

void check_signature(const Module& module, const Function& function,
                     std::vector<Problem>& problems) {
  for (const auto* list : {&function.results, &function.parameters}) {
    for (const Variable* parameter : *list) {
      if (Violation found = check_variable(*parameter, &function, true)) problems.push_back(*found);
    }
  }
  const bool is_alias = &module.functions[module.symbols[function.symbol].function] != &function;
  if (!function.defined && !function.is_entry && function.linkage == Linkage::none && !is_alias) {
    problems.push_back(problem(function.position, "{} is declared, but has no body in this module",
                               function.name));
  }
  if (function.defined && function.linkage == Linkage::external) {
    problems.push_back(problem(function.position, "an .extern function has no body"));
  }
  if (const Tuning* required = function.tuning("reqntid");
      required != nullptr && function.tuning("maxntid") != nullptr) {
    problems.push_back(problem(required->position, "give .reqntid or .maxntid, not both"));
  }
}

}  // namespace wattlab::ptx
