#pragma once

#include <string>
#include <string_view>

// A word of an opcode as Lua can spell it after a dot: `and_` is "and", `shared__cta` is
// "shared::cta" and `_2d` is "2d".

namespace wattlab::ptx::dsl {

std::string to_ptx_word(std::string_view lua_word);
std::string to_lua_word(std::string_view ptx_word);

}  // namespace wattlab::ptx::dsl
