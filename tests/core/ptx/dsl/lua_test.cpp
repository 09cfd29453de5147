#include "core/base/text.h"
#include "core/language/lua/preview.h"
#include "core/ptx/dsl/lua/assist.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// The body starts on line 1, with these declared. A row that is a whole file says `return`.
std::string as_program(const QString& text) {
  if (text.contains("return entry") || text.startsWith("--")) return text.toStdString();
  return "return entry{name='k', params={{'u64','p_x'}}, deps={stream('ctl')}, body=function() "
         "reg.u32('a b') reg.f32('x y') reg.f64('d') reg.u64('at') reg.pred('p q') " +
         text.toStdString() + "\nend}";
}

lab::Preview preview(const QString& text) {
  return lab::preview_lua({"k.lua", as_program(text)}, {{"n", std::int64_t{3}}, {"gain", 0.5}});
}

std::string single_spaced(const std::string& text) {
  return QString::fromStdString(text).simplified().toStdString();
}

std::string choices_after(const std::string& text) {
  const std::vector<ptx::dsl::ScriptName> names{{"total", "Register"}};
  std::string all;
  for (const auto& choice : ptx::dsl::complete_lua(text, text.size(), names).choices) {
    all += "<" + choice.text + ">";
  }
  return all;
}

}  // namespace

class LuaTest : public QObject {
  Q_OBJECT

 private slots:
  void emits_data() {
    QTest::addColumn<QString>("lua");
    QTest::addColumn<QString>("ptx");
    const auto row = [](const char* name, const char* lua, const char* ptx) {
      QTest::newRow(name) << lua << ptx;
    };
    // clang-format off
    row("operands", "op.mad.lo.u32(a, a, params.n, b)", "mad.lo.u32 %a, %a, 3, %b;");
    row("temps in a pair", "local up, ok = temp.f32('up'), temp.pred('ok') op.shfl.sync.up.b32('up|ok', x, 1, 0, -1)", "b32 %up|%ok, %x");
    row("a negated temp", "temp.pred('ok') op.setp.eq.u32(p, a, b) op.mov.pred('ok', p) op.vote.sync.all.pred(q, '!ok', -1)", "%q, !%ok, -1");
    row("a temp as a guard and an address", "temp.pred('ok') temp.u64('to') op.st.u32('[to+4]', a, {ifp = 'ok'})", "@%ok st.u32 [%to+4], %a;");
    row("a temp hides in its own function", "local p = temp.pred('p') block(function() op.setp.eq.u32('p|q', a, b) end)", "setp.eq.u32 %p_1|%q,");
    row("a temp hides nothing from a callback", "local function each(body)\ntemp.pred('p') body()\nend\neach(function()\nop.setp.eq.u32('p|q', a, b) end)", "setp.eq.u32 %p|%q,");
    row("a later name hides a temp", "temp.pred('r') block(function() reg.pred('r') op.setp.eq.u32('r|q', a, b) end)", "setp.eq.u32 %r_1|%q,");
    row("a temp that has gone", "block(function() temp.pred('p') end) op.setp.eq.u32('p|q', a, b)", "setp.eq.u32 %p|%q,");
    row("reserved word", "op.and_.b32(a, a, -1)", "and.b32 %a, %a, -1;");
    row("double colon", "op.ld.global.L1__evict_last.u32(a, addr(at, -4))", "ld.global.L1::evict_last.u32 %a, [%at+-4];");
    row("guard", "op.ret{ifnotp = p}", "@!%p ret;");
    row("absent guard", "local guard; op.mov.u32(a, 1, guard)", "mov.u32 %a, 1;");
    row("f32 bits", "op.mov.f32(x, 0.1)", "0f3DCCCCCD");
    row("f64 bits", "op.mov.f64(d, 0.1)", "0d3FB999999999999A");
    row("negative zero", "op.mov.f32(x, -0.0)", "0f80000000");
    row("infinity", "op.mov.f32(x, math.huge)", "0f7F800000");
    row("integer as float", "op.mul.f32(x, x, 2)", "0f40000000");
    row("source type", "op.cvt.rn.f32.u32(x, 2)", "%x, 2;");
    row("whole float as a lane", "op.shfl.sync.bfly.b32(a, a, 32 / 2, 31, -1)", "%a, %a, 16, 31, -1;");
    row("whole float", "op.shl.b32(a, a, 8 / 2)", "%a, %a, 4;");
    row("vector", "op.st.v2.f32(addr(at), vec(x, 1))", "[%at], {%x, 0f3F800000};");
    row("names in a string", "op.setp.lt.u32('p|q', a, b) op.setp.lt.and_.u32(p, a, b, '!' .. q)", "%p|%q, %a, %b; setp.lt.and.u32 %p, %a, %b, !%q;");
    row("special's name", "reg.u32('tid') op.mov.u32(tid, '%tid.x')", "%tid_1, %tid.x;");
    row("Lua's name", "reg.u32('next') op.mov.u32(next, 1)", "%next, 1;");
    row("format in bits", "reg.bf16('h') reg.f16x2('hh') reg.b128('big')", ".reg .b16 %h; .reg .f16x2 %hh; .reg .b128 %big;");
    row("shared", "mem.shared.f32('tile', 256)", ".shared .align 16 .f32 tile[256];");
    row("dynamic shared", "mem.shared.u8('pool', true)", ".extern .shared .align 16 .u8 pool[]; .visible");
    row("local", "mem.local_.u32('stack', 4)", ".local .align 16 .u32 stack[4];");
    row("scalar", "mem.global.s32('count', nil, -5)", ".global .s32 count = -5;");
    row("sized by values", "mem.const.f16('h', true, {1, 2})", ".b16 h[2] = {0x3C00, 0x4000};");
    row("deferred", "local v = deferred() op.add.f32(x, x, v) op.ld.u32(a, addr(at, v)) v:set(4)", "0f40800000; ld.u32 %a, [%at+4];");
    row("labels are scoped", "for _ = 1, 2 do block('', function() op.bra('on') label('on') end) end", "bra on; on: } { bra on_1; on_1: }");
    row("label like a register", "op.bra('p', {ifp = p}) label('p')", "@%p bra p; p:");
    row("comment", "comment('é\\nb')", "// ? // b");
    row("dynamic scope", "local function f() op.mov.u32(z, 1) end block('', function() reg.u32('z') f() end)", "%z, 1;");
    row("temp hides nothing", "block('', function() local t = temp.u32('a') op.mov.u32(t, a) end)", "%a_1, %a;");
    row("caught error", "pcall(block, 'b', function() reg.u32('z') error() end) reg.u32('z')", "} .reg .u32 %z;");
    row("wide index", "get_gtid(at)", "cvt.u64.u32 %at, %index;");
    row("mixed vector", "ctl_get_v2(at, a, '1', x, '2')", "ld.v2.b32 {%word, %word_1}, [%at]; mov.b32 %a, %word; mov.b32 %x, %word_1;");
    row("size before it is known", "op.mov.u32(a, ctl_size) ctl_get_v4(at, d, '1', d, '2', d, '3', d, '4')", "%a, 32;");
    row("oldest target", "op.redux.sync.add.u32(a, a, -1)", ".target sm_80");
    row("a specific target", "op.wgmma.fence.sync.aligned()", ".target sm_90a");
    row("chosen target", "module.target('sm_90a', '8.4')", ".version 8.4 .target sm_90a");
    row("learns late", "local most = 1 local f = fragment{module_setup = function() mem.shared.u32('s', most) end}\n"
        "return entry{name = 'k', deps = {f}, body = function() if most < 8 then most = 8 module.recompile() end end}", "s[8]");
    row("finalize", "local v = deferred() local f = fragment{finalize = function() v:set(7) end, entry_setup = function() reg.u32('r') op.mov.u32(r, v) end}\n"
        "return entry{name = 'k', deps = {f}, body = function() end}", "%r, 7;");
    row("two entries", "--\nreturn {entry{name = 'a', body = function() end}, entry{name = 'b', params = {{'b8', 's', 24}}, body = function() end}}",
        "a() { ret; } .visible .entry b( .param .align 16 .b8 s[24])");
    // clang-format on
  }

  void emits() {
    QFETCH(QString, lua);
    QFETCH(QString, ptx);
    lab::Preview shown = preview(lua);
    // The rows are too short to give their registers values.
    std::erase_if(shown.diagnostics, [](const Diagnostic& found) {
      return found.message.find(" but never ") != std::string::npos;
    });
    QVERIFY2(shown.diagnostics.empty(), failed(shown.diagnostics).value().text().c_str());
    VERIFY_CONTAINS(single_spaced(shown.ptx), ptx.toStdString());
    if (!find_program("ptxas")) QSKIP("ptxas is not here");
    const Scratch scratch;
    const auto assembled =
        capture({"ptxas", "-arch=sm_90a", "-O0", scratch.write("k.ptx", shown.ptx), "-o",
                 scratch.path("k.cubin")},
                Seconds(60));
    VERIFY_OK(assembled);
    QVERIFY2(assembled->exit.succeeded(), assembled->errors.c_str());
  }

  void refuses_data() {
    QTest::addColumn<QString>("lua");
    QTest::addColumn<QString>("message");
    // The mistake is on line 2 of each.
    const auto row = [](const char* name, const char* lua, const char* message) {
      QTest::newRow(name) << lua << message;
    };
    // clang-format off
    row("syntax", "\nx = = 1", "unexpected symbol");
    row("raised", "\nerror('why')", "why");
    row("raised table", "\nerror({})", "raised a table");
    row("declared twice", "\nreg.f32('a')", "'a' is already declared in this scope, at line 1");
    row("gone", "block('', function() reg.u32('z') end)\nop.mov.u32(z, 1)", "'z' is gone");
    row("gone but kept", "local k block('', function() k = reg.u32('z') end)\nop.mov.u32(k, 1)", "'z' is gone");
    row("undeclared", "reg.u32('total')\nop.mov.u32(a, totl)", "'totl' is not declared; did you mean total?");
    row("undeclared guard", "\nop.mov.u32(a, 1, {ifp = nope})", "'nope' is not declared");
    row("undeclared offset", "\nop.ld.u32(a, addr(at, nope))", "'nope' is not declared");
    row("misspelt function", "\nlable('x')", "did you mean label?");
    row("both guards", "\nop.ret{ifp = p, ifnotp = q}", "not both");
    row("misspelt guard", "\nop.ret{ifnot = p}", "did you mean ifnotp?");
    row("bad operand", "\nop.mov.u32(a, true)", "operand 2 of mov.u32 is a boolean");
    row("fraction", "\nop.mov.u32(a, 1.5)", "not a whole number");
    row("arithmetic", "\nop.mov.u32(a, b + 1)", "only on the device");
    row("comparison", "\nif a < 4 then end", "compare with op.setp");
    row("special register", "\nop.mov.u32(a, tid.x)", "\"%tid.x\"");
    row("CUDA's index", "\nop.mov.u32(a, blockIdx.x)", "\"%ctaid.x\"");
    row("CUDA's barrier", "\nsyncthreads()", "op.bar.sync(0)");
    row("assignment", "\na = 1", "op.mov");
    row("bad type", "\nreg.i32('z')", "did you mean s32?");
    row("bad name", "\nreg.u32('1z')", "not a name");
    row("bad space", "\nmem.texture.u32('z')", "not a space");
    row("empty array", "\nmem.shared.u32('z', 0)", "size of 1 or more");
    row("shared initialiser", "\nmem.shared.u32('z', 2, {1})", "cannot have an initialiser");
    row("long initialiser", "\nmem.global.u32('z', 1, {1, 2})", "has room for 1");
    row("wide initialiser", "\nmem.global.u8('z', nil, 300)", "does not fit");
    row("no label", "label('done')\nop.bra('don')", "did you mean done?");
    row("label out of reach", "block('', function() label('in') end)\nop.bra('in')", "outside of");
    row("label twice", "label('l')\nlabel('l')", "already placed");
    row("unset", "local v = deferred()\nop.mov.u32(a, v)", "at line 1 is never set");
    row("holds itself", "local v = deferred() v:set(v)\nop.mov.u32(a, v)", "holds itself");
    row("never settles", "\nmodule.recompile()", "pass 11");
    row("endless nesting", "\nlocal function f() block('', f) end f()", "deep");
    row("checker: opcode", "for _ = 1, 3 do\nop.mvo.u32(a, 1) end", "mov");
    row("checker: type", "\nop.add.u32(a, a, d)", "%d");
    row("stream: sizes", "\nctl_get_v2(at, a, '1', d, '2')", "one size");
    row("stream: syntax", "\nctl_get(at, a, '1 +')", "not an expression");
    row("stream: predicate", "\nctl_get(at, p, '1')", "cannot hold");
    row("in a coroutine", "coroutine.wrap(function()\nreg.u32('a') end)()", "already declared");
    row("no library", "\nrequire('mvc')", "the library has block_reduce, grid_stride, mwc");
    row("no entry", "--\nreturn 1\n", "must return an entry");
    row("top level", "--\nreg.u32('a')", "belongs in an entry's body");
    row("no body", "\nreturn entry{name = 'k'}", "needs a body");
    row("no name", "\nreturn entry{body = function() end}", "needs a name");
    row("misspelt hook", "--\nfragment{entry_set_up = print}", "did you mean entry_setup?");
    row("bad dependency", "\nreturn entry{name = 'k', deps = {3}, body = print}", "item 1 of deps");
    row("unknown dependency", "return entry{name = 'k', body = print,\ndeps = { later }}", "'later' in deps has no value");
    row("unsized global", "\nmem.global.u8('z', true)", "needs a size or an initialiser");
    row("module scope", "local f = fragment{module_setup = function()\nop.ret() end}\nreturn entry{name = 'k', deps = {f}, body = print}", "module scope");
    row("cycle", "\nlocal a = fragment{}\nlocal b = fragment{deps = {a}}\na.deps = {b}\nreturn entry{name = 'k', deps = {a}, body = print}", "'a' -> 'b' -> 'a'");
    row("injected twice", "local a = fragment{inject = {z = 1}}\nlocal b = fragment{inject = {z = 2}}\nreturn entry{name = 'k', deps = {a, b}, body = print}", "both 'a' at line 1 and 'b' inject 'z'");
    row("injects the DSL's", "--\nfragment{inject = {op = 1}}", "already has");
    row("not in deps", "require('mwc') return entry{name = 'k', body = function() reg.u32('r')\nmwc_next_u32(r) end}", "add 'mwc', which injects it, to deps");
    row("in a library", "return entry{name = 'k', deps = {require('warp_reduce')}, body = function() reg.u16('r')\nwarp_reduce('add', r) end}", "32 or 64 bits");
    // clang-format on
  }

  void refuses() {
    QFETCH(QString, lua);
    QFETCH(QString, message);
    const Failure failure{{}, preview(lua).diagnostics};
    VERIFY_CONTAINS(failure.text(), message.toStdString());
    QVERIFY2(failure.text().starts_with("k.lua:2:1: error") && failure.diagnostics.size() == 1,
             failure.text().c_str());
  }

  void warns_data() {
    QTest::addColumn<QString>("lua");
    QTest::addColumn<QString>("warning");
    const auto row = [](const char* name, const char* lua, const char* warning = "") {
      QTest::newRow(name) << lua << warning;
    };
    // clang-format off
    row("equality", "\nfor _ = 1, 3 do if a == 0 then op.ret() end end", "k.lua:2:1: warning: 'a' has a value only on the device");
    row("inequality", "if 0~=a then end", "never equals a number; compare with op.setp");
    row("store by index", "mem.shared.f32('tile', 8) tile[a] = x", "tile[…] does not reach");
    row("load by index", "mem.shared.f32('tile', 8) local v = tile[a]", "addr(r)");
    row("store at a number", "mem.shared.f32('tile', 8) tile[0] = x", "addr(r)");
    row("asking for a list", "mem.shared.f32('tile', 8) local v = tile[1]");
    row("two names", "if a == b then end");
    row("a local", "local a = 1 if a == 0 then end\nop.mov.u32(b, 1)");
    row("a field", "local s = {} op.mov.u32(a, 1) if s.a == 0 then end");
    row("quoted", "op.mov.u32(a, 1) comment('it\\'s a == 0') -- a == 0");
    row("a field of a name", "a.mine = 1 assert(a.mine == 1 and a.other == nil and a[1] == nil)");
    // clang-format on
  }

  void warns() {
    QFETCH(QString, lua);
    QFETCH(QString, warning);
    const lab::Preview shown = preview(lua);
    const Failure found{{}, shown.diagnostics};
    QVERIFY2(!shown.ptx.empty() && shown.diagnostics.size() == (warning.isEmpty() ? 0U : 1U),
             found.text().c_str());
    VERIFY_CONTAINS(found.text(), warning.toStdString());
  }

  void refuses_bytecode() {
    VERIFY_FAILS(ptx::dsl::Script({"k.lua", "\033LuaT"}, {}).generate(), "only Lua text is read");
  }

  void maps_each_line_to_its_callers() {
    const lab::Preview shown = preview("local function f()\nop.mov.u32(a, 77)\nend\nf()\nprint(a)");
    const auto line = std::ranges::count(shown.ptx.substr(0, shown.ptx.find("77")), '\n');
    QCOMPARE(shown.origins.at(line), (std::vector{2, 4}));
    QCOMPARE(to_string(shown.diagnostics.at(0)), std::string("k.lua:5:1: note: %a"));
  }

  void packs_records() {
    ptx::dsl::Script script(
        {"k.lua",
         "local good, bad = stream('good'), stream('bad')\n"
         "good.records = function() return {{k = 1}, {k = true}, {k = 3}} end\n"
         "return entry{name = 'k', deps = {good, bad}, body = function()\n"
         "reg.u64('at') reg.u8('r')\n"
         "good_get(at, r, 'k')\n"
         "bad_get(at, r, 'params.n * 100')\n"
         "end, finalize = function() assert(good:pack({k = 9}, {k = 8}):byte(17) == 8) end}\n"},
        {.params = {{"n", std::int64_t{3}}}});
    VERIFY_OK(script.generate());
    const auto bytes = script.pack("good");
    VERIFY_OK(bytes);
    QCOMPARE(bytes->size(), 48U);
    QCOMPARE(bytes->at(32), std::byte{3});
    VERIFY_FAILS(script.pack("bad"), "k.lua:6:1: error: 'params.n * 100' in the stream 'bad': 300");
    VERIFY_FAILS(script.pack("goood"), "did you mean good?");
  }

  void completes() {
    VERIFY_CONTAINS(choices_after("op.an"), "<and_>");
    VERIFY_CONTAINS(choices_after("  op.ld."), "<local_>");
    VERIFY_CONTAINS(choices_after("op.and_."), "<b32>");
    QCOMPARE(choices_after("reg.u1"), std::string("<u16>"));
    QCOMPARE(choices_after("mem.sh"), std::string("<shared>"));
    QCOMPARE(choices_after("op.mov.u32(tot"), std::string("<total>"));
    QCOMPARE(choices_after("f(\"%tid"), std::string("<%tid.x><%tid.y><%tid.z>"));
    QCOMPARE(choices_after("require(\"m"), std::string("<mwc>"));
    QCOMPARE(choices_after("-- op."), std::string());
  }

  void explains() {
    const std::string line = "op.and_.b32(total, '%laneid') get_gtid(reg.f32) -- block";
    const auto at = [&](const char* word) {
      return ptx::dsl::hover_lua(line, line.find(word),
                                 std::vector{ptx::dsl::ScriptName{"total", "mine"}})
          .value_or("");
    };
    QCOMPARE(at("and_"), ptx::explain_mnemonic("and.b32").value());
    QCOMPARE(at("total"), std::string("mine"));
    VERIFY_CONTAINS(to_lower(at("laneid")), "warp");
    VERIFY_CONTAINS(at("gtid"), "whole grid");
    VERIFY_CONTAINS(at("f32"), "floating point");
    QCOMPARE(at("block"), std::string());
  }
};

QTEST_GUILESS_MAIN(LuaTest)
#include "lua_test.moc"
