#include <random>
#include <thread>
#include "core/ptx/dsl/lua/api.h"

#include "core/ptx/dsl/lua/pattern_cost.h"
#include "core/ptx/dsl/lua/script.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::ptx::dsl;

namespace {

/// Gives what the text prints.
Result<std::string> run(const std::string& text, const Limits& limits = {}) {
  Script script({"k.lua", "return entry{name = 'k', body = function()\n" + text + "\nend}"},
                {.limits = limits});
  TRY(script.generate());
  std::string printed;
  for (const Diagnostic& note : script.take_notes()) printed += note.message + ";";
  return printed;
}

void add_row(const char* name, const char* lua, const char* expected) {
  QTest::newRow(name) << lua << expected;
}

}  // namespace

class SandboxTest : public QObject {
  Q_OBJECT

 private slots:
  void stops_data() {
    QTest::addColumn<QString>("lua");
    QTest::addColumn<QString>("expected");
    const char* time = "time limit";
    const char* memory = "memory limit";
    // clang-format off
    add_row("files", "io.open('k.lua')", "no access to files");
    add_row("processes", "os.getenv('HOME')", "no access to files");
    add_row("load", "load('return 1')", "no access to files");
    add_row("dump", "string.dump(print)", "field 'dump'");
    add_row("debug", "debug.sethook()", "no access to files");
    add_row("loop", "while true do end", time);
    add_row("tail calls", "local function f() return f() end f()", time);
    add_row("recursion", "local function f() return 1 + f() end f()", "limit");
    add_row("pcall", "while true do pcall(function() while true do end end) end", time);
    add_row("caught at the end", "pcall(function() while true do end end)", time);
    add_row("handler", "local function f() while true do end end xpcall(f, f)", time);
    add_row("coroutine", "while true do coroutine.resume(coroutine.create(function() while true do end end)) end", time);
    add_row("close", "local function f() while true do end end coroutine.wrap(function() local c <close> = setmetatable({}, {__close = f}) f() end)()", time);
    add_row("finalizer", "setmetatable({}, {__gc = function() while true do end end})", "__gc");
    add_row("finalizer on the DSL's values", "getmetatable(op).__gc = function() while true do end end", "index a string");
    add_row("find", "local s = ('a'):rep(60) s:find(('a*'):rep(30) .. 'b')", time);
    add_row("match", "local s = ('a'):rep(9999) s:match('(.-)(.-)(.-)%3b')", time);
    add_row("gmatch", "for _ in ('a'):rep(80):gmatch(('a?'):rep(80) .. 'b') do end", time);
    add_row("gsub", "local s = ('('):rep(2e6) s:gsub('%b()', '')", time);
    add_row("replacement", "local s = ('a'):rep(1e6) s:gsub('', ('%0'):rep(1e6))", time);
    add_row("replacement that is quick to count", "local s = ('a'):rep(1e4) s:gsub('', ('%0'):rep(1e6))", "long replacements");
    add_row("plain find", "local s = ('a'):rep(2e6) s:find(s:sub(1e6) .. 'b', 1, true)", time);
    add_row("long comparisons", "local s = ('\\0'):rep(1e6) while s <= s do end", time);
    add_row("move", "table.move({}, 1, 1 << 60, 2)", "can be moved");
    add_row("insert", "table.insert(setmetatable({}, {__len = function() return 1 << 60 end}), 1, 0)", "can be moved");
    add_row("concat", "table.concat(setmetatable({}, {__index = table.concat}), '', 1, 1 << 60)", time);
    add_row("one string", "local s = ('a'):rep(1 << 30)", memory);
    add_row("doubling", "local s = 'a' while true do s = s .. s end", memory);
    add_row("memory under pcall", "while true do pcall(string.rep, 'a', 1 << 30) end", time);
    add_row("output", "local s = ('a'):rep(1e6) while true do comment(s) end", "limit");
    add_row("address", "print(('%p'):format({}))", "%p");
    add_row("yield", "coroutine.yield()", "yield");
    // clang-format on
  }

  void stops() {
    QFETCH(QString, lua);
    QFETCH(QString, expected);
    const bool is_timed = expected == "time limit";
    const auto outcome =
        run(lua.toStdString(), {.time = Seconds(is_timed ? 0.05 : 20), .memory = 16 << 20});
    VERIFY_FAILS(outcome, expected.toStdString());
    VERIFY_FAILS(outcome, "k.lua:2:1: error");
  }

  void computes_data() {
    QTest::addColumn<QString>("lua");
    QTest::addColumn<QString>("expected");
    // clang-format off
    add_row("pairs", "for k in pairs{z = 1, a = 1, [true] = 1, 5, [0.5] = 1} do print(k) end", "0.5;1;a;z;true;");
    add_row("objects as keys", "local a, b = {}, function() end for _, v in pairs{[b] = 2, [a] = 1} do print(v) end", "1;2;");
    add_row("next", "for k, v in next, {b = 2, a = 1} do print(k, v) end print(next{})", "a 1;b 2;nil;");
    add_row("stable sort", "local t = {'bb', 'c', 'aa', 'a'} table.sort(t, function(a, b) return #a < #b end) print(table.unpack(t))", "c a bb aa;");
    add_row("insert and remove", "local t = {1, 2} table.insert(t, 1, 0) table.insert(t, 3) print(table.remove(t, 2), table.remove(t), table.remove{}, table.unpack(t))", "1 3 nil 0 2;");
    add_row("patterns", "print(('a=1, b=2'):gsub('(%w)=(%d)', '%2%1')) print(('x(y)'):find('%b()'))", "1a, 2b 2;2 4;");
    add_row("nothing, many times", "print(#(''):rep(1 << 62))", "0;");
    add_row("generator", "for i in coroutine.wrap(function() coroutine.yield(1) coroutine.yield(2) end) do print(i) end", "1;2;");
    add_row("globals", "count = (count or 0) + 1 print(count, io)", "1 nil;");
    add_row("handler", "print(xpcall(error, function(e) return e .. '!' end, 'x'))", "false x!;");
    // clang-format on
  }

  void computes() {
    QFETCH(QString, lua);
    QFETCH(QString, expected);
    const auto printed = run(lua.toStdString());
    VERIFY_OK(printed);
    QCOMPARE(*printed, expected.toStdString());
  }

  void repeats_itself() {
    const std::string text =
        "print({}, ('%s'):format(print), math.random(1e9)) math.randomseed() "
        "print(math.random(), coroutine.create(print))";
    const std::string first = run(text).value();
    QVERIFY2(first.find("0x") == std::string::npos, first.c_str());
    QCOMPARE(run(text).value(), first);
  }

  void can_be_cancelled() {
    std::stop_source stop;
    std::thread other([&] { stop.request_stop(); });
    const auto outcome = run("while true do end", {.time = Seconds(500), .stop = stop.get_token()});
    other.join();
    QCOMPARE(outcome.error().kind, FailureKind::cancelled);
  }

  /// A rehearsal that took another path than Lua's would leave some of Lua's work unwatched.
  void a_rehearsal_finds_the_matches_that_lua_finds() {
    const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
    lua_State* lua = state.get();
    luaL_requiref(lua, "string", luaopen_string, 1);
    const std::vector<std::string> pieces{
        "a", "b", ".",  "%a",   "%D", "[ab]", "[^a-b]", "[]%d]", "*", "+", "-", "?",
        "(", ")", "()", "(a*)", "%1", "%bab", "%f[a]",  "^",     "$", "%", "["};
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
    int compared = 0;
    for (int round = 0; round < 20'000; ++round) {
      std::string subject;
      std::string pattern;
      for (std::size_t size = random() % 10; subject.size() < size;)
        subject += "aab1]"[random() % 5];
      for (int count = random() % 5; count >= 0; --count)
        pattern += pieces[random() % pieces.size()];
      lua_settop(lua, 1);
      lua_getfield(lua, 1, "gsub");
      for (const char* argument : {subject.c_str(), pattern.c_str(), ""})
        lua_pushstring(lua, argument);
      if (lua_pcall(lua, 3, 2, 0) != LUA_OK) continue;
      const std::size_t matches =
          rehearse({.subject = subject, .pattern = pattern, .max_matches = 99}, [] {});
      QVERIFY2(std::cmp_equal(matches, lua_tointeger(lua, -1)),
               fmt::format("{} {}", subject, pattern).c_str());
      ++compared;
    }
    QVERIFY(compared > 10'000);
  }
};

QTEST_GUILESS_MAIN(SandboxTest)
#include "sandbox_test.moc"
