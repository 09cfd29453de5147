#include "core/ptx/dsl/lua/binding.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/text.h"

namespace wattlab::ptx::dsl {
namespace {

/// Only their addresses matter.
constexpr std::array<char, static_cast<std::size_t>(Mark::device) + 1> mark_keys{};

const void* key_of(Mark mark) { return &mark_keys[static_cast<std::size_t>(mark)]; }

constexpr auto withheld = std::to_array<std::string_view>(
    {"io", "os", "package", "debug", "load", "loadfile", "dofile", "collectgarbage"});

constexpr std::size_t max_notes = 200;

struct Habit {
  std::string_view in_cuda;
  std::string_view in_ptx;
  std::string_view advice;
};

/// Names that people bring from CUDA C++ and PTX.
constexpr auto habits = std::to_array<Habit>({
    {"threadIdx", "tid", "a special register is a string, as in op.mov.u32(r, \"%tid.x\")"},
    {"blockIdx", "ctaid", "a special register is a string, as in op.mov.u32(r, \"%ctaid.x\")"},
    {"blockDim", "ntid", "a special register is a string, as in op.mov.u32(r, \"%ntid.x\")"},
    {"gridDim", "nctaid", "a special register is a string, as in op.mov.u32(r, \"%nctaid.x\")"},
    {"__syncthreads", "syncthreads", "the block's barrier is op.bar.sync(0)"},
    {"atomicAdd", "atom", "an atomic add is op.atom.add or op.red.add, with a type"},
});

bool is_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

/// The words, strings and marks of a line, up to its comment.
std::vector<std::string_view> tokens_of(std::string_view line) {
  std::vector<std::string_view> tokens;
  for (line = trim(line); !line.empty() && !line.starts_with("--"); line = trim(line)) {
    std::size_t size = 1;
    if (is_word(line[0])) {
      size = std::ranges::find_if_not(line, is_word) - line.begin();
    } else if (line[0] == '"' || line[0] == '\'') {
      while (size < line.size() && line[size] != line[0]) size += line[size] == '\\' ? 2 : 1;
      ++size;
    } else if (line.starts_with("==") || line.starts_with("~=")) {
      size = 2;
    }
    tokens.push_back(line.substr(0, size));
    line.remove_prefix(tokens.back().size());
  }
  return tokens;
}

/// The x of each `x == 0` and `0 ~= x`.
std::vector<std::string_view> compared_with_numbers(std::string_view line) {
  if (line.find("==") == line.npos && line.find("~=") == line.npos) return {};
  const std::vector<std::string_view> tokens = tokens_of(line);
  std::vector<std::string_view> names;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != "==" && tokens[i] != "~=") continue;
    if (std::isdigit(static_cast<unsigned char>(tokens[i + 1][0])) != 0) {
      names.push_back(tokens[i - 1]);
    } else if (std::isdigit(static_cast<unsigned char>(tokens[i - 1][0])) != 0) {
      names.push_back(tokens[i + 1]);
    }
  }
  return names;
}

/// The x of "attempt to call a nil value (global 'x')".
std::string_view nil_global_in(std::string_view message) {
  constexpr std::string_view before = "a nil value (global '";
  const std::size_t at = message.find(before);
  if (at == std::string_view::npos) return {};
  message.remove_prefix(at + before.size());
  return message.substr(0, message.find('\''));
}

}  // namespace

Binding::Binding(Source script_source, ScriptOptions script_options)
    : source(std::move(script_source)),
      options(std::move(script_options)),
      sandbox(source.path, options.limits, this),
      builder({source.path, options.with_tests, [this] { return sandbox.origin(); }}) {
  if (source.text.size() <= max_script_bytes) lines = split(source.text, '\n');
  for (int line = 1; line <= std::ssize(lines); ++line) {
    for (const auto name : compared_with_numbers(text_of(line))) compared[name].insert(line);
  }
}

Binding::~Binding() {
  // Deferred values may hold each other, in a ring or in a chain too long to free recursively.
  for (const Deferred& value : deferred) value.set(0);
}

std::string_view Binding::text_of(int line) const {
  return line >= 1 && line <= std::ssize(lines) ? lines[line - 1].substr(0, 1000) : "";
}

Position Binding::position_of(int line) const {
  if (line < 1) return {};
  const std::size_t column = text_of(line).find_first_not_of(" \t");
  return {line, column == std::string_view::npos ? 1 : static_cast<int>(column) + 1};
}

std::optional<std::string> Binding::unknown_here() const {
  if (last_unknown.empty()) return std::nullopt;
  // A call has the line on which it starts, and its arguments may follow on the next few.
  const int lines_below = line_of(last_unknown_origin) - line_of(sandbox.origin());
  return lines_below >= 0 && lines_below <= 3 ? std::optional(last_unknown) : std::nullopt;
}

std::string Binding::hint_for(std::string_view unknown) const {
  if (std::ranges::find(withheld, unknown) != withheld.end()) {
    return "; scripts have no access to files, processes or bytecode";
  }
  for (const FragmentRecord& record : fragments) {
    if (record.fragment.inject.contains(std::string(unknown))) {
      return fmt::format("; add {}, which injects it, to deps", dsl::describe(record.fragment));
    }
  }
  for (const Habit& habit : habits) {
    if (unknown == habit.in_cuda || unknown == habit.in_ptx) {
      return fmt::format("; {}", habit.advice);
    }
  }
  std::vector<std::string_view> known = builder.visible_names();
  const std::vector<Name> declared = builder.declared_names();
  for (const Name& variable : declared) known.emplace_back(variable->name);
  known.insert(known.end(), builtin_names.begin(), builtin_names.end());
  return did_you_mean(unknown, known);
}

void Binding::remark(Severity severity, std::string message) {
  if (notes.size() >= max_notes) return;
  Diagnostic note{source.at(position_of(line_of(sandbox.origin()))), severity, std::move(message)};
  // A warning in a loop must not use up the room for what the script prints.
  if (severity == Severity::warning && std::ranges::count(notes, note) > 0) return;
  notes.push_back(std::move(note));
}

void Binding::warn_if_compared(std::string_view name) {
  const auto found = compared.find(name);
  if (found == compared.end() || found->second.erase(line_of(sandbox.origin())) == 0) return;
  remark(Severity::warning,
         fmt::format("'{}' has a value only on the device, so in Lua it never equals a number; {}",
                     name, how_to_compare));
}

Status Binding::protect(const std::function<void(lua_State*)>& body) {
  Status status = sandbox.protect(body);
  if (status) return status;
  for (Diagnostic& diagnostic : status.error().diagnostics) {
    Position& position = diagnostic.location.position;
    if (position.column != 0) continue;
    position = position_of(position.line);
    if (const std::string_view unknown = nil_global_in(diagnostic.message); !unknown.empty()) {
      diagnostic.message += hint_for(unknown);
    }
  }
  return status;
}

Ref keep(lua_State* lua, int index) {
  lua_pushvalue(lua, index);
  return static_cast<Ref>(luaL_ref(lua, LUA_REGISTRYINDEX));
}

void set_mark(lua_State* lua, int index, Mark mark) { lua_rawsetp(lua, index, key_of(mark)); }

bool push_mark(lua_State* lua, int index, Mark mark) {
  if (!lua_istable(lua, index)) return false;
  if (lua_rawgetp(lua, index, key_of(mark)) != LUA_TNIL) return true;
  lua_pop(lua, 1);
  return false;
}

std::optional<lua_Integer> number_of_mark(lua_State* lua, int index, Mark mark) {
  if (!push_mark(lua, index, mark)) return std::nullopt;
  const lua_Integer number = lua_tointeger(lua, -1);
  lua_pop(lua, 1);
  return number;
}

void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions, int upvalues) {
  std::vector<luaL_Reg> list(functions);
  list.push_back({nullptr, nullptr});
  luaL_setfuncs(lua, list.data(), upvalues);
}

std::string describe(lua_State* lua, int index) {
  if (lua_isnoneornil(lua, index)) return "nil";
  if (const Name variable = variable_at(lua, index)) return fmt::format("'{}'", variable->name);
  return fmt::format("a {}", luaL_typename(lua, index));
}

std::string string_argument(lua_State* lua, int index, std::string_view what) {
  if (lua_type(lua, index) != LUA_TSTRING) {
    refuse("{} must be a string, not {}", what, describe(lua, index));
  }
  return std::string(view_of(lua, index));
}

std::optional<Number> number_at(lua_State* lua, int index) {
  if (lua_isinteger(lua, index) != 0) return std::int64_t{lua_tointeger(lua, index)};
  if (lua_type(lua, index) == LUA_TNUMBER) return lua_tonumber(lua, index);
  return std::nullopt;
}

Type type_named(std::string_view name) {
  if (name.starts_with('.')) name.remove_prefix(1);
  if (const auto type = parse_type(name)) return *type;
  if (name.starts_with('i') && parse_type(fmt::format("s{}", name.substr(1)))) {
    refuse("'{}' is not a PTX type; did you mean s{}?", name, name.substr(1));
  }
  refuse("'{:.40}' is not a PTX type, as u32, s64, f32, b16 and pred are", name);
}

void check_fields(lua_State* lua, int table, std::span<const std::string_view> known,
                  std::string_view owner, bool only_misspelt) {
  table = lua_absindex(lua, table);
  std::set<std::string_view> keys;
  for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1)) {
    if (lua_type(lua, -2) == LUA_TSTRING) keys.insert(view_of(lua, -2));
  }
  for (const std::string_view key : keys) {
    if (std::ranges::find(known, key) != known.end()) continue;
    const std::string hint = did_you_mean(key, known);
    if (!only_misspelt || !hint.empty()) refuse("{} has no field '{:.80}'{}", owner, key, hint);
  }
}

}  // namespace wattlab::ptx::dsl
