// The globals that a script sees. Reading one looks first among the names in scope, so a block's
// registers are visible in every function that is called inside it.

#include "core/ptx/dsl/lua/binding.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t max_note_bytes = 1000;

bool push_from(lua_State* lua, Ref table) {
  push(lua, table);
  lua_pushvalue(lua, 2);
  return lua_rawget(lua, -2) != LUA_TNIL;
}

/// Upvalue: whether the reader is a library, which no name of the script's can hide the DSL from.
int read_global(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  const bool in_library = lua_toboolean(lua, lua_upvalueindex(1)) != 0;
  if (lua_type(lua, 2) != LUA_TSTRING) return push_from(lua, binding.globals) ? 1 : 0;
  const std::string_view name = view_of(lua, 2);
  if (in_library && push_from(lua, binding.builtins)) return 1;
  if (const Name variable = binding.builder.find(name)) {
    if (!in_library) binding.warn_if_compared(name);
    push(lua, variable);
    return 1;
  }
  if (!in_library && push_from(lua, binding.globals)) return 1;
  if (const std::any* injected = binding.builder.injected(name)) {
    push(lua, std::any_cast<Ref>(*injected));
    return 1;
  }
  if (push_from(lua, binding.builtins)) return 1;
  binding.builder.refuse_if_gone(name);
  binding.last_unknown = name.substr(0, max_word_bytes);
  binding.last_unknown_origin = binding.sandbox.origin();
  return 0;
}

int write_global(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  if (lua_type(lua, 2) == LUA_TSTRING) {
    const std::string_view name = view_of(lua, 2);
    if (const Name variable = binding.builder.find(name);
        variable && variable != variable_at(lua, 3)) {
      refuse("'{}' is declared{}; give it a value with op.mov or op.st", name,
             at_line(variable->line));
    }
    if (name == binding.last_unknown) binding.last_unknown.clear();
  }
  lua_settop(lua, 3);
  push(lua, binding.globals);
  lua_insert(lua, 2);
  lua_rawset(lua, 2);
  return 0;
}

int print(lua_State* lua) {
  std::string text;
  for (int index = 1; index <= lua_gettop(lua) && text.size() < max_note_bytes; ++index) {
    text += (index > 1 ? " " : "") + display(lua, index).substr(0, max_note_bytes);
  }
  Binding::of(lua).remark(Severity::note, std::move(text));
  return 0;
}

void push_params(lua_State* lua, const ScriptOptions& options) {
  lua_newtable(lua);
  for (const auto& [name, value] : options.params) {
    if (const auto* flag = std::get_if<bool>(&value)) lua_pushboolean(lua, *flag ? 1 : 0);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) lua_pushinteger(lua, *whole);
    if (const auto* real = std::get_if<double>(&value)) lua_pushnumber(lua, *real);
    if (const auto* text = std::get_if<std::string>(&value)) push(lua, *text);
    lua_setfield(lua, -2, name.c_str());
  }
}

}  // namespace

void push_environment(lua_State* lua, bool for_library) {
  lua_newtable(lua);
  lua_newtable(lua);
  lua_pushboolean(lua, for_library ? 1 : 0);
  add_functions(lua, {{"__index", native<read_global>}, {"__newindex", native<write_global>}}, 1);
  push(lua, "the script's globals");
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
}

void open_environment(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  push_standard_library(lua);
  binding.builtins = keep(lua, -1);
  open_operands(lua);
  open_statements(lua);
  open_fragments(lua);
  open_streams(lua);
  open_require(lua);
  add_functions(lua, {{"print", native<print>}});
  push_params(lua, binding.options);
  lua_setfield(lua, -2, "params");
  for (lua_pushnil(lua); lua_next(lua, -2) != 0; lua_pop(lua, 1)) {
    binding.builtin_names.emplace(view_of(lua, -2));
  }

  lua_newtable(lua);
  binding.globals = keep(lua, -1);
  lua_pop(lua, 1);
  push_environment(lua, false);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "_G");
  lua_remove(lua, -2);
}

}  // namespace wattlab::ptx::dsl
