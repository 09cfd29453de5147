#include "core/language/cuda_cpp/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/ptx/parser/lexer.h"

namespace wattlab::lab {
namespace {

using Words = std::vector<std::string_view>;

struct KnownType {
  std::string_view name;
  ElementType type;
};

constexpr auto known_types = std::to_array<KnownType>({
    {"float", ElementType::f32},
    {"double", ElementType::f64},
    {"int", ElementType::i32},
    {"unsigned", ElementType::u32},
    {"unsignedint", ElementType::u32},
    {"int32_t", ElementType::i32},
    {"uint32_t", ElementType::u32},
    {"int64_t", ElementType::i64},
    {"uint64_t", ElementType::u64},
    {"longlong", ElementType::i64},
    {"unsignedlonglong", ElementType::u64},
    {"size_t", ElementType::u64},
});

/// The words of each parameter in the first `name(…)` from the entry's line on. PTX's lexer splits
/// a C++ declaration well enough.
std::vector<Words> find_parameters(std::string_view text, std::string_view name, int line) {
  constexpr int lines_to_look = 3;
  ptx::Lexer lexer(text);
  ptx::Token token = lexer.next();
  const auto more = [&] { return token.kind != ptx::TokenKind::end; };
  while (more() && (token.position.line < line || token.text != name)) token = lexer.next();
  if (token.position.line > line + lines_to_look || !lexer.next().is('(')) return {};

  std::vector<Words> parameters(1);
  int depth = 0;
  for (token = lexer.next(); more() && (depth > 0 || !token.is(')')); token = lexer.next()) {
    if (token.is('(') || token.is('<')) ++depth;
    if (token.is(')') || token.is('>')) --depth;
    if (token.text == ">>") depth -= 2;
    if (depth == 0 && token.is(',')) {
      parameters.emplace_back();
    } else if (token.text != "const" && token.text != "volatile" &&
               !token.text.starts_with("__restrict")) {
      parameters.back().push_back(token.text);
    }
  }
  return parameters;
}

void describe(Words words, Parameter& parameter) {
  words.erase(std::ranges::find(words, "="), words.end());
  if (words.size() < 2 || !ptx::is_name_character(words.back().front())) return;
  parameter.name = words.back();
  words.pop_back();
  const bool pointer = words.back() == "*";
  if (pointer) words.pop_back();
  std::string spelled;
  for (const std::string_view word : words) spelled += word;
  const auto known = std::ranges::find(known_types, spelled, &KnownType::name);

  const bool wide = parameter.passing == Passing::scalar_or_buffer;
  if (pointer && (wide || parameter.passing == Passing::buffer)) {
    parameter = {
        .name = parameter.name, .passing = Passing::buffer, .location = parameter.location};
    if (known == known_types.end()) return;
    parameter.type = known->type;
    parameter.any_sign = parameter.any_kind = !is_float(known->type);
  } else if (known != known_types.end() && parameter.type &&
             size_of(*parameter.type) == size_of(known->type)) {
    if (wide) parameter.passing = Passing::scalar;
    parameter.type = known->type;
    parameter.any_sign = !is_float(known->type);
    parameter.any_kind = false;
  }
}

}  // namespace

std::string plain_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  std::string_view name = demangled.get();
  if (name.starts_with("void ")) name.remove_prefix(5);
  // The parameters are the last bracket; a template's arguments may hold others.
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return std::string(name.substr(0, at));
  }
  return symbol;
}

void read_declaration(std::string_view text, Signature& entry) {
  std::string_view name = entry.name;
  name = name.substr(0, name.find('<'));
  name.remove_prefix(name.rfind(':') + 1);
  const auto declared = find_parameters(text, name, entry.location.position.line);
  if (declared.size() != entry.parameters.size()) return;
  for (std::size_t i = 0; i < declared.size(); ++i) describe(declared[i], entry.parameters[i]);
}

}  // namespace wattlab::lab
