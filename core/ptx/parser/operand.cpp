#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/instructions.h"
#include "core/ptx/old_forms.h"
#include "core/ptx/parser/parser.h"

namespace wattlab::ptx {
namespace {

constexpr std::size_t operands_in_a_page = 2048;

bool is_name(const Token& token) {
  return token.kind == TokenKind::word && token.text != "WARP_SZ";
}

int component_of(std::string_view suffix) {
  if (suffix.size() != 1) return -1;
  const std::size_t index = std::string_view("xyzwrgba").find(suffix[0]);
  return index == std::string_view::npos ? -1 : static_cast<int>(index % 4);
}

bool starts_statement(const Token& token) {
  const std::string_view word = token.text.substr(1);
  return word == "reg" || word == "loc" || word == "pragma";
}

Operand constant_operand(Constant value, Position position) {
  Operand operand{.kind = OperandKind::integer,
                  .value = static_cast<std::int64_t>(value.bits),
                  .position = position};
  if (value.kind == Constant::Kind::f32) operand.kind = OperandKind::f32;
  if (value.kind == Constant::Kind::f64) operand.kind = OperandKind::f64;
  return operand;
}

}  // namespace

Instruction Parser::read_instruction(const Operand* guard, Token opcode) {
  if (tokens_->kind == TokenKind::dotted) {
    std::string& joined = storage_.joined.emplace_back(opcode.text);
    while (tokens_->kind == TokenKind::dotted && !starts_statement(*tokens_)) {
      joined += tokens_.take().text;
    }
    opcode.text = joined;
  }
  Instruction instruction{opcode.position, intern(opcode.text), guard, {}};
  in_call_ = instruction.opcode() == Opcode::call;
  const auto& signatures = instruction.mnemonic->signatures;
  const bool takes_none = signatures.size() == 1 && signatures.front().empty();
  if (!tokens_->is(';') && !tokens_->is('}') && !(takes_none && tokens_.starts_line())) {
    instruction.operands = read_operands();
    if (!tokens_->is(';') && !tokens_->is('}') && !tokens_.starts_line()) {
      tokens_.expected("',' or ';'");
    }
  }
  end_statement();
  return instruction;
}

const Operand* Parser::read_guard() {
  tokens_.expect('@');
  const bool negated = tokens_.accept('!');
  Operand guard = resolve(tokens_.expect(TokenKind::word, "a predicate"), false);
  guard.negated = negated;
  stack_.push_back(guard);
  return store(stack_.size() - 1).data();
}

const Mnemonic* Parser::intern(std::string_view text) {
  const Mnemonic*& known = mnemonics_[text];
  if (known != nullptr) return known;
  if (std::string fuller = with_implied_modifiers(text, module_); !fuller.empty())
    text = storage_.spellings.emplace_back(std::move(fuller));
  return known = &storage_.mnemonics.emplace_back(decode_mnemonic(text));
}

std::span<const Operand> Parser::read_operands() {
  const std::size_t first = stack_.size();
  do {
    if (at_next_statement()) refuse(tokens_.end_of_previous(), "expected an operand here");
    const Operand operand = read_operand();
    stack_.push_back(operand);
  } while (tokens_.accept(','));
  return store(first);
}

bool Parser::at_next_statement() {
  if (!tokens_.starts_line()) return false;
  if (tokens_->kind != TokenKind::word) return tokens_->is('@');
  if (tokens_->text.starts_with('%') || scopes_.find(tokens_->text) != no_symbol) return false;
  Tokens ahead = tokens_;
  ahead.take();
  return ahead->kind == TokenKind::dotted || ahead->is(':');
}

Operand Parser::read_operand() {
  const Operand first = read_simple_operand();
  if (!tokens_.accept('|')) return first;
  const Operand second = read_simple_operand();
  stack_.push_back(first);
  stack_.push_back(second);
  return {
      .kind = OperandKind::pair, .position = first.position, .elements = store(stack_.size() - 2)};
}

Operand Parser::read_simple_operand() {
  if (is_name(*tokens_)) return read_named(false);
  if (tokens_->is('[')) return read_address();
  if (tokens_->is('{')) return read_group(OperandKind::vector, '}');
  if (tokens_->is('(') && in_call_) {
    in_call_ = false;
    const Operand list = read_group(OperandKind::list, ')');
    in_call_ = true;
    return list;
  }
  const Position position = tokens_->position;
  if (tokens_->is('!') || tokens_->is('-')) {
    Tokens ahead = tokens_;
    ahead.take();
    if (is_name(*ahead)) {
      tokens_.take();
      return read_named(true);
    }
  }
  if (tokens_->is(';') || tokens_->is(',')) tokens_.expected("an operand");
  return constant_operand(read_constant(tokens_), position);
}

Operand Parser::read_named(bool negated) {
  const Token name = tokens_.take();
  if (name.text == "_") return {.kind = OperandKind::sink, .position = name.position};
  Operand operand = resolve(name, !tokens_->is('['));
  operand.negated = negated;
  if (tokens_->kind == TokenKind::dotted && !tokens_.starts_line()) {
    read_suffix(operand);
  } else if (tokens_->is('[')) {
    read_index(operand);
  } else if (tokens_.accept('+')) {
    operand.value = read_integer(tokens_);
    operand.has_offset = true;
  }
  return operand;
}

Operand Parser::resolve(const Token& name, bool may_be_label) {
  Operand operand{
      .kind = OperandKind::name, .symbol = scopes_.find(name.text), .position = name.position};
  if (operand.symbol != no_symbol) {
    const Symbol& symbol = module_.symbols[operand.symbol];
    if (symbol.kind == SymbolKind::reg) operand.kind = OperandKind::reg;
    // A label further on in this scope would hide one that is visible now, or a global name.
    if (!may_be_label || symbol.kind == SymbolKind::reg || in_call_) return operand;
  } else if (const auto special = name.text[0] == '%' ? find_special(name.text) : std::nullopt) {
    operand.kind = OperandKind::special;
    operand.special = special->special;
    operand.value = special->number;
    return operand;
  }
  const Variable* run = operand.symbol == no_symbol ? scopes_.run_like(name.text) : nullptr;
  if (may_be_label) {
    pending_.push_back({name.text, name.position, run, operand.symbol});
    operand.symbol = pending_bit | static_cast<SymbolId>(pending_.size() - 1);
  } else {
    operand.symbol = undeclared(name.text, name.position, run);
  }
  return operand;
}

void Parser::read_suffix(Operand& operand) {
  const std::string_view suffix = tokens_.take().text.substr(1);
  operand.component = static_cast<std::int8_t>(component_of(suffix));
  if (operand.component < 0) operand.suffix = &storage_.suffixes.emplace_back(suffix);
}

void Parser::read_index(Operand& operand) {
  const Symbol* array = operand.symbol == no_symbol ? nullptr : &module_.symbols[operand.symbol];
  if (array == nullptr || (array->kind != SymbolKind::undeclared &&
                           (array->variable == nullptr || array->variable->dimensions.empty()))) {
    refuse(tokens_->position, "only an array takes an index; is a comma missing?");
  }
  const std::uint64_t element =
      array->variable == nullptr ? 1 : size_of(array->variable->type) * array->variable->lanes;
  tokens_.expect('[');
  const bool by_register = is_name(*tokens_);
  if (by_register) {
    stack_.push_back(resolve(tokens_.take(), false));
    operand.elements = store(stack_.size() - 1);
  }
  if (!by_register || tokens_.accept('+')) {
    operand.value =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(read_integer(tokens_)) * element);
  }
  tokens_.expect(']');
  operand.kind = OperandKind::address;
  operand.indexed = true;
}

Operand Parser::read_address() {
  const Tokens::Nested nested(tokens_);
  Operand address{.kind = OperandKind::address, .position = tokens_.take().position};
  if (is_name(*tokens_)) {
    const Operand base = resolve(tokens_.take(), false);
    if (tokens_->is(',')) {
      const std::size_t first = stack_.size();
      stack_.push_back(base);
      while (tokens_.accept(',')) {
        const Operand part = read_simple_operand();
        stack_.push_back(part);
      }
      address.kind = OperandKind::coordinates;
      address.elements = store(first);
    } else {
      if (base.kind == OperandKind::special) {
        refuse(base.position, "move a special register into a register to use it as an address");
      }
      address.symbol = base.symbol;
      if (tokens_->is('-')) refuse(tokens_->position, "a negative offset is written as in [a+-4]");
      if (tokens_.accept('+')) {
        if (is_name(*tokens_)) {
          refuse(tokens_->position, "the offset in an address is a constant; add the two first");
        }
        address.value = read_integer(tokens_);
      }
    }
  } else {
    address.value = read_integer(tokens_);
  }
  tokens_.expect(']');
  if (tokens_->text == ".unified") read_suffix(address);
  return address;
}

Operand Parser::read_group(OperandKind kind, char closer) {
  const Tokens::Nested nested(tokens_);
  Operand group{.kind = kind, .position = tokens_.take().position};
  if (kind == OperandKind::vector || !tokens_->is(closer)) group.elements = read_operands();
  if (!tokens_.accept(closer)) tokens_.expected(fmt::format("',' or '{}'", closer));
  return group;
}

std::span<const Operand> Parser::store(std::size_t first) {
  const std::size_t count = stack_.size() - first;
  auto& pages = storage_.operand_pages;
  if (pages.empty() || pages.back().capacity() - pages.back().size() < count) {
    pages.emplace_back().reserve(std::max(count, operands_in_a_page));
  }
  std::vector<Operand>& page = pages.back();
  for (std::size_t i = first; i < stack_.size(); ++i) {
    Operand& operand = page.emplace_back(stack_[i]);
    if (operand.symbol != no_symbol && (operand.symbol & pending_bit) != 0) {
      pending_[operand.symbol & ~pending_bit].operand = &operand;
    }
  }
  stack_.resize(first);
  return std::span(page).last(count);
}

SymbolId Parser::undeclared(std::string_view name, Position position, const Variable* run) {
  if (!gave_up()) {
    std::string hint;
    if (run != nullptr && *run->count > 0) {
      hint = fmt::format("; line {} declares {}0 to {}{}", run->position.line, run->name, run->name,
                         *run->count - 1);
    } else if (const SymbolId later = scopes_.find(name); later != no_symbol) {
      hint = fmt::format(" until line {}", module_.symbols[later].position.line);
    } else {
      std::vector<std::string_view> names = scopes_.some_names();
      for (const SpecialInfo& special : all_specials()) names.push_back(special.name);
      hint = did_you_mean(name, names);
    }
    error(position, fmt::format("{} is not declared{}", abridged(name), hint));
  }
  module_.symbols.push_back({.name = name, .position = position, .function = function_});
  return static_cast<SymbolId>(module_.symbols.size() - 1);
}

}  // namespace wattlab::ptx
