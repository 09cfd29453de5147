// `stream`: the names that it injects, and its expressions, which are Lua.

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t max_expression_bytes = 4096;
constexpr std::size_t max_packed_bytes = std::size_t{64} << 20;
constexpr const char* compiled_expressions = "compiled expressions";

FragmentRecord& record_in_upvalue(lua_State* lua) {
  return *static_cast<FragmentRecord*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

/// Without the place that Lua puts in front, which is within the expression.
std::string_view error_on_top(lua_State* lua) {
  if (lua_type(lua, -1) != LUA_TSTRING) return "it raised an error";
  constexpr std::string_view place = "expression:1: ";
  const std::string_view message = view_of(lua, -1).substr(0, max_expression_bytes);
  return message.substr(message.starts_with(place) ? place.size() : 0);
}

void push_expression(lua_State* lua, const std::string& expression) {
  luaL_getsubtable(lua, LUA_REGISTRYINDEX, compiled_expressions);
  push(lua, expression);
  if (lua_rawget(lua, -2) == LUA_TNIL) {
    lua_pop(lua, 1);
    const std::string text = "return " + expression;
    if (luaL_loadbufferx(lua, text.data(), text.size(), "=expression", "t") != LUA_OK) {
      refuse("'{}' is not an expression: {}", expression, error_on_top(lua));
    }
    push(lua, expression);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, -4);
  }
  lua_remove(lua, -2);
}

/// Upvalues: the record, and the number of values.
int get(lua_State* lua) {
  const auto count = static_cast<int>(lua_tointeger(lua, lua_upvalueindex(2)));
  if (lua_gettop(lua) != 1 + 2 * count) {
    refuse("this takes a base and {} of register and expression", counted(count, "pair"));
  }
  const Operand base = operand_at(lua, 1, "the base");
  std::vector<StreamLoad> loads;
  for (int index = 2; index <= 2 * count; index += 2) {
    operand_at(lua, index, "the register");
    loads.push_back({variable_at(lua, index), string_argument(lua, index + 1, "an expression")});
    if (loads.back().expression.size() > max_expression_bytes) refuse("the expression is too long");
    push_expression(lua, loads.back().expression);
  }
  record_in_upvalue(lua).stream->get(Binding::of(lua).builder, base, loads);
  return 0;
}

/// A name in an expression. Upvalue: the variables, or nil.
int look_up(lua_State* lua) {
  const Binding& binding = Binding::of(lua);
  lua_pushvalue(lua, lua_upvalueindex(1));
  push(lua, binding.globals);
  push(lua, binding.builtins);
  for (int table = 3; table <= 5; ++table) {
    lua_pushvalue(lua, 2);
    if (lua_istable(lua, table) && lua_gettable(lua, table) != LUA_TNIL) return 1;
  }
  return 0;
}

void pack_record(lua_State* lua, const Stream& stream, int variables,
                 std::vector<std::byte>& into) {
  if (!lua_isnoneornil(lua, variables) && !lua_istable(lua, variables)) {
    refuse("a record is a table of variables, not {}", describe(lua, variables));
  }
  if (into.size() > max_packed_bytes) refuse("the records are past {} MiB", max_packed_bytes >> 20);
  variables = lua_absindex(lua, variables);
  lua_newtable(lua);
  const int environment = lua_gettop(lua);
  lua_newtable(lua);
  lua_pushvalue(lua, variables);
  add_functions(lua, {{"__index", look_up}}, 1);
  lua_setmetatable(lua, environment);

  const auto evaluate = [&](const StreamField& field) -> Result<Number> {
    const Location place = field.line.location();
    lua_settop(lua, environment);
    push_expression(lua, field.expression);
    lua_pushvalue(lua, environment);
    lua_setupvalue(lua, -2, 1);
    if (lua_pcall(lua, 0, 1, 0) != LUA_OK) {
      return fail(place, "'{}' in the stream '{}': {}", field.expression, stream.fragment().name,
                  error_on_top(lua));
    }
    if (lua_isboolean(lua, -1)) return std::int64_t{lua_toboolean(lua, -1)};
    if (const auto number = number_at(lua, -1)) return *number;
    return fail(place, "'{}' in the stream '{}' is {}, not a number", field.expression,
                stream.fragment().name, describe(lua, -1));
  };
  or_raise(lua, stream.pack(evaluate, into));
  lua_settop(lua, environment - 1);
}

/// Each argument is the variables of one record.
int pack(lua_State* lua) {
  if (number_of_mark(lua, 1, Mark::fragment)) lua_remove(lua, 1);
  const int records = std::max(1, lua_gettop(lua));
  lua_settop(lua, records);
  std::vector<std::byte> bytes;
  for (int index = 1; index <= records; ++index) {
    pack_record(lua, *record_in_upvalue(lua).stream, index, bytes);
  }
  push(lua, as_chars(bytes));
  return 1;
}

int make_stream(lua_State* lua) {
  const std::string name = string_argument(lua, 1, "a stream's name");
  if (!is_identifier(name) || name.size() > max_word_bytes) refuse("'{:.80}' is not a name", name);
  lua_settop(lua, 2);
  if (lua_isnil(lua, 2)) {
    lua_newtable(lua);
    lua_replace(lua, 2);
  }
  if (!lua_istable(lua, 2)) refuse("a stream's fields are a table, not {}", describe(lua, 2));
  FragmentRecord& record = add_fragment(lua, 2, FragmentRecord::Kind::stream);
  record.fragment.name = name;
  record.stream = std::make_unique<Stream>(name, record.fragment.line);
  lua_pushlightuserdata(lua, &record);
  add_functions(lua, {{"pack", native<pack>}}, 1);
  return 1;
}

}  // namespace

void inject_stream(lua_State* lua, FragmentRecord& record) {
  const auto inject_top = [&](std::string_view suffix) {
    record.fragment.inject[record.stream->fragment().name + std::string(suffix)] = keep(lua, -1);
    lua_pop(lua, 1);
  };
  for (const int count : {1, 2, 4}) {
    lua_pushlightuserdata(lua, &record);
    lua_pushinteger(lua, count);
    lua_pushcclosure(lua, native<get>, 2);
    inject_top(count == 1 ? "_get" : fmt::format("_get_v{}", count));
  }
  push(lua, record.stream->size());
  inject_top("_size");
  record.fragment.module_setup = [&record, own = record.fragment.module_setup](Builder& builder) {
    record.in_module = true;
    record.stream->fragment().module_setup(builder);
    if (own) own(builder);
  };
}

std::vector<std::byte> pack_records(lua_State* lua, const FragmentRecord& record) {
  std::vector<std::byte> bytes;
  push(lua, record.table);
  if (lua_getfield(lua, -1, "records") == LUA_TFUNCTION) lua_call(lua, 0, 1);
  if (lua_isnil(lua, -1)) {
    pack_record(lua, *record.stream, -1, bytes);
    return bytes;
  }
  if (!lua_istable(lua, -1)) refuse("records is a list of tables, not {}", describe(lua, -1));
  for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) != LUA_TNIL; ++i) {
    pack_record(lua, *record.stream, -1, bytes);
    lua_pop(lua, 1);
  }
  return bytes;
}

void open_streams(lua_State* lua) { add_functions(lua, {{"stream", native<make_stream>}}); }

}  // namespace wattlab::ptx::dsl
