#include "core/mil/ops/check.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/mil/ops/lowering.h"
#include "core/mil/ops/table.h"
#include "core/mil/scope.h"

namespace wattlab::mil {
namespace {

/// Past this many kinds, the rest go without a guess at what was meant.
constexpr std::size_t max_suggestions = 100;

std::vector<std::string_view> known_kinds() {
  std::vector<std::string_view> kinds;
  for (const OpFamily& family : op_families()) {
    for (const OpRow& row : family.rows) kinds.push_back(row.kind);
  }
  return kinds;
}

}  // namespace

bool runs_on_cpu(std::string_view kind) { return kind == "const" || find_op(kind) != nullptr; }

Diagnostics missing_operations(const Program& program, const Function& function,
                               Severity severity) {
  std::vector<const Operation*> firsts;
  std::map<std::string_view, std::size_t> uses;
  for_each_operation(function.body, [&](const Operation& operation) {
    if (!runs_on_cpu(operation.kind) && uses[operation.kind]++ == 0) firsts.push_back(&operation);
  });
  Diagnostics found;
  const auto kinds = known_kinds();
  for (const Operation* first : firsts) {
    const std::size_t count = uses[first->kind];
    found.push_back(
        {program.at(first->position), severity,
         fmt::format("{}: cpu cannot run this op{}{}", first->label(),
                     count > 1 ? fmt::format(", which is used {} times", count) : "",
                     found.size() < max_suggestions ? did_you_mean(first->kind, kinds) : "")});
  }
  return found;
}

std::map<std::string, Shape, std::less<>> infer_shapes(const Program& program,
                                                       const Function& function,
                                                       std::span<const Argument> arguments) {
  Lowering lowering(program, function);
  lowering.check(arguments, true);
  return lowering.shapes();
}

Diagnostics check_operations(const Program& program, const Function& function) {
  Diagnostics found = Lowering(program, function).check({}, false);
  // A default shape is often a placeholder such as [1, 1], and other arguments may run well.
  const auto is_open = [](const Variable& parameter) { return !parameter.type.has_static_shape(); };
  if (found.empty() && std::ranges::any_of(function.parameters, is_open)) {
    found = Lowering(program, function).check({}, true);
    for (Diagnostic& diagnostic : found) {
      diagnostic.severity = Severity::warning;
      diagnostic.message += " (with the default shapes of the inputs)";
    }
  }
  for (Diagnostic& missing : missing_operations(program, function, Severity::warning)) {
    found.push_back(std::move(missing));
  }
  return found;
}

}  // namespace wattlab::mil
