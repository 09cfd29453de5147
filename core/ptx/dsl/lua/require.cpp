// `require`: a fragment of the library, or a file of the user's.

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/lua/library.h"
#include "core/ptx/dsl/lua/required_files.h"

namespace wattlab::ptx::dsl {
namespace {

/// Tables of the registry. What a file returned is under its real path, which is absolute, and a
/// library's under its name.
constexpr const char* loaded = "loaded files";
constexpr const char* loading = "files being loaded";

bool push_entry(lua_State* lua, const char* table, const std::string& key) {
  luaL_getsubtable(lua, LUA_REGISTRYINDEX, table);
  return lua_getfield(lua, -1, key.c_str()) != LUA_TNIL;
}

/// Leaves the value on top.
void set_entry(lua_State* lua, const char* table, const std::string& key) {
  luaL_getsubtable(lua, LUA_REGISTRYINDEX, table);
  lua_pushvalue(lua, -2);
  lua_setfield(lua, -2, key.c_str());
  lua_pop(lua, 1);
}

void warn_if_passed_over(Binding& binding, const LibraryFile& file, const fs::path& requirer) {
  const Result<fs::path> own = find_required_file(file.name, requirer, binding.path);
  if (std::error_code ignored; !own || fs::equivalent(*own, requirer, ignored)) return;
  const Result<std::string> text = read_file(*own, max_script_bytes);
  if (!text || *text == file.text) return;
  binding.remark(Severity::warning,
                 fmt::format("this is the library's {0}; for {1}, write require(\"./{0}\")",
                             file.name, own->string()));
}

void push_library(lua_State* lua, const LibraryFile& file) {
  const std::string name(file.name);
  if (push_entry(lua, loaded, name)) return;
  push_environment(lua, true);
  Sandbox::load(lua, file.text, std::string(Sandbox::library_chunk) + name, -1);
  lua_call(lua, 0, 1);
  set_entry(lua, loaded, name);
}

[[noreturn]] void refuse_missing(std::string_view name, const fs::path& path) {
  std::vector<std::string_view> names;
  for (const LibraryFile& known : library()) names.push_back(known.name);
  refuse("there is no file {:.300} and no library '{:.80}'; {}the library has {}", path.string(),
         name, name.ends_with(".lua") ? "leave out the .lua; " : "", fmt::join(names, ", "));
}

const ScriptFile& read(lua_State* lua, const fs::path& path) {
  Binding& binding = Binding::of(lua);
  Source source =
      or_raise(lua, decode_source(path, or_raise(lua, read_file(path, max_script_bytes))));
  binding.required_bytes += source.text.size();
  if (binding.files.size() > max_required_files || binding.required_bytes > max_required_bytes) {
    refuse("a script may require {} files, of {} in all", max_required_files,
           format_bytes(max_required_bytes));
  }
  const std::vector<int> callers = binding.lines_in_script(binding.sandbox.origin());
  const ScriptFile& file =
      binding.files.try_emplace(path, std::move(source), callers.empty() ? 0 : callers.front())
          .first->second;
  or_raise(lua, file.check());
  return file;
}

void push_file(lua_State* lua, std::string_view name, const fs::path& path) {
  Binding& binding = Binding::of(lua);
  std::error_code error;
  const std::string key = fs::canonical(path, error);
  if (error) refuse_missing(name, path);
  if (push_entry(lua, loaded, key)) return;
  if (push_entry(lua, loading, key) || fs::equivalent(path, binding.path, error)) {
    refuse("files require each other in a cycle: {} has not returned, or has failed",
           path.string());
  }
  const ScriptFile& file = read(lua, path);
  lua_pushboolean(lua, 1);
  set_entry(lua, loading, key);
  push_environment(lua, false);
  Sandbox::load(lua, file.code(), binding.sandbox.add_file(path), -1);
  lua_call(lua, 0, 1);
  // As in Lua, a file that returns nothing gives true.
  if (lua_isnil(lua, -1)) lua_pushboolean(lua, 1);
  set_entry(lua, loaded, key);
}

int require(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  const std::string name = string_argument(lua, 1, "the name to require");
  const fs::path requirer = line_of(binding.sandbox.origin()).location(binding.path).file;
  if (const auto file = std::ranges::find(library(), name, &LibraryFile::name);
      file != library().end()) {
    warn_if_passed_over(binding, *file, requirer);
    push_library(lua, *file);
  } else {
    push_file(lua, name, or_raise(lua, find_required_file(name, requirer, binding.path)));
  }
  return 1;
}

}  // namespace

void open_require(lua_State* lua) { add_functions(lua, {{"require", native<require>}}); }

}  // namespace wattlab::ptx::dsl
