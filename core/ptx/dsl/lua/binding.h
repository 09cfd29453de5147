#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "core/ptx/dsl/builder.h"
#include "core/ptx/dsl/device.h"
#include "core/ptx/dsl/lua/sandbox.h"
#include "core/ptx/dsl/lua/script.h"
#include "core/ptx/dsl/lua/script_file.h"
#include "core/ptx/dsl/lua/temporaries.h"

// What the files of the binding share.

namespace wattlab::ptx::dsl {

inline constexpr std::string_view how_to_compare =
    "compare with op.setp, and guard instructions with {ifp = p}";

/// A key of the registry.
enum class Ref : int {};

Ref keep(lua_State* lua, int index);
inline void push(lua_State* lua, Ref ref) {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, static_cast<int>(ref));
}

/// What a table stands for. Its mark is a slot that no script can reach. Being plain tables, the
/// DSL's values count against the script's memory.
enum class Mark { variable, deferred, address, vector, opcode, fragment, buffer, device };

/// Marks the table at `index` with the value on top, which it pops.
void set_mark(lua_State* lua, int index, Mark mark);
/// Pushes the mark and returns true, or pushes nothing.
bool push_mark(lua_State* lua, int index, Mark mark);
std::optional<lua_Integer> number_of_mark(lua_State* lua, int index, Mark mark);

/// A table that `fragment`, `entry`, `test` or `stream` was given.
struct FragmentRecord {
  enum class Kind { fragment, entry, test, stream };

  Kind kind = Kind::fragment;
  Ref table{};
  Fragment fragment;
  std::unique_ptr<Stream> stream;
  bool in_module = false;
};

struct Binding {
  Binding(Source script_source, ScriptOptions script_options);
  ~Binding();
  static Binding& of(lua_State* lua) { return *static_cast<Binding*>(Sandbox::of(lua).owner()); }

  /// Its start; empty if there is no such line.
  std::string_view text_of(const Line& line) const;
  Location location_of(const Line& line) const;
  /// Those of the script's own file, or else the one that required the other.
  std::vector<int> lines_in_script(const Origin& origin) const;
  /// From the running line to where `last_unknown` was read, if that is in the same file.
  std::optional<int> lines_down_to_unknown() const;
  /// As Sandbox::protect, with columns, and with a hint where a name was unknown.
  Status protect(const std::function<void(lua_State*)>& body);
  /// The global with no value that the running statement has read, if any. It explains a nil.
  std::optional<std::string> unknown_here() const;
  /// What may have been meant by a global that has no value.
  std::string hint_for(std::string_view unknown) const;
  /// Leaves a note or a warning at the running line, unless there are too many.
  void remark(Severity severity, std::string message);
  /// Warns if the running line has `==` or `~=` between this declared name and a number, which Lua
  /// answers without asking.
  void warn_if_compared(std::string_view name);

  std::string path;
  /// The script and what it has required, by path.
  std::map<std::string, ScriptFile> files;
  std::size_t required_bytes = 0;
  ScriptOptions options;
  Sandbox sandbox;
  Builder builder;

  /// The standard library and the DSL.
  Ref builtins{};
  std::set<std::string, std::less<>> builtin_names;
  /// What the script assigns without `local`.
  Ref globals{};
  /// The global that was last read and had no value, and the place of that.
  std::string last_unknown;
  Origin last_unknown_origin;

  std::vector<std::pair<Name, Ref>> variables;
  std::unordered_map<const Variable*, std::size_t> variable_numbers;
  std::vector<Deferred> deferred;
  std::deque<FragmentRecord> fragments;
  Diagnostics notes;
  Temporaries temporaries;

  /// Set within device_init and a test's call.
  Device* device = nullptr;
  std::size_t device_bytes = 0;
};

/// Adds functions, which see the `upvalues` values on top, to the table under those.
void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions, int upvalues = 0);
/// "a table", "nil", "the register 'x'".
std::string describe(lua_State* lua, int index);
/// Refuses any other type, naming `what`.
std::string string_argument(lua_State* lua, int index, std::string_view what);
std::optional<Number> number_at(lua_State* lua, int index);
Type type_named(std::string_view name);
/// Refuses a key of the table that is not among `known`; or, if `only_misspelt`, one that is close.
void check_fields(lua_State* lua, int table, std::span<const std::string_view> known,
                  std::string_view owner, bool only_misspelt = false);

template <typename T>
T or_raise(lua_State* lua, Result<T> result) {
  if (!result) Sandbox::of(lua).raise(lua, std::move(result.error()));
  return detail::unwrap(result);
}

// operands.cpp
void open_operands(lua_State* lua);
void push(lua_State* lua, Number number);
void push(lua_State* lua, const Name& variable);
void push(lua_State* lua, const Deferred& deferred);
Name variable_at(lua_State* lua, int index);
Operand operand_at(lua_State* lua, int index, std::string_view what);

// statements.cpp
void open_statements(lua_State* lua);

// fragments.cpp
void open_fragments(lua_State* lua);
/// Makes a fragment of the table at `index`.
FragmentRecord& add_fragment(lua_State* lua, int index, FragmentRecord::Kind kind);
void read_fragments(lua_State* lua);
/// Of a fragment, or of a list of them.
std::vector<const Fragment*> fragments_at(lua_State* lua, int index, std::string_view what);

// streams.cpp
void open_streams(lua_State* lua);
void inject_stream(lua_State* lua, FragmentRecord& record);
std::vector<std::byte> pack_records(lua_State* lua, const FragmentRecord& record);

// devices.cpp
/// Calls a script's function with a device. Two results are left on top.
void call_with_device(lua_State* lua, Ref function, Device& device);

// environment.cpp
/// Sets up the sandbox, and pushes the script's globals.
void open_environment(lua_State* lua);
/// Pushes the globals of a file. No name of the script's can hide the DSL from a library.
void push_environment(lua_State* lua, bool for_library);

// require.cpp
void open_require(lua_State* lua);

}  // namespace wattlab::ptx::dsl
