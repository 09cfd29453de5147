#include "core/ptx/dsl/lua/words.h"

#include <algorithm>
#include <array>

namespace wattlab::ptx::dsl {
namespace {

constexpr auto reserved = std::to_array<std::string_view>({"and", "or", "not", "local"});

std::string replaced(std::string_view text, std::string_view pair, std::string_view by) {
  std::string result(text);
  for (std::size_t at = 0; (at = result.find(pair, at)) != std::string::npos;) {
    result.replace(at, pair.size(), by);
  }
  return result;
}

}  // namespace

std::string to_ptx_word(std::string_view lua_word) {
  if (lua_word.ends_with('_')) lua_word.remove_suffix(1);
  if (lua_word.starts_with('_')) lua_word.remove_prefix(1);
  return replaced(lua_word, "__", "::");
}

std::string to_lua_word(std::string_view ptx_word) {
  std::string word = replaced(ptx_word, "::", "__");
  if (std::ranges::find(reserved, word) != reserved.end()) return word + "_";
  return !word.empty() && word[0] >= '0' && word[0] <= '9' ? "_" + word : word;
}

}  // namespace wattlab::ptx::dsl
