// What hooks call. The passes that call the hooks are in pass.cpp.

#include "core/ptx/dsl/builder.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/dsl/pass.h"
#include "core/ptx/dsl/spelling.h"
#include "core/ptx/instructions.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr std::string_view word_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%.:";

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

/// ptxas refuses all but ASCII, even in a comment.
std::string as_comment(std::string_view text) {
  std::string comment = "// ";
  for (const char c : text) {
    if ((c & 0xC0) != 0x80) comment += is_printable(c) ? c : c == '\t' || c == '\n' ? ' ' : '?';
  }
  return std::string(trim(comment));
}

void require_short(std::string_view what, std::string_view text) {
  if (text.size() > max_word_bytes) refuse("{} has more than {} characters", what, max_word_bytes);
}

void require_identifier(const std::string& name) {
  require_short("a name", name);
  if (!is_identifier(name)) {
    refuse("'{}' is not a name: use letters, digits and _, and no digit first", name);
  }
}

[[noreturn]] void refuse_gone(const Variable& variable) {
  refuse("'{}' is gone: the scope that declared it{} has ended", variable.name,
         at_line(variable.line));
}

std::size_t weight(const Operand& operand) {
  std::size_t bytes = sizeof(Operand);
  if (const auto* text = std::get_if<std::string>(&operand.value)) bytes += text->size();
  if (const auto* name = std::get_if<Name>(&operand.value)) bytes += (*name)->spelling.size();
  if (const auto* compound = std::get_if<Compound>(&operand.value)) {
    for (const Operand& part : compound->parts) bytes += weight(part);
  }
  return bytes;
}

}  // namespace

Builder::Builder(BuildOptions options) : options_(std::move(options)) {}
Builder::~Builder() = default;

Builder::Pass& Builder::current() const {
  if (!pass_ || pass_->finished) {
    refuse("this belongs in an entry's body or in a fragment's hook, where code is emitted");
  }
  return *pass_;
}

Origin Builder::origin() const {
  Origin origin = options_.locate ? options_.locate() : Origin{};
  if (origin.empty() && pass_ && pass_->running != nullptr) origin.push_back(pass_->running->line);
  return origin;
}

Builder::Statement& Builder::add(Statement statement) {
  Pass& pass = current();
  pass.bytes += statement.row.head.size() + statement.row.operands.size();
  for (const Operand& operand : statement.operands) pass.bytes += weight(operand);
  if (++pass.statements > max_statements || pass.bytes > max_text_bytes) {
    refuse("the module is past the limit of {} statements or {} MiB", max_statements,
           max_text_bytes >> 20);
  }
  statement.row.origin = origin();
  statement.scope = pass.scopes.current();

  const bool at_module_scope = pass.scopes.depth() == 0;
  const bool is_private = statement.memory ? statement.memory->space == Space::local
                                           : statement.row.kind == Row::Kind::statement;
  if (at_module_scope && is_private) {
    statement.row.depth = 1;
    return pass.in_every_entry.emplace_back(std::move(statement));
  }
  const bool needs_module_scope =
      statement.memory && !is_private &&
      (statement.memory->space != Space::shared || statement.extent.kind == Extent::Kind::unsized);
  if (at_module_scope || needs_module_scope) {
    return pass.module_scope.emplace_back(std::move(statement));
  }
  statement.row.depth = pass.scopes.depth();
  return pass.entries.back().emplace_back(std::move(statement));
}

void Builder::require_entry(std::string_view what) const {
  if (current().scopes.depth() == 0) {
    refuse("{} cannot be at module scope; put it in entry_setup or in an entry's body", what);
  }
}

Name Builder::declare(Variable variable, bool bound) {
  require_identifier(variable.name);
  if (variable.type == Type::none) refuse("'{}' has no type", variable.name);
  variable.line = line_of(origin());
  Pass& pass = current();
  pass.bytes += sizeof(Variable);
  if (variable.type == Type::b128) pass.architecture = std::max(pass.architecture, 90);
  return pass.scopes.declare(std::move(variable), bound);
}

Name Builder::reg(Type type, const std::string& name) { return regs(type, {&name, 1}).front(); }

std::vector<Name> Builder::regs(Type type, std::span<const std::string> names, bool bound) {
  if (names.empty()) refuse("no register is named");
  std::vector<Name> declared;
  std::vector<std::string_view> spellings;
  for (const std::string& name : names) {
    declared.push_back(declare({.name = name, .space = Space::reg, .type = type}, bound));
    spellings.emplace_back(declared.back()->spelling);
  }
  add({{.kind = Row::Kind::statement,
        .head = fmt::format(".reg .{}", to_string(storage_type(type))),
        .operands = fmt::to_string(fmt::join(spellings, ", "))}});
  return declared;
}

Name Builder::mem(Space space, Type type, const std::string& name, const Extent& extent,
                  std::span<const Operand> initialiser) {
  const bool may_initialise = space == Space::global || space == Space::constant;
  if (!may_initialise && space != Space::shared && space != Space::local) {
    refuse("memory is global, shared, const or local, not {}", to_string(space));
  }
  if (type == Type::pred) refuse("memory cannot hold a predicate");
  if (!may_initialise && !initialiser.empty()) {
    refuse("{} memory cannot have an initialiser", to_string(space));
  }
  // Only a launch can give shared memory its size, and nothing is linked that could size the rest.
  if (space != Space::shared && extent.kind == Extent::Kind::unsized && initialiser.empty()) {
    refuse("{} memory needs a size{}", to_string(space),
           may_initialise ? " or an initialiser" : "");
  }

  Statement statement{{.kind = Row::Kind::statement}};
  const bool sized_by_values = extent.kind == Extent::Kind::unsized && !initialiser.empty();
  statement.extent = sized_by_values ? Extent::array(initialiser.size()) : extent;
  statement.operands.assign(initialiser.begin(), initialiser.end());
  for (Operand& value : statement.operands) bind_names(value);

  Variable variable{.name = name, .space = space, .type = type};
  if (const auto* count = std::get_if<std::int64_t>(&statement.extent.count.value);
      count != nullptr && statement.extent.kind == Extent::Kind::array) {
    variable.count = *count;
  }
  statement.memory = declare(std::move(variable), true);
  if (may_initialise) current().generated.variables.push_back(statement.memory);
  return add(std::move(statement)).memory;
}

void Builder::bind_names(Operand& operand) const {
  if (const auto* name = std::get_if<Name>(&operand.value)) {
    if (!*name) refuse("an operand is a null name");
    if (!(*name)->live) refuse_gone(**name);
  } else if (auto* compound = std::get_if<Compound>(&operand.value)) {
    for (Operand& part : compound->parts) bind_names(part);
  } else if (auto* text = std::get_if<std::string>(&operand.value)) {
    require_short("an operand", *text);
    if (text->empty() || !std::ranges::all_of(*text, is_printable)) {
      refuse("a string operand is one line of ASCII, and not empty");
    }
    std::string bound;
    for (std::size_t at = 0; at < text->size();) {
      const std::size_t end = std::max(at + 1, text->find_first_not_of(word_characters, at));
      const std::string_view word = std::string_view(*text).substr(at, end - at);
      const std::string_view stem = word.substr(0, word.find('.'));
      const Name variable =
          options_.name_in_text ? options_.name_in_text(stem, find(stem)) : find(stem);
      bound += variable ? variable->spelling + std::string(word.substr(stem.size())) : word;
      at = end;
    }
    *text = std::move(bound);
  }
}

void Builder::op(const std::string& mnemonic, std::vector<Operand> operands,
                 std::optional<Guard> guard) {
  require_entry("an instruction");
  require_short("an opcode", mnemonic);
  if (mnemonic.empty() || mnemonic.find_first_not_of(word_characters) != std::string::npos) {
    refuse("'{}' is not an opcode", mnemonic);
  }
  Pass& pass = current();
  const auto [known, is_new] = pass.mnemonics.try_emplace(mnemonic);
  if (is_new) {
    known->second = decode_mnemonic(known->first);
    pass.architecture = std::max(pass.architecture, oldest_architecture(known->second));
  }
  // A branch's operand is a label, even if a register has the same name.
  if (known->second.opcode != Opcode::bra) {
    for (Operand& operand : operands) bind_names(operand);
  }
  if (guard) bind_names(guard->predicate);
  add({.row = {.kind = Row::Kind::statement, .head = mnemonic},
       .mnemonic = &known->second,
       .operands = std::move(operands),
       .guard = std::move(guard)});
}

void Builder::label(const std::string& name) {
  require_entry("a label");
  require_identifier(name);
  const std::string spelling = current().scopes.place_label(name, line_of(origin()));
  add({{.kind = Row::Kind::label, .head = spelling + ":"}});
}

void Builder::comment(std::string_view text) {
  if (text.size() > max_text_bytes / 32) refuse("a comment is longer than 1 MiB");
  for (const std::string_view line : split(text, '\n')) add({{.head = as_comment(line)}});
}

void Builder::block(std::string_view why, const std::function<void()>& body) {
  require_entry("a block");
  Pass& pass = current();
  if (pass.scopes.depth() > max_block_depth) {
    refuse("blocks are nested more than {} deep", max_block_depth);
  }
  const Row& opening = add({{.head = why.empty() ? "{" : "{ " + as_comment(why)}}).row;
  const Row closing{.depth = opening.depth, .head = "}", .origin = opening.origin};
  const auto close = [&] {
    pass.scopes.close();
    pass.entries.back().push_back({closing});
  };
  pass.scopes.open();
  try {
    body();
  } catch (...) {
    close();  // A script may catch the error and go on.
    throw;
  }
  close();
}

Deferred Builder::deferred() {
  Deferred value(line_of(origin()));
  if (pass_ && !pass_->finished) pass_->deferred.push_back(value);
  return value;
}

void Builder::get_gtid(const Name& destination) {
  if (!destination || destination->space != Space::reg || is_float(destination->type) ||
      (bit_width(destination->type) != 32 && bit_width(destination->type) != 64)) {
    refuse("get_gtid needs an integer register of 32 or 64 bits");
  }
  block("global thread index", [&] {
    const auto scratch = regs(Type::u32, std::vector<std::string>{"index", "size", "digit"}, false);
    op("mov.u32", {scratch[0], "%ctaid.z"});
    for (const std::string digit : {"ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"}) {
      const bool is_result = digit == "tid.x" && bit_width(destination->type) == 32;
      op("mov.u32", {scratch[1], "%n" + digit});
      op("mov.u32", {scratch[2], "%" + digit});
      op("mad.lo.u32", {is_result ? destination : scratch[0], scratch[0], scratch[1], scratch[2]});
    }
    if (bit_width(destination->type) == 64) op("cvt.u64.u32", {destination, scratch[0]});
  });
}

void Builder::recompile() { current().recompile_line = line_of(origin()); }

void Builder::set_target(Target target) {
  for (const std::string& word : {target.architecture, target.version}) {
    require_short("a target", word);
    if (word.empty() || word.find_first_not_of(word_characters) != std::string::npos) {
      refuse("'{}' is not an architecture or a version", word);
    }
  }
  current().target = std::move(target);
}

Name Builder::find(std::string_view name) const {
  return pass_ ? pass_->scopes.find(name) : nullptr;
}

void Builder::refuse_if_gone(std::string_view name) const {
  if (const Name gone = pass_ ? pass_->scopes.find_gone(name) : nullptr) refuse_gone(*gone);
}

Name Builder::operator[](std::string_view name) const {
  if (Name variable = find(name)) return variable;
  refuse_if_gone(name);
  refuse("'{}' is not declared{}", name, did_you_mean(name, visible_names()));
}

const std::any* Builder::injected(std::string_view name) const {
  if (!pass_) return nullptr;
  const auto found = pass_->injections.find(name);
  return found == pass_->injections.end() ? nullptr : &found->second.value;
}

std::vector<std::string_view> Builder::visible_names() const {
  if (!pass_) return {};
  std::vector<std::string_view> names = pass_->scopes.visible_names();
  for (const auto& [name, injection] : pass_->injections) names.emplace_back(name);
  return names;
}

std::vector<Name> Builder::declared_names() const {
  std::vector<Name> names;
  if (!pass_) return names;
  for (const auto& [name, variable] : pass_->scopes.declared()) names.push_back(variable);
  return names;
}

}  // namespace wattlab::ptx::dsl
