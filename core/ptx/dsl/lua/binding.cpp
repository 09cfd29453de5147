#include "core/ptx/dsl/lua/binding.h"

#include <algorithm>
#include <array>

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
    : path(script_source.path),
      options(std::move(script_options)),
      sandbox(path, options.limits, this),
      builder({path, options.with_tests, [this] { return sandbox.origin(); },
               [this](std::string_view name, const Name& bound) {
                 return temporaries.find(sandbox.running(), name, bound);
               }}) {
  files.try_emplace(path, Source{std::move(script_source)}, 0);
}

Binding::~Binding() {
  // Deferred values may hold each other, in a ring or in a chain too long to free recursively.
  for (const Deferred& value : deferred) value.set(0);
}

std::string_view Binding::text_of(const Line& line) const {
  return files.at(line.location(path).file).text_of(line.number);
}

Location Binding::location_of(const Line& line) const {
  const ScriptFile& file = files.at(line.file ? *line.file : path);
  return file.source.at(file.position_of(line.number));
}

std::vector<int> Binding::lines_in_script(const Origin& origin) const {
  std::vector<int> numbers;
  for (const Line& line : origin) {
    if (line.is_in(path)) numbers.push_back(line.number);
  }
  if (numbers.empty() && !origin.empty())
    numbers.push_back(files.at(*origin.back().file).required_at);
  return numbers;
}

std::optional<int> Binding::lines_down_to_unknown() const {
  if (last_unknown.empty()) return std::nullopt;
  const Line read = line_of(last_unknown_origin);
  const Line running = line_of(sandbox.origin());
  if (read.location(path).file != running.location(path).file) return std::nullopt;
  return read.number - running.number;
}

std::optional<std::string> Binding::unknown_here() const {
  // A call has the line on which it starts, and its arguments may follow on the next few.
  const int lines_below = lines_down_to_unknown().value_or(-1);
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
  Diagnostic note{location_of(line_of(sandbox.origin())), severity, std::move(message)};
  // A warning in a loop must not use up the room for what the script prints.
  if (severity == Severity::warning && std::ranges::count(notes, note) > 0) return;
  notes.push_back(std::move(note));
}

void Binding::warn_if_compared(std::string_view name) {
  // Most names are in no comparison, and it is slow to find the running line.
  const auto compares = [&](const auto& file) { return file.second.compared.contains(name); };
  if (std::ranges::none_of(files, compares)) return;
  const Location here = line_of(sandbox.origin()).location(path);
  auto& compared = files.at(here.file).compared;
  const auto found = compared.find(name);
  if (found == compared.end() || found->second.erase(here.position.line) == 0) return;
  remark(Severity::warning,
         fmt::format("'{}' has a value only on the device, so in Lua it never equals a number; {}",
                     name, how_to_compare));
}

Status Binding::protect(const std::function<void(lua_State*)>& body) {
  Status status = sandbox.protect(body);
  if (status) return status;
  for (Diagnostic& diagnostic : status.error().diagnostics) {
    Position& position = diagnostic.location.position;
    const auto file = files.find(diagnostic.location.file);
    if (position.column != 0 || file == files.end()) continue;
    position = file->second.position_of(position.line);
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
