#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/text.h"
#include "core/ptx/parser/parser.h"

namespace wattlab::ptx {
namespace {

constexpr std::uint64_t max_variable_bytes = std::uint64_t{1} << 48;
/// Over all initializers of a module, the zeros that pad short rows included.
constexpr std::uint64_t max_initial_bytes = std::uint64_t{1} << 30;
constexpr std::size_t max_dimensions = 32;

std::optional<Space> space_of(const Token& token) {
  return token.kind == TokenKind::dotted ? parse_space(token.text.substr(1)) : std::nullopt;
}

Type read_type(Tokens& tokens) {
  if (tokens->kind != TokenKind::dotted) tokens.expected("a type such as .u32");
  const auto type = parse_type(tokens->text.substr(1));
  if (!type) tokens.expected("a type such as .u32");
  if (!is_declarable(*type)) {
    refuse(tokens->position, "only instructions have the type {}; declare this as .b{}",
           tokens->text, std::max(bit_width(*type), 8));
  }
  tokens.take();
  return *type;
}

/// The bytes from one element of the dimension `level` to the next. A vector is one more level.
std::uint64_t stride(const Variable& variable, std::size_t level) {
  if (level >= variable.dimensions.size()) return size_of(variable.type);
  std::uint64_t bytes = size_of(variable.type) * variable.lanes;
  for (std::size_t i = level + 1; i < variable.dimensions.size(); ++i) {
    bytes *= variable.dimensions[i];
  }
  return bytes;
}

std::uint64_t initial_bits(Constant value, Type type, Position position) {
  if (kind_of(type) != TypeKind::bits && value.is_integer() == is_float(type)) {
    refuse(position, "a .{} starts as {}", to_string(type),
           is_float(type) ? "a float, such as 1.0" : "an integer");
  }
  if (value.is_integer() || (value.kind == Constant::Kind::f32 && bit_width(type) == 32)) {
    return value.bits;
  }
  if (bit_width(type) == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value.real()));
  return std::bit_cast<std::uint64_t>(value.real());
}

}  // namespace

bool Parser::at_declaration() const {
  return space_of(*tokens_).has_value() || tokens_->text == ".align";
}

std::vector<const Variable*> Parser::read_declaration(Linkage linkage, Place place) {
  Variable common = read_variable_type(place);
  common.linkage = linkage;
  std::vector<const Variable*> variables;
  do {
    Variable& variable = read_declarator(common, place);
    declare(variable);
    if (tokens_.accept('=')) read_initializer(variable);
    variables.push_back(&variable);
  } while (tokens_.accept(','));
  end_statement();
  return variables;
}

std::uint32_t Parser::read_alignment() {
  std::uint32_t alignment = 0;
  while (tokens_.accept(".align")) {
    alignment = read_count(tokens_, "an alignment", 1U << 31U);
    if (!std::has_single_bit(alignment)) {
      error(tokens_.previous().position, "an alignment is a power of two");
    }
  }
  return alignment;
}

Variable Parser::read_variable_type(Place place) {
  Variable variable{.declared_alignment = read_alignment()};
  const auto space = space_of(*tokens_);
  if (!space) tokens_.expected("a state space such as .global");
  variable.space = *space;
  tokens_.take();
  while (tokens_->text == ".align" || tokens_->text == ".attribute") {
    if (tokens_->text == ".align") variable.declared_alignment = read_alignment();
    if (tokens_->text == ".attribute") variable.attribute = read_attribute();
  }
  if (tokens_.accept(".v2")) {
    variable.lanes = 2;
  } else if (tokens_.accept(".v4")) {
    variable.lanes = 4;
  } else if (tokens_.accept(".v8")) {
    variable.lanes = 8;
  }
  variable.type = read_type(tokens_);
  if (place != Place::parameter) return variable;
  if (tokens_.accept(".ptr")) {
    variable.pointee = space_of(*tokens_).value_or(Space::generic);
    if (variable.pointee != Space::generic) tokens_.take();
    variable.pointee_alignment = read_alignment();
  } else if (tokens_->text == ".align") {
    variable.pointee_alignment = read_alignment();
  }
  return variable;
}

Variable& Parser::read_declarator(const Variable& common, Place place) {
  const Token name = tokens_.expect(TokenKind::word, "a name");
  if (name.text == "WARP_SZ" || (name.text == "_" && place != Place::parameter)) {
    refuse(name.position, "{} is reserved", name.text);
  }
  Variable& variable = storage_.variables.emplace_back(common);
  variable.name = name.text;
  variable.position = name.position;
  if (tokens_.accept('<')) {
    variable.count = read_count(tokens_, "a number of registers", UINT32_MAX);
    tokens_.expect('>');
  }
  std::uint64_t bytes = size_of(variable.type) * variable.lanes;
  while (tokens_.accept('[')) {
    const bool open = variable.dimensions.empty() && tokens_->is(']');
    const std::uint64_t size = open ? 0 : read_count(tokens_, "a size", max_variable_bytes);
    if (size > max_variable_bytes / bytes || variable.dimensions.size() == max_dimensions) {
      refuse(name.position, "{} is too large", abridged(name.text));
    }
    bytes *= std::max<std::uint64_t>(size, 1);
    variable.dimensions.push_back(size);
    tokens_.expect(']');
  }
  return variable;
}

void Parser::declare(Variable& variable) {
  if (variable.name == "_") return;
  if (variable.count) {
    if (const auto earlier = scopes_.clash(variable)) {
      redeclared(variable.name, variable.position, *earlier);
    }
    scopes_.declare_run(variable, function_);
    return;
  }
  if (const SymbolId id = scopes_.find_innermost(variable.name); id != no_symbol) {
    Symbol& earlier = module_.symbols[id];
    if (earlier.variable != nullptr &&
        (earlier.variable->linkage == Linkage::external || variable.linkage == Linkage::external)) {
      variable.symbol = id;
      if (variable.linkage != Linkage::external) earlier.variable = &variable;
      return;
    }
    if (earlier.kind != SymbolKind::label) {
      redeclared(variable.name, variable.position, earlier.position);
    }
  }
  variable.symbol = scopes_.declare(
      {.name = variable.name,
       .kind = variable.space == Space::reg ? SymbolKind::reg : SymbolKind::variable,
       .position = variable.position,
       .variable = &variable,
       .function = function_});
}

void Parser::redeclared(std::string_view name, Position position, Position earlier) {
  error(position, fmt::format("{} is already declared in this scope, on line {}", abridged(name),
                              earlier.line));
}

void Parser::read_initializer(Variable& variable) {
  const Token first = *tokens_;
  if (variable.space != Space::global && variable.space != Space::constant) {
    refuse(tokens_.previous().position, "only .global and .const variables have initial values");
  }
  if (kind_of(variable.type) == TypeKind::opaque) {
    tokens_.expect('{');
    do {
      tokens_.expect(TokenKind::word, "a property such as filter_mode");
      tokens_.expect('=');
      if (tokens_->kind == TokenKind::word) {
        tokens_.take();
      } else {
        read_integer(tokens_);
      }
    } while (tokens_.accept(','));
    tokens_.expect('}');
  } else if (variable.type == Type::f16 || variable.type == Type::f16x2) {
    refuse(first.position, "a .{} has no initial value; use .b{} and give the bits",
           to_string(variable.type), bit_width(variable.type));
  } else {
    const std::uint64_t count = read_initial_list(variable, 0, 0);
    if (!variable.dimensions.empty() && variable.dimensions[0] == 0) variable.dimensions[0] = count;
  }
  variable.initializer = tokens_.since(first);
}

std::uint64_t Parser::read_initial_list(Variable& variable, std::size_t level,
                                        std::uint64_t offset) {
  const std::size_t rank = variable.dimensions.size();
  if (level == rank + (variable.lanes > 1 ? 1 : 0)) {
    read_initial_value(variable, offset);
    return 1;
  }
  const std::uint64_t room = level < rank ? variable.dimensions[level] : variable.lanes;
  std::uint64_t count = 0;
  tokens_.expect('{');
  if (tokens_.accept('}')) return 0;
  do {
    if (count == room && (room != 0 || level != 0)) {
      refuse(tokens_->position, "{} has room for only {} here", abridged(variable.name),
             counted(room, "value"));
    }
    read_initial_list(variable, level + 1, offset + (count++ * stride(variable, level)));
  } while (tokens_.accept(','));
  if (!tokens_.accept('}')) tokens_.expected("',' or '}'");
  return count;
}

void Parser::read_initial_value(Variable& variable, std::uint64_t offset) {
  const Position position = tokens_->position;
  const std::size_t size = size_of(variable.type);
  const std::uint64_t growth = offset + size - variable.initial_bytes.size();
  if (growth > max_initial_bytes - initial_bytes_) {
    refuse(position, "the module's initial values take more than {} bytes", max_initial_bytes);
  }
  initial_bytes_ += growth;
  variable.initial_bytes.resize(offset + size);

  const auto at_name = [this] {
    return tokens_->kind == TokenKind::word && tokens_->text != "WARP_SZ";
  };
  const auto relocate = [&](std::optional<int> byte) {
    Relocation& relocation = variable.relocations.emplace_back(read_initial_address());
    relocation.offset = offset;
    relocation.byte = byte;
  };
  if (at_name()) {
    relocate(std::nullopt);
    return;
  }
  Constant value = read_constant(tokens_);
  if (tokens_.accept('(')) {
    const int shift = std::countr_zero(value.bits);
    if (!value.is_integer() || shift % 8 != 0 || shift == 64 || value.bits >> shift != 0xFF) {
      refuse(position, "a mask picks one whole byte, as 0xFF00 does");
    }
    value.bits = 0;
    if (at_name()) {
      relocate(shift / 8);
    } else {
      value.bits = (static_cast<std::uint64_t>(read_integer(tokens_)) >> shift) & 0xFFU;
    }
    tokens_.expect(')');
  }
  const std::uint64_t bits = initial_bits(value, variable.type, position);
  std::memcpy(&variable.initial_bytes[offset], &bits, std::min(size, sizeof bits));
}

Relocation Parser::read_initial_address() {
  Relocation relocation;
  Token name = tokens_.take();
  if (name.text == "generic" && tokens_.accept('(')) {
    relocation.generic = true;
    name = tokens_.expect(TokenKind::word, "the name of a variable");
    tokens_.expect(')');
  }
  relocation.symbol = scopes_.find(name.text);
  if (relocation.symbol == no_symbol) {
    relocation.symbol = undeclared(name.text, name.position, nullptr);
  } else if (const Variable* target = module_.symbols[relocation.symbol].variable;
             target != nullptr && target->space != Space::global &&
             target->space != Space::constant) {
    error(name.position,
          "an initial value can point only at .global or .const memory, or at a function");
  }
  if (tokens_.accept('+')) relocation.addend = read_integer(tokens_);
  return relocation;
}

}  // namespace wattlab::ptx
