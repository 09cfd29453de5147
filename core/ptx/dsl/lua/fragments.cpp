// `fragment`, `entry` and `test`. A table is read only once the file has run, so its fields may
// be filled in after it is made.

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/dsl/lua/binding.h"
#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

using Kind = FragmentRecord::Kind;

constexpr std::size_t max_fragments = 100'000;
constexpr std::size_t max_reason_bytes = 2000;
constexpr auto fields = std::to_array<std::string_view>(
    {"name", "deps", "inject", "module_setup", "entry_setup", "entry_teardown", "finalize",
     "device_init", "tests", "params", "body", "call", "records"});

/// `deps = {misspelt}` is an empty list to Lua, so only the text can tell that one was meant.
void refuse_unknown_dependency(const Binding& binding) {
  if (binding.lines_down_to_unknown().value_or(-1) < 0) return;
  const Line line = line_of(binding.last_unknown_origin);
  std::string text(binding.text_of(line));
  std::erase(text, ' ');
  const std::size_t start = text.find("deps={");
  if (start == std::string::npos) return;
  const std::string_view list = std::string_view(text).substr(start + 6);
  if (std::ranges::count(split(list.substr(0, list.find('}')), ','), binding.last_unknown) > 0) {
    refuse_at(line, "'{}' in deps has no value; a fragment must be made before it is listed",
              binding.last_unknown);
  }
}

template <Kind Which>
int make_fragment(lua_State* lua) {
  if (!lua_istable(lua, 1)) refuse("this takes a table of fields, not {}", describe(lua, 1));
  refuse_unknown_dependency(Binding::of(lua));
  lua_settop(lua, 1);
  add_fragment(lua, 1, Which);
  return 1;
}

/// The x of a line that starts "local x = fragment".
std::string name_assigned_in(std::string_view line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos || !trim(line.substr(equals + 1)).starts_with("fragment")) {
    return {};
  }
  std::string_view name = trim(line.substr(0, equals));
  if (name.starts_with("local ")) name = trim(name.substr(6));
  return is_identifier(name) ? std::string(name) : "";
}

/// Reads the fields of the table on top.
class Reader {
 public:
  Reader(lua_State* lua, FragmentRecord& record)
      : lua_(lua), binding_(Binding::of(lua)), record_(record), table_(lua_gettop(lua)) {}

  void read() {
    Fragment& fragment = record_.fragment;
    if (push_field("name", LUA_TSTRING)) fragment.name = view_of(lua_, -1).substr(0, 1000);
    check_fields(lua_, table_, fields, dsl::describe(fragment), true);
    fragment.deps = fragments_in("deps");
    fragment.tests = fragments_in("tests");
    read_injections();
    fragment.entry_setup = hook("entry_setup");
    fragment.entry_teardown = hook("entry_teardown");
    fragment.finalize = hook("finalize");
    fragment.module_setup = hook("module_setup");
    if (record_.stream) inject_stream(lua_, record_);
    read_device_hooks();

    fragment.body = hook("body");
    const bool is_entry = record_.kind == Kind::entry || record_.kind == Kind::test;
    if (is_entry && !fragment.body) refuse("an entry needs a body");
    if (!is_entry && fragment.body) refuse("only an entry has a body; write entry{{…}}");
    if (record_.kind == Kind::test && !fragment.call) refuse("a test needs a call");
    if (is_entry) read_parameters();
  }

 private:
  /// Replaces all that is above the table.
  bool push_field(const char* name, int type) {
    lua_settop(lua_, table_);
    const int found = lua_getfield(lua_, table_, name);
    if (found != LUA_TNIL && found != type) {
      refuse("{} must be a {}, not {}", name, lua_typename(lua_, type), describe(lua_, -1));
    }
    return found == type;
  }

  Hook hook(const char* name) {
    if (!push_field(name, LUA_TFUNCTION)) return {};
    return [&sandbox = binding_.sandbox, function = keep(lua_, -1),
            line = record_.fragment.line](Builder&) {
      sandbox.set_fallback_line(line);
      push(sandbox.running(), function);
      lua_call(sandbox.running(), 0, 0);
      sandbox.set_fallback_line({});
    };
  }

  /// What a test's call returns: a boolean, and why it is false.
  struct Answer {
    std::optional<bool> passed;
    std::string why;
  };

  static Answer answer_on_top(lua_State* lua) {
    Answer answer;
    if (lua_isboolean(lua, -2)) answer.passed = lua_toboolean(lua, -2) != 0;
    if (!lua_isnil(lua, -1)) answer.why = display(lua, lua_gettop(lua)).substr(0, max_reason_bytes);
    return answer;
  }

  auto device_hook() {
    return [&binding = binding_, function = keep(lua_, -1),
            line = record_.fragment.line](Device& device) -> Result<Answer> {
      Answer answer;
      const Line previous = binding.sandbox.set_fallback_line(line);
      const Status status = binding.protect([&](lua_State* lua) {
        call_with_device(lua, function, device);
        answer = answer_on_top(lua);
      });
      binding.sandbox.set_fallback_line(previous);
      TRY(status);
      return answer;
    };
  }

  void read_device_hooks() {
    if (push_field("device_init", LUA_TFUNCTION)) {
      record_.fragment.device_init = [call = device_hook()](Device& device) -> Status {
        TRY(call(device));
        return {};
      };
    }
    if (record_.kind == Kind::test && push_field("call", LUA_TFUNCTION)) {
      const Location place = binding_.location_of(record_.fragment.line);
      record_.fragment.call = [call = device_hook(), place](Device& device) -> Result<bool> {
        const Answer answer = TRY(call(device));
        if (answer.passed != true && !answer.why.empty()) return fail(place, "{}", answer.why);
        if (answer.passed) return *answer.passed;
        return fail(place, "the test's call must return true or false");
      };
    }
  }

  std::vector<const Fragment*> fragments_in(const char* name) {
    return push_field(name, LUA_TTABLE) ? fragments_at(lua_, -1, name)
                                        : std::vector<const Fragment*>{};
  }

  void read_injections() {
    if (!push_field("inject", LUA_TTABLE)) return;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) {
      if (lua_type(lua_, -2) != LUA_TSTRING || lua_rawlen(lua_, -2) > max_word_bytes) {
        refuse("inject takes names, as in {{twice = function…}}");
      }
      record_.fragment.inject[std::string(view_of(lua_, -2))] = keep(lua_, -1);
    }
    for (const auto& [name, value] : record_.fragment.inject) {
      if (binding_.builtin_names.contains(name)) {
        refuse("{} injects '{}', which the DSL already has", dsl::describe(record_.fragment), name);
      }
    }
  }

  void read_parameters() {
    if (!push_field("params", LUA_TTABLE)) return;
    const int list = lua_gettop(lua_);
    for (lua_Integer i = 1; lua_rawgeti(lua_, list, i) != LUA_TNIL; ++i) {
      const int row = lua_gettop(lua_);
      if (!lua_istable(lua_, row))
        refuse(R"(each of params is {{type, name}}, as in {{"u64", "p_out"}})");
      for (int column = 1; column <= 3; ++column) lua_rawgeti(lua_, row, column);
      EntryParameter parameter{type_named(string_argument(lua_, row + 1, "a parameter's type")),
                               string_argument(lua_, row + 2, "a parameter's name")};
      if (parameter.name.size() > max_word_bytes) refuse("a parameter's name is too long");
      if (!lua_isnil(lua_, row + 3)) {
        if (lua_tointeger(lua_, row + 3) < 1) refuse("a parameter's count must be 1 or more");
        parameter.count = lua_tointeger(lua_, row + 3);
      }
      record_.fragment.params.push_back(std::move(parameter));
      lua_settop(lua_, list);
    }
  }

  lua_State* lua_;
  Binding& binding_;
  FragmentRecord& record_;
  int table_;
};

}  // namespace

std::vector<const Fragment*> fragments_at(lua_State* lua, int index, std::string_view what) {
  index = lua_absindex(lua, index);
  auto& records = Binding::of(lua).fragments;
  if (const auto number = number_of_mark(lua, index, Mark::fragment)) {
    return {&records[*number].fragment};
  }
  std::vector<const Fragment*> list;
  const auto count = static_cast<lua_Integer>(lua_rawlen(lua, index));
  for (lua_Integer i = 1; i <= count; ++i) {
    lua_rawgeti(lua, index, i);
    const auto number = number_of_mark(lua, -1, Mark::fragment);
    if (!number) refuse("item {} of {} is {}, not a fragment", i, what, describe(lua, -1));
    list.push_back(&records[*number].fragment);
    lua_pop(lua, 1);
  }
  return list;
}

FragmentRecord& add_fragment(lua_State* lua, int index, Kind kind) {
  Binding& binding = Binding::of(lua);
  if (number_of_mark(lua, index, Mark::fragment)) refuse("this table is a fragment already");
  if (binding.fragments.size() >= max_fragments) refuse("more than {} fragments", max_fragments);
  const Line line = line_of(binding.sandbox.origin());
  const Ref table = keep(lua, index);
  FragmentRecord& record =
      binding.fragments.emplace_back(FragmentRecord{kind, table, {.line = line}});
  record.fragment.name = name_assigned_in(binding.text_of(line));
  lua_pushinteger(lua, std::ssize(binding.fragments) - 1);
  set_mark(lua, index, Mark::fragment);
  return record;
}

void read_fragments(lua_State* lua) {
  Binding& binding = Binding::of(lua);
  const int top = lua_gettop(lua);
  // Reading may run a metamethod that makes further fragments.
  for (std::size_t next = 0; next < binding.fragments.size();) {
    FragmentRecord& record = binding.fragments[next++];
    binding.sandbox.set_fallback_line(record.fragment.line);
    binding.sandbox.check_time(lua);
    push(lua, record.table);
    Reader(lua, record).read();
    lua_settop(lua, top);
  }
  binding.sandbox.set_fallback_line({});
}

void open_fragments(lua_State* lua) {
  add_functions(lua, {{"fragment", native<make_fragment<Kind::fragment>>},
                      {"entry", native<make_fragment<Kind::entry>>},
                      {"test", native<make_fragment<Kind::test>>}});
}

}  // namespace wattlab::ptx::dsl
