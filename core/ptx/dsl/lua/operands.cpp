// Operands as Lua values: variables, deferred values, `addr` and `vec`.

#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr int max_vector_elements = 256;
constexpr const char* variable_metatable = "variable";
constexpr const char* deferred_metatable = "deferred";

Operand simple_operand_at(lua_State* lua, int index, std::string_view what) {
  Binding& binding = Binding::of(lua);
  if (lua_isinteger(lua, index) != 0) return lua_tointeger(lua, index);
  if (lua_type(lua, index) == LUA_TNUMBER) return lua_tonumber(lua, index);
  if (lua_type(lua, index) == LUA_TSTRING) {
    if (lua_rawlen(lua, index) > max_word_bytes) {
      refuse("{} has more than {} characters", what, max_word_bytes);
    }
    return std::string(view_of(lua, index));
  }
  if (Name variable = variable_at(lua, index)) return variable;
  if (const auto number = number_of_mark(lua, index, Mark::deferred))
    return binding.deferred[*number];
  if (lua_isnoneornil(lua, index) && !binding.last_unknown.empty()) {
    refuse("{} is nil: '{}' is not declared{}", what, binding.last_unknown,
           binding.hint_for(binding.last_unknown));
  }
  if (number_of_mark(lua, index, Mark::address) || number_of_mark(lua, index, Mark::vector)) {
    refuse("an address or a vector cannot hold another");
  }
  refuse("{} is {}; an operand is a name, a number, a string, addr(…), vec(…) or deferred()", what,
         describe(lua, index));
}

/// The arguments become the elements of a table, whose mark is their number.
int make_compound(lua_State* lua, Mark mark, std::string_view what) {
  const int count = lua_gettop(lua);
  lua_createtable(lua, count, 1);
  for (int index = 1; index <= count; ++index) {
    simple_operand_at(lua, index, what);
    lua_pushvalue(lua, index);
    lua_rawseti(lua, -2, index);
  }
  lua_pushinteger(lua, count);
  set_mark(lua, -2, mark);
  return 1;
}

int make_address(lua_State* lua) {
  if (lua_gettop(lua) > 2) refuse("addr takes a base and an offset");
  const bool has_offset =
      !lua_isnoneornil(lua, 2) || (lua_gettop(lua) == 2 && Binding::of(lua).unknown_here());
  lua_settop(lua, has_offset ? 2 : 1);
  if (const Name offset = has_offset ? variable_at(lua, 2) : nullptr) {
    refuse("the offset of an address is a constant; add '{}' to the base first", offset->name);
  }
  return make_compound(lua, Mark::address, "a part of the address");
}

int make_vector(lua_State* lua) {
  if (lua_gettop(lua) < 1 || lua_gettop(lua) > max_vector_elements) {
    refuse("vec takes from 1 to {} elements", max_vector_elements);
  }
  return make_compound(lua, Mark::vector, "an element of the vector");
}

int make_deferred(lua_State* lua) {
  push(lua, Binding::of(lua).builder.deferred());
  return 1;
}

const Deferred& deferred_self(lua_State* lua) {
  const auto number = number_of_mark(lua, 1, Mark::deferred);
  if (!number) refuse("call this with a colon, as in value:set(4)");
  return Binding::of(lua).deferred[*number];
}

int set_deferred(lua_State* lua) {
  deferred_self(lua).set(operand_at(lua, 2, "the value"));
  return 0;
}

int get_deferred(lua_State* lua) {
  const Deferred& deferred = deferred_self(lua);
  const auto number = deferred.value() == nullptr ? std::nullopt : number_in(deferred);
  if (!number) return 0;
  push(lua, *number);
  return 1;
}

int name_of_variable(lua_State* lua) {
  const Name variable = variable_at(lua, 1);
  push(lua, variable ? variable->spelling : "");
  return 1;
}

int join_variable(lua_State* lua) {
  push(lua, display(lua, 1) + display(lua, 2));
  return 1;
}

int refuse_arithmetic(lua_State* lua) {
  const Name variable = variable_at(lua, variable_at(lua, 1) ? 1 : 2);
  if (!variable) refuse("a deferred value has no value yet; compute with what you give to :set");
  refuse("'{}' has a value only on the device; compute with op.add and the like", variable->name);
}

int refuse_comparison(lua_State* lua) {
  const Name variable = variable_at(lua, variable_at(lua, 1) ? 1 : 2);
  if (!variable) return refuse_arithmetic(lua);
  refuse("'{}' has a value only on the device; {}", variable->name, how_to_compare);
}

/// For `tile[t]` and `tile[0] = x`, which reach only the Lua table that stands for the name.
/// Reading `o[1]` is how a script asks whether `o` is a list, and so is no mistake.
int warn_of_indexing(lua_State* lua) {
  const Name variable = variable_at(lua, 1);
  if (!variable) return 0;
  const bool in_memory = variable->space != Space::reg && variable->space != Space::param;
  const bool stores_at_number = lua_gettop(lua) == 3 && lua_type(lua, 2) == LUA_TNUMBER;
  if (!variable_at(lua, 2) && !(in_memory && stores_at_number)) return 0;
  Binding::of(lua).remark(
      Severity::warning,
      fmt::format("{}[…] does not reach the device's memory; put the element's address in a "
                  "register r, and give addr(r) to op.ld or op.st",
                  variable->name));
  return 0;
}

int write_field(lua_State* lua) {
  warn_of_indexing(lua);
  lua_settop(lua, 3);
  lua_rawset(lua, 1);
  return 0;
}

int refuse_call(lua_State* lua) {
  refuse("{} is a declared name here, which hides any function of that name", describe(lua, 1));
}

/// Leaves it on top.
void make_metatable(lua_State* lua, const char* name) {
  luaL_newmetatable(lua, name);
  for (const char* event : {"__add", "__sub", "__mul", "__div", "__idiv", "__unm"}) {
    add_functions(lua, {{event, native<refuse_arithmetic>}});
  }
  add_functions(lua, {{"__lt", native<refuse_comparison>}, {"__le", native<refuse_comparison>}});
  push(lua, name);
  lua_setfield(lua, -2, "__metatable");
}

}  // namespace

void push(lua_State* lua, Number number) {
  if (const auto* real = std::get_if<double>(&number)) {
    lua_pushnumber(lua, *real);
  } else {
    lua_pushinteger(lua,
                    std::visit([](auto whole) { return static_cast<lua_Integer>(whole); }, number));
  }
}

void push(lua_State* lua, const Name& variable) {
  Binding& binding = Binding::of(lua);
  if (const auto known = binding.variable_numbers.find(variable.get());
      known != binding.variable_numbers.end()) {
    push(lua, binding.variables[known->second].second);
    return;
  }
  lua_createtable(lua, 0, 4);
  lua_pushinteger(lua, std::ssize(binding.variables));
  set_mark(lua, -2, Mark::variable);
  push(lua, variable->name);
  lua_setfield(lua, -2, "name");
  push(lua, to_string(variable->type));
  lua_setfield(lua, -2, "type");
  luaL_setmetatable(lua, variable_metatable);
  binding.variables.emplace_back(variable, keep(lua, -1));
  binding.variable_numbers[variable.get()] = binding.variables.size() - 1;
}

void push(lua_State* lua, const Deferred& deferred) {
  std::vector<Deferred>& all = Binding::of(lua).deferred;
  if (all.size() >= max_statements)
    refuse("there are more than {} deferred values", max_statements);
  lua_createtable(lua, 0, 1);
  lua_pushinteger(lua, std::ssize(all));
  set_mark(lua, -2, Mark::deferred);
  luaL_setmetatable(lua, deferred_metatable);
  all.push_back(deferred);
}

Name variable_at(lua_State* lua, int index) {
  const auto number = number_of_mark(lua, index, Mark::variable);
  return number ? Binding::of(lua).variables[*number].first : nullptr;
}

Operand operand_at(lua_State* lua, int index, std::string_view what) {
  const auto address_parts = number_of_mark(lua, index, Mark::address);
  const auto count = address_parts ? address_parts : number_of_mark(lua, index, Mark::vector);
  if (!count) return simple_operand_at(lua, index, what);
  Compound compound{address_parts ? Compound::Kind::address : Compound::Kind::vector};
  for (lua_Integer i = 1; i <= *count; ++i) {
    lua_rawgeti(lua, index, i);
    compound.parts.push_back(simple_operand_at(lua, -1, what));
    lua_pop(lua, 1);
  }
  return compound;
}

void open_operands(lua_State* lua) {
  add_functions(lua, {{"addr", native<make_address>},
                      {"vec", native<make_vector>},
                      {"deferred", native<make_deferred>}});
  make_metatable(lua, variable_metatable);
  add_functions(lua, {{"__tostring", native<name_of_variable>},
                      {"__concat", native<join_variable>},
                      {"__index", native<warn_of_indexing>},
                      {"__newindex", native<write_field>},
                      {"__call", native<refuse_call>}});
  make_metatable(lua, deferred_metatable);
  lua_newtable(lua);
  add_functions(lua, {{"set", native<set_deferred>}, {"get", native<get_deferred>}});
  lua_setfield(lua, -2, "__index");
  lua_pop(lua, 2);
}

}  // namespace wattlab::ptx::dsl
