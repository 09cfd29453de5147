// What emits code: `reg`, `temp`, `mem`, `op`, `label`, `comment`, `block` and `module`.

#include <array>

#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/lua/words.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr const char* opcode_metatable = "opcode";
constexpr std::size_t max_names_at_once = 4096;
constexpr int max_operands = 64;

Builder& builder_of(lua_State* lua) { return Binding::of(lua).builder; }

template <typename T>
T upvalue(lua_State* lua, int number) {
  return static_cast<T>(lua_tointeger(lua, lua_upvalueindex(number)));
}

/// Upvalues: the type, the space and whether names are bound.
int declare_registers(lua_State* lua) {
  std::vector<std::string> names;
  for (int index = 1; index <= std::max(1, lua_gettop(lua)); ++index) {
    const std::string list = string_argument(lua, index, "a list of names");
    constexpr const char* separators = " ,\t\n";
    for (std::size_t at = 0; (at = list.find_first_not_of(separators, at)) != std::string::npos;) {
      names.push_back(list.substr(at, list.find_first_of(separators, at) - at));
      at += names.back().size();
      if (names.size() > max_names_at_once) refuse("more than {} names", max_names_at_once);
    }
  }
  Binding& binding = Binding::of(lua);
  const bool are_bound = upvalue<bool>(lua, 3);
  const auto registers = binding.builder.regs(upvalue<Type>(lua, 1), names, are_bound);
  luaL_checkstack(lua, static_cast<int>(registers.size()) + LUA_MINSTACK, nullptr);
  for (const Name& variable : registers) {
    if (!are_bound) binding.temporaries.add(lua, variable, binding.builder.find(variable->name));
    push(lua, variable);
  }
  return static_cast<int>(registers.size());
}

int declare_memory(lua_State* lua) {
  lua_settop(lua, 3);
  const std::string name = string_argument(lua, 1, "the name");
  Extent extent;
  if (lua_isboolean(lua, 2) || lua_isnil(lua, 2)) {
    if (lua_toboolean(lua, 2) != 0) extent = Extent::unsized();
  } else {
    extent = Extent::array(operand_at(lua, 2, "the size"));
  }

  std::vector<Operand> initialiser;
  if (lua_istable(lua, 3) && !variable_at(lua, 3) && !number_of_mark(lua, 3, Mark::deferred)) {
    if (lua_isnil(lua, 2)) extent = Extent::unsized();
    const auto count = static_cast<lua_Integer>(lua_rawlen(lua, 3));
    if (count > static_cast<lua_Integer>(max_text_bytes / sizeof(Operand))) {
      refuse("the initialiser is too long; write the values from device_init");
    }
    for (lua_Integer i = 1; i <= count; ++i) {
      lua_rawgeti(lua, 3, i);
      initialiser.push_back(operand_at(lua, -1, "a value of the initialiser"));
      lua_pop(lua, 1);
    }
  } else if (!lua_isnil(lua, 3)) {
    initialiser.push_back(operand_at(lua, 3, "the initialiser"));
  }
  push(lua, builder_of(lua).mem(upvalue<Space>(lua, 2), upvalue<Type>(lua, 1), name, extent,
                                initialiser));
  return 1;
}

/// The `.u32` of `reg.u32`. Upvalues: the space and whether names are bound.
int choose_type(lua_State* lua) {
  lua_pushinteger(lua, static_cast<int>(type_named(string_argument(lua, 2, "a type"))));
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_pushvalue(lua, lua_upvalueindex(2));
  const bool is_register = upvalue<Space>(lua, 1) == Space::reg;
  lua_pushcclosure(lua, is_register ? native<declare_registers> : native<declare_memory>, 3);
  return 1;
}

void add_declarer(lua_State* lua, const char* name, Space space, bool bound = true) {
  lua_newtable(lua);
  lua_newtable(lua);
  lua_pushinteger(lua, static_cast<int>(space));
  lua_pushinteger(lua, bound ? 1 : 0);
  add_functions(lua, {{"__index", native<choose_type>}}, 2);
  lua_setmetatable(lua, -2);
  lua_setfield(lua, -2, name);
}

int refuse_space(lua_State* lua) {
  refuse("mem.{:.40} is not a space; there are global, shared, const and local_", display(lua, 2));
}

void push_opcode(lua_State* lua, std::string_view mnemonic) {
  lua_newtable(lua);
  push(lua, mnemonic);
  set_mark(lua, -2, Mark::opcode);
  luaL_setmetatable(lua, opcode_metatable);
}

std::string mnemonic_of_self(lua_State* lua) {
  if (!push_mark(lua, 1, Mark::opcode)) refuse("this is not an instruction");
  std::string mnemonic(view_of(lua, -1));
  lua_pop(lua, 1);
  return mnemonic;
}

int extend_opcode(lua_State* lua) {
  const std::string start = mnemonic_of_self(lua);
  const std::string word = string_argument(lua, 2, "a part of an opcode");
  if (start.size() + word.size() > max_word_bytes) refuse("this opcode is too long");
  push_opcode(lua, start + (start.empty() ? "" : ".") + to_ptx_word(word));
  lua_pushvalue(lua, 2);
  lua_pushvalue(lua, -2);
  lua_rawset(lua, 1);
  return 1;
}

/// A table that is no operand is a guard, or an empty one.
bool is_guard(lua_State* lua, int index) {
  for (const Mark mark : {Mark::variable, Mark::deferred, Mark::address, Mark::vector}) {
    if (number_of_mark(lua, index, mark)) return false;
  }
  return lua_istable(lua, index) && lua_rawlen(lua, index) == 0;
}

std::optional<Guard> guard_at(lua_State* lua, int index) {
  constexpr auto fields = std::to_array<std::string_view>({"ifp", "ifnotp"});
  check_fields(lua, index, fields, "a guard");
  const bool is_direct = lua_getfield(lua, index, "ifp") != LUA_TNIL;
  const bool is_negated = lua_getfield(lua, index, "ifnotp") != LUA_TNIL;
  if (is_direct && is_negated) refuse("a guard has ifp or ifnotp, not both");
  // `{ifp = misspelt}` is an empty table, and must not pass for no guard.
  if (!is_direct && !is_negated && !Binding::of(lua).unknown_here()) return std::nullopt;
  return Guard{operand_at(lua, lua_gettop(lua) - (is_direct ? 1 : 0), "the guard"), is_negated};
}

int emit(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  const std::string mnemonic = mnemonic_of_self(lua);
  int last = lua_gettop(lua);
  if (last > max_operands) refuse("{} has too many operands", mnemonic);
  std::optional<Guard> guard;
  if (last > 1 && is_guard(lua, last)) {
    guard = guard_at(lua, last--);
  } else if (last > 1 && lua_isnil(lua, last) && !binding.unknown_here()) {
    --last;  // A function passes on a guard that it was not given.
  }
  std::vector<Operand> operands;
  for (int index = 2; index <= last; ++index) {
    operands.push_back(
        operand_at(lua, index, fmt::format("operand {} of {}", index - 1, mnemonic)));
  }
  binding.builder.op(mnemonic, std::move(operands), std::move(guard));
  binding.last_unknown.clear();
  return 0;
}

int label(lua_State* lua) {
  builder_of(lua).label(string_argument(lua, 1, "a label"));
  return 0;
}

int comment(lua_State* lua) {
  builder_of(lua).comment(string_argument(lua, 1, "a comment"));
  return 0;
}

int block(lua_State* lua) {
  const int body = lua_isfunction(lua, 1) ? 1 : 2;
  const std::string why = body == 1 ? "" : string_argument(lua, 1, "a block's reason");
  if (!lua_isfunction(lua, body)) refuse("write block(\"why\", function() … end)");
  builder_of(lua).block(why, [&] {
    lua_pushvalue(lua, body);
    lua_call(lua, 0, 0);
  });
  return 0;
}

int get_gtid(lua_State* lua) {
  operand_at(lua, 1, "the destination");
  builder_of(lua).get_gtid(variable_at(lua, 1));
  return 0;
}

int recompile(lua_State* lua) {
  builder_of(lua).recompile();
  return 0;
}

int pass(lua_State* lua) {
  lua_pushinteger(lua, builder_of(lua).pass());
  return 1;
}

int target(lua_State* lua) {
  builder_of(lua).set_target({string_argument(lua, 1, "the architecture, such as \"sm_90a\","),
                              string_argument(lua, 2, "the PTX version, such as \"8.4\",")});
  return 0;
}

}  // namespace

void open_statements(lua_State* lua) {
  add_functions(lua, {{"label", native<label>},
                      {"comment", native<comment>},
                      {"block", native<block>},
                      {"get_gtid", native<get_gtid>}});
  add_declarer(lua, "reg", Space::reg);
  add_declarer(lua, "temp", Space::reg, false);

  lua_newtable(lua);
  add_declarer(lua, "global", Space::global);
  add_declarer(lua, "shared", Space::shared);
  add_declarer(lua, "const", Space::constant);
  add_declarer(lua, "local_", Space::local);
  lua_newtable(lua);
  add_functions(lua, {{"__index", native<refuse_space>}});
  lua_setmetatable(lua, -2);
  lua_setfield(lua, -2, "mem");

  luaL_newmetatable(lua, opcode_metatable);
  add_functions(lua, {{"__index", native<extend_opcode>}, {"__call", native<emit>}});
  // Hidden, as every metatable is that later values are given: a script could add __gc to it.
  push(lua, opcode_metatable);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 1);
  push_opcode(lua, "");
  lua_setfield(lua, -2, "op");

  lua_newtable(lua);
  add_functions(
      lua, {{"recompile", native<recompile>}, {"pass", native<pass>}, {"target", native<target>}});
  lua_setfield(lua, -2, "module");
}

}  // namespace wattlab::ptx::dsl
