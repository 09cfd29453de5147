#include "core/language/cuda_cpp/names.h"

#include <algorithm>
#include <array>

#include "core/language/cuda_cpp/compilers.h"
#include "core/ptx/parser/lexer.h"
#include "core/ptx/variable_name.h"

namespace wattlab::lab {

std::string full_name(const std::string& symbol) {
  const std::string name = ptx::demangled(symbol);
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string plain_name(const std::string& symbol) {
  std::string name = full_name(symbol);
  if (!name.ends_with(')')) return ptx::plain_variable_name(symbol);
  // The parameters are the last bracket; a template's arguments may hold others.
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

std::string_view bare_name(std::string_view name) {
  name = name.substr(0, name.find_first_of("<("));
  return name.substr(name.rfind(':') + 1);
}

bool is_same_name(std::string_view a, std::string_view b) {
  const auto letters = [](std::string_view name) {
    return replaced(replaced(name, "(anonymous namespace)::", ""), " ", "");
  };
  return letters(a) == letters(b);
}

bool is_library_name(std::string_view name) {
  return std::ranges::any_of(
      std::array{"$", "__cr_", "__cudart", "__unnamed", "cuda::", "thrust::", "cub::",
                 "cooperative_groups::", "precalc_xorwow_", "mrg32k3a"},
      [&](const char* start) { return name.starts_with(start); });
}

std::string replace_symbols(std::string_view text,
                            const std::function<std::string(const std::string&)>& name_of) {
  std::string result;
  while (!text.empty()) {
    const auto length = static_cast<std::size_t>(
        std::ranges::find_if_not(text, ptx::is_name_character) - text.begin());
    const std::string word(text.substr(0, std::max<std::size_t>(length, 1)));
    result += word.starts_with("_Z") ? name_of(word) : word;
    text.remove_prefix(word.size());
  }
  return result;
}

}  // namespace wattlab::lab
