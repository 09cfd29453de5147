#include "core/mil/ane/rewrite.h"

#include "core/mil/ane/op_writer.h"
#include "core/mil/pipeline.h"
#include "core/mil/print.h"

namespace wattlab::mil {
namespace {

/// What takes the place of each statement, by its offset. No ops remove it.
using Edits = std::map<std::size_t, std::pair<const Operation*, std::vector<Operation>>>;

void count_uses(const Operation& operation, int each, std::map<std::string, int>& uses) {
  for (const Input& input : operation.inputs) {
    for (const Operand& operand : input.operands) uses[operand.name] += each;
  }
}

std::size_t add_edits(const Function& function, const WantedCures& wanted, Edits& edits) {
  const Scope scope(function);
  std::unordered_set<std::string> taken;
  std::map<std::string, int> uses;
  const auto note_ends = [&](const std::vector<Variable>& parameters, const Block& block) {
    for (const Variable& parameter : parameters) taken.insert(parameter.name);
    for (const Operand& result : block.results) ++uses[result.name];
  };
  note_ends(function.parameters, function.body);
  for_each_operation(function.body, [&](const Operation& operation) {
    for (const Variable& output : operation.outputs) taken.insert(output.name);
    for (const Block& block : operation.blocks) note_ends(block.parameters, block);
    count_uses(operation, 1, uses);
  });

  std::size_t count = 0;
  for_each_operation(function.body, [&](const Operation& operation) {
    const Cure* cure = cure_for(operation, scope);
    if (cure == nullptr || !wanted(*cure, operation)) return;
    OpWriter out(operation, scope, taken);
    cure->write(out);
    std::vector<Operation> written = std::move(out).finish();
    count_uses(operation, -1, uses);
    for (const Operation& each : written) count_uses(each, 1, uses);
    edits[operation.text_begin] = {&operation, std::move(written)};
    ++count;
  });
  // The constants that only the old ops used go with them.
  for (const auto& [name, left] : uses) {
    const Definition* definition = left == 0 ? scope.find(name) : nullptr;
    const Operation* maker = definition != nullptr ? definition->operation : nullptr;
    if (maker != nullptr && maker->kind == "const") edits[maker->text_begin] = {maker, {}};
  }
  return count;
}

}  // namespace

Rewritten rewrite(const Program& program, const Function& function, const WantedCures& wanted) {
  Rewritten rewritten;
  Edits edits;
  const bool is_whole = !program.stages.empty() && function.name == whole_pipeline;
  for (const std::string& name : is_whole ? program.stages : std::vector{function.name}) {
    rewritten.count += add_edits(*program.function(name), wanted, edits);
  }
  const std::string_view old = program.source.text;
  std::size_t copied = 0;
  for (const auto& [begin, edit] : edits) {
    const auto& [operation, written] = edit;
    const std::size_t margin = std::max(copied, old.find_last_not_of(" \t", begin - 1) + 1);
    const std::string_view indent = old.substr(margin, begin - margin);
    rewritten.text += old.substr(copied, margin - copied);
    if (written.empty() && rewritten.text.ends_with('\n') && old[operation->text_end] == '\n') {
      rewritten.text.pop_back();
    }
    for (const Operation& each : written) {
      rewritten.text += fmt::format("{}{}{}", &each == &written.front() ? "" : "\n", indent,
                                    print_operation(each, program.version));
    }
    copied = operation->text_end;
  }
  rewritten.text += old.substr(copied);
  return rewritten;
}

}  // namespace wattlab::mil
