#include "core/ptx/dsl/pass.h"

#include "core/ptx/forms.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "core/base/text.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

/// Arrays are aligned for the widest vector load.
constexpr int array_alignment = 16;

std::string verbatim(const std::string& text) { return text; }

std::span<const OperandRule> rules_for(const Mnemonic& mnemonic, std::size_t operands) {
  for (const auto& signature : mnemonic.signatures) {
    if (signature.size() == operands) return signature;
  }
  return {};
}

std::string spell_parameter(const EntryParameter& parameter, const Variable& variable) {
  const std::string_view type = to_string(storage_type(parameter.type));
  if (!parameter.count) return fmt::format("    .param .{} {}", type, variable.spelling);
  return fmt::format("    .param .align {} .{} {}[{}]", array_alignment, type, variable.spelling,
                     *parameter.count);
}

std::string spell_initial_value(const Operand& value, Type type) {
  const auto number = number_in(value);
  if (!number) return spell(value, type, verbatim);
  if (kind_of(type) != TypeKind::bits || !std::holds_alternative<double>(*number)) {
    std::array<std::byte, 8> cell{};
    if (element_type(type)) store_as(type, cell.data(), *number);
  }
  return spell_number(*number, type);
}

}  // namespace

void Builder::Statement::spell_instruction(const Scopes& scopes) {
  const SpellText spell_text = [&](const std::string& text) {
    if (const std::string* label = scopes.find_label(scope, text)) return *label;
    if (mnemonic->opcode == Opcode::bra) refuse("{}", scopes.explain_missing_label(scope, text));
    return text;
  };
  const std::span<const OperandRule> rules = rules_for(*mnemonic, operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (i > 0) row.operands += ", ";
    // A shuffle's lane, bound and mask are counts. The table cannot say so, as floats pass there.
    const bool is_count = mnemonic->opcode == Opcode::shfl && i >= 2;
    const Type type = is_count ? Type::s32 : (rules.empty() ? Type::none : rules[i].type);
    row.operands += spell(operands[i], type, spell_text);
  }
  if (guard)
    row.guard = (guard->negated ? "@!" : "@") + spell(guard->predicate, Type::pred, verbatim);
}

void Builder::Statement::spell_memory() {
  // PTX gives a half no initialiser, except as bits.
  const Type type = bit_width(memory->type) == 16 && is_float(memory->type) && !operands.empty()
                        ? Type::b16
                        : storage_type(memory->type);
  const bool is_scalar = extent.kind == Extent::Kind::scalar;
  const bool is_unsized = extent.kind == Extent::Kind::unsized;
  row.head =
      fmt::format("{}.{}{} .{}", is_unsized ? ".extern " : "", to_string(memory->space),
                  is_scalar ? "" : fmt::format(" .align {}", array_alignment), to_string(type));
  row.operands = memory->spelling;

  const auto count = number_in(extent.count);
  if (!count || to_double(*count) < 1) refuse("'{}' needs a size of 1 or more", memory->name);
  if (static_cast<double>(operands.size()) > to_double(*count)) {
    refuse("'{}' has room for {} but its initialiser has {}", memory->name,
           wattlab::to_string(*count), counted(operands.size(), "value"));
  }
  if (!is_scalar) row.operands += is_unsized ? "[]" : "[" + spell_number(*count, Type::u64) + "]";
  if (operands.empty()) return;

  std::vector<std::string> values;
  values.reserve(operands.size());
  for (const Operand& value : operands) values.push_back(spell_initial_value(value, memory->type));
  row.operands += is_scalar ? " = " + values[0] : fmt::format(" = {{{}}}", fmt::join(values, ", "));
}

Result<Generated> Builder::build(std::span<const Fragment* const> roots) {
  try {
    // A library has no entries of its own, so its tests are all that there is to show.
    FragmentGraph graph(roots, options_.with_tests);
    const auto is_entry = [](const Fragment* fragment) {
      return static_cast<bool>(fragment->body);
    };
    if (std::ranges::none_of(graph.all(), is_entry)) graph = FragmentGraph(roots, true);
    for (pass_number_ = 1;; ++pass_number_) {
      pass_ = std::make_unique<Pass>();
      run_pass(graph);
      if (!pass_->recompile_line) return finish();
      if (pass_number_ == max_passes) {
        refuse_at(*pass_->recompile_line,
                  "recompile asks for pass {}, and a module must settle within {} passes",
                  max_passes + 1, max_passes);
      }
    }
  } catch (const Refusal& refusal) {
    const Line line = refusal.line() ? refusal.line() : line_of(origin());
    if (pass_) pass_->finished = true;
    if (pass_) pass_->running = nullptr;
    return fail(line.location(options_.path), "{}", refusal.what());
  }
}

void Builder::run(const Fragment& fragment, const Hook& hook) {
  pass_->running = &fragment;
  if (hook) hook(*this);
}

void Builder::collect_injections(const FragmentGraph& graph) {
  for (const Fragment* fragment : graph.all()) {
    for (const auto& [name, value] : fragment->inject) {
      const auto [known, is_new] = pass_->injections.insert({name, {fragment, value}});
      if (!is_new) {
        const Fragment& first = *known->second.from;
        refuse_at(fragment->line, "both {}{} and {} inject '{}'", describe(first),
                  first.name.empty() ? "" : at_line(first.line), describe(*fragment), name);
      }
    }
  }
}

void Builder::run_pass(const FragmentGraph& graph) {
  collect_injections(graph);
  std::vector<const Fragment*> entries;
  for (const Fragment* fragment : graph.all()) {
    if (!fragment->body) continue;
    if (!is_identifier(fragment->name) || fragment->name.size() > max_word_bytes) {
      refuse_at(fragment->line, "an entry needs a name of letters, digits and _");
    }
    if (pass_->scopes.reserve(fragment->name, 0) != fragment->name) {
      refuse_at(fragment->line, "two entries are named '{}'", fragment->name);
    }
    entries.push_back(fragment);
  }

  for (const Fragment* fragment : graph.all()) run(*fragment, fragment->module_setup);
  for (const Fragment* entry : entries) emit_entry(*entry, graph.needed_by(*entry));
  for (const Fragment* fragment : graph.all()) run(*fragment, fragment->finalize);
  pass_->running = nullptr;
}

void Builder::emit_entry(const Fragment& entry, const std::vector<const Fragment*>& needed) {
  Pass& pass = *pass_;
  auto& statements = pass.entries.emplace_back();
  const auto add_plain = [&](std::string text) {
    statements.push_back({{.head = std::move(text), .origin = {entry.line}}});
  };
  pass.running = &entry;
  pass.scopes.open();
  add_plain(fmt::format(".visible .entry {}({}", entry.name, entry.params.empty() ? ")" : ""));
  for (const EntryParameter& parameter : entry.params) {
    if (parameter.type == Type::pred) refuse("the parameter '{}' cannot be a pred", parameter.name);
    const Name variable =
        declare({parameter.name, {}, Space::param, parameter.type, parameter.count}, true);
    add_plain(spell_parameter(parameter, *variable) +
              (&parameter == &entry.params.back() ? ")" : ","));
  }
  add_plain("{");
  statements.insert(statements.end(), pass.in_every_entry.begin(), pass.in_every_entry.end());
  pass.statements += statements.size();

  for (const Fragment* fragment : needed) run(*fragment, fragment->entry_setup);
  run(entry, entry.body);
  for (const Fragment* fragment : std::views::reverse(needed)) {
    run(*fragment, fragment->entry_teardown);
  }
  pass.running = &entry;
  op("ret");
  add_plain("}");
  pass.scopes.close();

  GeneratedEntry generated{entry.name, entry.line, entry.params, {}, entry.call};
  for (const Fragment* fragment : needed) {
    if (fragment->device_init) generated.device_inits.push_back(fragment->device_init);
  }
  pass.generated.entries.push_back(std::move(generated));
}

Generated Builder::finish() {
  Pass& pass = *pass_;
  pass.finished = true;
  Generated& generated = pass.generated;
  const auto print_section = [&](std::deque<Statement>& statements) {
    if (statements.empty()) return;
    std::vector<Row> rows(1);
    for (Statement& statement : statements) {
      try {
        if (statement.mnemonic != nullptr) statement.spell_instruction(pass.scopes);
        if (statement.memory) statement.spell_memory();
      } catch (const Refusal& refusal) {
        throw Refusal(refusal.what(), line_of(statement.row.origin));
      }
      rows.push_back(std::move(statement.row));
    }
    statements.clear();
    print(rows, generated);
  };

  const bool is_specific = std::ranges::any_of(
      pass.mnemonics, [](const auto& known) { return needs_specific_target(known.second); });
  const Target target = pass.target.value_or(target_for(pass.architecture, is_specific));
  std::array<Row, 3> header{Row{.head = ".version " + target.version},
                            Row{.head = ".target " + target.architecture},
                            Row{.head = ".address_size 64"}};
  print(header, generated);
  print_section(pass.module_scope);
  for (auto& entry : pass.entries) print_section(entry);
  for (const Deferred& value : pass.deferred) {
    if (value.value() == nullptr) refuse_at(value.line(), "this deferred value is never set");
  }
  return std::move(generated);
}

}  // namespace wattlab::ptx::dsl
