#include "core/ptx/dsl/spelling.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ptx/dsl/refusal.h"

namespace wattlab::ptx::dsl {
namespace {

/// A deferred value may hold another. Past this depth it holds itself.
constexpr int max_depth = 32;

std::string spell_float(double value, Type type) {
  if (bit_width(type) == 16) {
    return fmt::format("0x{:04X}", type == Type::bf16 ? to_bf16(value) : to_f16(value));
  }
  if (bit_width(type) == 32) {
    return fmt::format("0f{:08X}", std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
  return fmt::format("0d{:016X}", std::bit_cast<std::uint64_t>(value));
}

}  // namespace

bool is_identifier(std::string_view text) {
  const auto is_letter = [](char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  const auto is_word = [&](char c) { return is_letter(c) || c == '$' || (c >= '0' && c <= '9'); };
  return !text.empty() && text != "_" && is_letter(text.front()) &&
         std::ranges::all_of(text, is_word);
}

Type storage_type(Type type) {
  if (is_declarable(type)) return type;
  const int bits = bit_width(type);
  return bits <= 8 ? Type::b8 : bits == 16 ? Type::b16 : bits == 32 ? Type::b32 : Type::b64;
}

std::optional<ElementType> element_type(Type type) {
  std::string name(to_string(type));
  if (kind_of(type) == TypeKind::bits) name[0] = 'u';
  if (is_signed(type)) name[0] = 'i';
  const auto element = parse_element_type(name);
  return element == ElementType::boolean ? std::nullopt : element;
}

void store_as(Type type, std::byte* to, Number number) {
  auto element = element_type(type);
  if (!element) refuse("a number cannot be converted to .{}", to_string(type));
  // Untyped bits take either sign.
  if (kind_of(type) == TypeKind::bits && to_double(number) < 0) {
    element = parse_element_type(fmt::format("i{}", bit_width(type)));
  }
  if (!fits(number, *element)) {
    refuse("{} does not fit in .{}", wattlab::to_string(number), to_string(type));
  }
  store_element(*element, to, number);
}

std::string spell_number(Number number, Type type) {
  const auto* real = std::get_if<double>(&number);
  if (is_float(type) && element_type(type)) return spell_float(to_double(number), type);
  if (real == nullptr) return wattlab::to_string(number);
  if (kind_of(type) != TypeKind::unsigned_integer && !is_signed(type)) {
    return spell_float(*real, type);
  }
  // Lua's `/` and `^` give floats even where the value is whole.
  if (std::trunc(*real) != *real || std::abs(*real) >= 0x1p63) {
    refuse("{} is not a whole number, which an operand of type .{} must be", *real,
           to_string(type));
  }
  return std::to_string(static_cast<std::int64_t>(*real));
}

const Operand& settled(const Operand& operand) {
  const Operand* current = &operand;
  for (int depth = 0; depth < max_depth; ++depth) {
    const auto* deferred = std::get_if<Deferred>(&current->value);
    if (deferred == nullptr) return *current;
    current = deferred->value();
    if (current == nullptr) refuse("the deferred value{} is never set", at_line(deferred->line()));
  }
  refuse("a deferred value holds itself");
}

std::optional<Number> number_in(const Operand& operand) {
  const Operand::Value& value = settled(operand).value;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

std::string spell(const Operand& operand, Type type, const SpellText& spell_text) {
  const Operand::Value& value = settled(operand).value;
  if (const auto number = number_in(operand)) return spell_number(*number, type);
  if (const auto* name = std::get_if<Name>(&value)) return (*name)->spelling;
  if (const auto* text = std::get_if<std::string>(&value)) return spell_text(*text);

  const auto& compound = std::get<Compound>(value);
  const bool is_address = compound.kind == Compound::Kind::address;
  std::vector<std::string> parts;
  for (const Operand& part : compound.parts) {
    if (std::holds_alternative<Compound>(settled(part).value)) {
      refuse("an address or a vector cannot hold another");
    }
    parts.push_back(spell(part, is_address ? Type::s64 : type, spell_text));
  }
  if (!is_address) return fmt::format("{{{}}}", fmt::join(parts, ", "));
  if (parts.size() == 2 && parts.back() == "0") parts.pop_back();
  return fmt::format("[{}]", fmt::join(parts, "+"));
}

}  // namespace wattlab::ptx::dsl
