#include "core/ptx/dsl/lua/temporaries.h"

#include <ranges>

namespace wattlab::ptx::dsl {

bool Temporaries::FunctionText::holds(const FunctionText& inner) const {
  return chunk == inner.chunk && first_line <= inner.first_line && inner.last_line <= last_line;
}

Temporaries::FunctionText Temporaries::running_function(lua_State* lua) {
  lua_Debug frame{};
  for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline > 0) return {frame.source, frame.linedefined, frame.lastlinedefined};
  }
  return {};
}

void Temporaries::add(lua_State* lua, const Name& temporary, const Name& bound) {
  std::vector<Declaration>& declarations = by_name_[temporary->name];
  while (!declarations.empty() && !declarations.back().temporary->live) declarations.pop_back();
  declarations.push_back({temporary, bound, running_function(lua)});
}

Name Temporaries::find(lua_State* lua, std::string_view name, const Name& bound) const {
  const auto declarations = by_name_.find(name);
  if (declarations == by_name_.end()) return bound;
  const FunctionText running = running_function(lua);
  Name otherwise = bound;
  for (const Declaration& declaration : std::views::reverse(declarations->second)) {
    // A name that was bound later hides the temporary.
    if (!declaration.temporary->live || declaration.bound != bound) continue;
    if (declaration.function.holds(running)) return declaration.temporary;
    if (!otherwise) otherwise = declaration.temporary;
  }
  return otherwise;
}

}  // namespace wattlab::ptx::dsl
