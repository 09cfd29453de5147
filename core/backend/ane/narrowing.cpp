#include "core/backend/ane/narrowing.h"

#include <algorithm>
#include <unordered_set>

#include "core/mil/ane/rewrite.h"
#include "core/mil/scope.h"

namespace wattlab::ane {
namespace {

using Names = std::unordered_set<std::string>;

bool can_be_output(const mil::Variable& variable) { return variable.type.has_static_shape(); }

void note_uses(const mil::Operation& operation, Names& used) {
  for (const mil::Input& input : operation.inputs) {
    for (const mil::Operand& operand : input.operands) used.insert(operand.name);
  }
  for (const mil::Block& block : operation.blocks) {
    for (const mil::Operand& result : block.results) used.insert(result.name);
    for (const mil::Operation& inner : block.operations) note_uses(inner, used);
  }
}

/// The ops up to `last`. Whatever none of them uses is an output, or the compiler would drop it.
mil::Function beginning_of(const mil::Function& function, std::size_t last) {
  mil::Function part{.name = function.name, .opset = function.opset};
  Names used;
  for (std::size_t index = last + 1; index-- > 0;) {
    const mil::Operation& operation = function.body.operations[index];
    bool is_used = false;
    for (const mil::Variable& output : operation.outputs) {
      is_used = is_used || used.contains(output.name);
      if (!used.contains(output.name) && !is_constant(operation) && can_be_output(output)) {
        part.body.results.push_back({output.name});
      }
    }
    if (is_constant(operation) && !is_used) continue;
    note_uses(operation, used);
    part.body.operations.push_back(operation);
  }
  std::ranges::reverse(part.body.operations);
  std::ranges::copy_if(function.parameters, std::back_inserter(part.parameters),
                       [&](const mil::Variable& each) { return used.contains(each.name); });
  return part;
}

}  // namespace

Diagnostics narrow_down(const mil::Program& program, const mil::Function& function,
                        const Compiles& compiles) {
  const std::vector<mil::Operation>& all = function.body.operations;
  std::vector<std::size_t> ends;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!is_constant(all[index]) && std::ranges::any_of(all[index].outputs, can_be_output)) {
      ends.push_back(index);
    }
  }
  if (ends.empty()) return {};
  // The beginnings before `low` compile, and the one that ends at `high` does not.
  std::size_t low = 0;
  std::size_t high = ends.size() - 1;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    const std::optional<bool> verdict = compiles(beginning_of(function, ends[middle]));
    if (!verdict) break;
    *verdict ? low = middle + 1 : high = middle;
  }
  const mil::Operation& first = all[ends[low]];
  std::string message = fmt::format("{} is the first op that does not compile", first.label());
  if (low < high) {
    message = fmt::format(
        "the search had to stop: the first op that does not compile is between "
        "{} and {}",
        first.label(), all[ends[high]].label());
  } else if (low == 0) {
    message += "; no op comes before it, so the cause may also be the inputs or the opset";
  } else {
    message += "; the ops before it do";
  }
  if (low == high && mil::cure_for(first, mil::Scope(function)) != nullptr) {
    message += ". `wattlab rewrite` can replace it";
  }
  return {{program.at(first.position), Severity::error, std::move(message)}};
}

}  // namespace wattlab::ane
