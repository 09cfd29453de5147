// Lua's own library, less what reaches outside, and with a guard on each function that could run
// unwatched or that would show an address.

#include <algorithm>
#include <tuple>
#include <vector>

#include "core/ptx/dsl/lua/pattern_cost.h"
#include "core/ptx/dsl/lua/sandbox.h"
#include "core/ptx/dsl/refusal.h"

namespace wattlab::ptx::dsl {
namespace {

constexpr lua_Unsigned max_elements_moved = 1 << 24;

/// What is written in Lua is watched by the hook, as a script is.
constexpr std::string_view prelude = R"lua(
local is_stopped, sorted_keys = ...
local error, getmetatable, rawget, select = error, getmetatable, rawget, select
local insert, move, tointeger = table.insert, table.move, math.tointeger
local close, create, resume = coroutine.close, coroutine.create, coroutine.resume
local status, raw_xpcall, randomseed = coroutine.status, xpcall, math.randomseed

-- A handler for an error raised by the hook runs with the hook off.
function xpcall(body, handler, ...)
  return raw_xpcall(body, function(problem)
    if is_stopped() then return problem end
    return handler(problem)
  end, ...)
end

-- So would the __close methods that Lua's own wrap calls.
local function unwrap(thread, ok, ...)
  if ok then return ... end
  if status(thread) == "dead" then close(thread) end
  error((...), 0)
end
function coroutine.wrap(body)
  local thread = create(body)
  return function(...) return unwrap(thread, resume(thread, ...)) end
end

function pairs(object)
  local meta = getmetatable(object)
  if type(meta) == "table" and rawget(meta, "__pairs") then return meta.__pairs(object) end
  if type(object) ~= "table" then error("pairs needs a table, not " .. type(object), 2) end
  local keys, index = sorted_keys(object), 0
  return function()
    while index < #keys do
      index = index + 1
      local value = rawget(object, keys[index])
      if value ~= nil then return keys[index], value end
    end
  end, object, nil
end

function table.insert(list, ...)
  if select("#", ...) ~= 2 then return insert(list, ...) end
  local position, last = tointeger((...)), #list
  if not position or position < 1 or position > last + 1 then
    error("bad argument #2 to 'insert' (position out of bounds)", 2)
  end
  move(list, position, last, position + 1)
  list[position] = select(2, ...)
end

function table.remove(list, position)
  local last = #list
  position = position or last
  if position ~= last and (position < 1 or position > last + 1) then
    error("bad argument #2 to 'remove' (position out of bounds)", 2)
  end
  local value = list[position]
  move(list, position + 1, last, position)
  list[position < last and last or position] = nil
  return value
end

-- Stable. Lua's own sort takes its pivots from the clock.
local function merge_sort(list, first, last, less)
  if first >= last then return end
  local middle = (first + last) // 2
  merge_sort(list, first, middle, less)
  merge_sort(list, middle + 1, last, less)
  local left, i, j = move(list, first, middle, first, {}), first, middle + 1
  while i <= middle do
    if j <= last and less(list[j], left[i]) then
      list[i + j - middle - 1], j = list[j], j + 1
    else
      list[i + j - middle - 1], i = left[i], i + 1
    end
  end
end
function table.sort(list, less) merge_sort(list, 1, #list, less or function(a, b) return a < b end) end

function math.randomseed(seed, ...) return randomseed(seed or 0, ...) end
randomseed(0)
)lua";

/// A guard stands in front of the function in its upvalue.
int call_original(lua_State* lua) { return lua_tocfunction(lua, lua_upvalueindex(1))(lua); }

void guard(lua_State* lua, int table, const char* name, lua_CFunction replacement) {
  lua_getfield(lua, table, name);
  lua_pushcclosure(lua, replacement, 1);
  lua_setfield(lua, table, name);
}

enum class Search { find, match, gmatch, gsub };

int guard_search(lua_State* lua, Search kind) {
  luaL_checkstring(lua, 1);
  luaL_checkstring(lua, 2);
  PatternSearch search{view_of(lua, 1), view_of(lua, 2)};
  const auto size = static_cast<lua_Integer>(search.subject.size());
  if (kind == Search::gsub) {
    search.max_matches = std::max<lua_Integer>(0, luaL_optinteger(lua, 4, size + 1));
    if (lua_type(lua, 3) == LUA_TSTRING) search.steps_per_match = lua_rawlen(lua, 3);
  } else {
    const lua_Integer start = luaL_optinteger(lua, 3, 1);
    search.start = start > 0 ? start - 1 : start == 0 || start < -size ? 0 : size + start;
  }
  if (kind == Search::gmatch) {
    search.may_anchor = false;
    search.max_matches = size + 2;
  }
  search.plain = kind == Search::find &&
                 (lua_toboolean(lua, 4) != 0 ||
                  search.pattern.find_first_of("^$*+?.([%-") == std::string_view::npos);
  const std::size_t matches = rehearse(search, [lua] { Sandbox::of(lua).check_time(lua); });
  // The rehearsal only counts the work of replacing, so it can end in time where gsub would not.
  constexpr std::size_t max_replacement_steps = std::size_t{1} << 28;
  if (matches > 0 && search.steps_per_match > max_replacement_steps / matches) {
    return luaL_error(lua, "so many long replacements would run past the time limit");
  }
  return call_original(lua);
}

template <Search Kind>
int guard_search(lua_State* lua) {
  return guard_search(lua, Kind);
}

int guard_rep(lua_State* lua) {
  // Repeating nothing takes no memory, so only this bounds it.
  luaL_checkstring(lua, 1);
  luaL_optstring(lua, 3, "");
  if (lua_rawlen(lua, 1) == 0 && lua_rawlen(lua, 3) == 0) {
    push(lua, "");
    return 1;
  }
  return call_original(lua);
}

int guard_move(lua_State* lua) {
  const lua_Integer first = luaL_checkinteger(lua, 2);
  const lua_Integer last = luaL_checkinteger(lua, 3);
  if (last > first && static_cast<lua_Unsigned>(last) - first > max_elements_moved) {
    refuse("at most {} elements of a table can be moved at once", max_elements_moved);
  }
  return call_original(lua);
}

int guard_setmetatable(lua_State* lua) {
  if (lua_istable(lua, 2)) {
    push(lua, "__gc");
    // Finalizers run with the hook off.
    if (lua_rawget(lua, 2) != LUA_TNIL) refuse("scripts cannot have __gc methods");
    lua_pop(lua, 1);
  }
  return call_original(lua);
}

bool is_object(lua_State* lua, int index) {
  return lua_istable(lua, index) || lua_isfunction(lua, index) || lua_isthread(lua, index);
}

/// Pushes a value as text that holds no address.
void push_display(lua_State* lua, int index) {
  if (luaL_getmetafield(lua, index, "__tostring") != LUA_TNIL) {
    lua_pop(lua, 1);
  } else if (is_object(lua, index)) {
    push(lua, fmt::format("{}: {}", luaL_typename(lua, index), Sandbox::serial_of(lua, index)));
    return;
  }
  luaL_tolstring(lua, index, nullptr);
}

int tostring(lua_State* lua) {
  luaL_checkany(lua, 1);
  push_display(lua, 1);
  return 1;
}

int guard_format(lua_State* lua) {
  luaL_checkstring(lua, 1);
  const std::string_view format = view_of(lua, 1);
  for (std::size_t at = format.find('%'); at != std::string_view::npos;
       at = format.find('%', at + 1)) {
    at = format.find_first_not_of("-+ #.0123456789", at + 1);
    if (at == std::string_view::npos) break;
    if (format[at] == 'p') refuse("%p would differ from one run to the next");
  }
  for (int index = 2; index <= lua_gettop(lua); ++index) {
    if (!is_object(lua, index)) continue;
    push_display(lua, index);
    lua_replace(lua, index);
  }
  return call_original(lua);
}

/// Numbers, then strings, then booleans, then objects from oldest to newest.
using Rank = std::tuple<int, double, lua_Integer, std::string_view>;

Rank rank_of(lua_State* lua, int index) {
  switch (lua_type(lua, index)) {
    case LUA_TNUMBER:
      return {0, lua_tonumber(lua, index), lua_tointeger(lua, index), {}};
    case LUA_TSTRING:
      return {1, 0, 0, view_of(lua, index)};
    case LUA_TBOOLEAN:
      return {2, 0, lua_toboolean(lua, index), {}};
    default:
      return {3, 0, Sandbox::serial_of(lua, index), {}};
  }
}

/// Steps to the next key, which it leaves on top. Keys that are pointers are the binding's own.
bool next_key(lua_State* lua, int table) {
  while (lua_next(lua, table) != 0) {
    lua_pop(lua, 1);
    if (!lua_islightuserdata(lua, -1)) return true;
  }
  return false;
}

int sorted_keys(lua_State* lua) {
  lua_settop(lua, 1);
  lua_newtable(lua);
  std::vector<std::pair<Rank, lua_Integer>> ranks;
  for (lua_pushnil(lua); next_key(lua, 1);) {
    ranks.emplace_back(rank_of(lua, -1), ranks.size() + 1);
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, 2, ranks.back().second);
  }
  std::ranges::sort(ranks);
  lua_createtable(lua, static_cast<int>(ranks.size()), 0);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    lua_rawgeti(lua, 2, ranks[i].second);
    lua_rawseti(lua, 3, static_cast<lua_Integer>(i) + 1);
  }
  return 1;
}

/// In the order of `pairs`. Lua's own depends on a seed and on addresses.
int next(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  lua_settop(lua, 2);
  const auto after = lua_isnil(lua, 2) ? std::nullopt : std::optional(rank_of(lua, 2));
  std::optional<Rank> least;
  lua_pushnil(lua);
  for (lua_pushnil(lua); next_key(lua, 1);) {
    const Rank rank = rank_of(lua, -1);
    if ((after && rank <= *after) || (least && *least <= rank)) continue;
    least = rank;
    lua_copy(lua, -1, 3);
  }
  if (!least) return 1;
  lua_pushvalue(lua, 3);
  lua_rawget(lua, 1);
  return 2;
}

int is_stopped(lua_State* lua) {
  lua_pushboolean(lua, Sandbox::of(lua).is_stopped() ? 1 : 0);
  return 1;
}

}  // namespace

std::string display(lua_State* lua, int index) {
  push_display(lua, lua_absindex(lua, index));
  std::string text(view_of(lua, -1));
  lua_pop(lua, 1);
  return text;
}

void push_standard_library(lua_State* lua) {
  luaL_requiref(lua, LUA_GNAME, luaopen_base, 1);
  const int base = lua_gettop(lua);
  for (const char* name : {"collectgarbage", "dofile", "load", "loadfile", "print", "warn", "_G"}) {
    lua_pushnil(lua);
    lua_setfield(lua, base, name);
  }
  guard(lua, base, "setmetatable", native<guard_setmetatable>);
  guard(lua, base, "tostring", native<tostring>);
  guard(lua, base, "next", native<next>);

  luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 1);
  const int string = lua_gettop(lua);
  lua_pushnil(lua);
  lua_setfield(lua, string, "dump");
  guard(lua, string, "find", native<guard_search<Search::find>>);
  guard(lua, string, "match", native<guard_search<Search::match>>);
  guard(lua, string, "gmatch", native<guard_search<Search::gmatch>>);
  guard(lua, string, "gsub", native<guard_search<Search::gsub>>);
  guard(lua, string, "rep", native<guard_rep>);
  guard(lua, string, "format", native<guard_format>);

  luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, 1);
  guard(lua, lua_gettop(lua), "move", native<guard_move>);
  luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, 1);
  luaL_requiref(lua, LUA_UTF8LIBNAME, luaopen_utf8, 1);
  luaL_requiref(lua, LUA_COLIBNAME, luaopen_coroutine, 1);
  lua_settop(lua, base);

  Sandbox::load(lua, prelude, "sandbox", base);
  lua_pushcfunction(lua, is_stopped);
  lua_pushcfunction(lua, native<sorted_keys>);
  lua_call(lua, 2, 0);
}

}  // namespace wattlab::ptx::dsl
