#include "core/ptx/check.h"

#include "core/backend/cuda/toolkit.h"
#include "core/ptx/forms.h"
#include "core/ptx/instructions.h"
#include "core/ptx/parse.h"
#include "core/ptx/print.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// The module's part goes on line 4, and the body on line 8.
Source module_with(const QString& outside, const QString& body) {
  return {"k.ptx", fmt::format(R"(.version 8.0
.target sm_80
.address_size 64
{}
.visible .entry k(.param .u64 in) {{
.reg .pred %p<3>; .reg .b16 %h<3>; .reg .b32 %r<5>; .reg .u32 %u; .reg .b64 %rd<3>;
.reg .f32 %f<5>; .reg .v4 .f32 %v; .shared .b32 tile[8];
{}
ret;
}}
)",
                               outside.toStdString(), body.toStdString())};
}

/// Nothing where ptxas is not installed.
std::optional<bool> ptxas_accepts(const std::string& text, const std::string& target = "sm_80") {
  const auto ptxas = cuda::find_tool("ptxas");
  if (!ptxas) return std::nullopt;
  const Scratch scratch;
  return capture({ptxas->string(), "-O0", "-arch=" + target, scratch.write("k.ptx", text).string(),
                  "-o", scratch.path("k.cubin").string()},
                 Seconds(60))
      ->exit.succeeded();
}

}  // namespace

class CheckTest : public QObject {
  Q_OBJECT

 private slots:
  // The next two tests ask ptxas too, where it is there.
  void ptxas_gives_a_second_opinion() {
    if (!cuda::find_tool("ptxas")) QSKIP("ptxas is not here");
    QCOMPARE(ptxas_accepts(module_with("", "").text), true);
    QCOMPARE(ptxas_accepts(module_with("", "fmb.rn.f32 %f1, %f1, %f1, %f1;").text), false);
  }

  void knows_the_rules_of_hopper_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    const auto row = [](const QString& body, const char* message = "") {
      QTest::newRow(qPrintable(body)) << body << message;
    };
    const QString wgmma = "wgmma.mma_async%1.sync.aligned.%2 {%f1, %f2, %f3, %f4}, %rd1, %rd2, %3;";
    row(wgmma.arg("", "m64n8k16.f32.f16.f16", "%p1, -1, 1, 0, 1"));
    row(wgmma.arg("", "m64n8k8.f32.f16.f16", "1, 1, 1, 0, 0"), "has the shapes m64nNk16");
    row(wgmma.arg("", "m64n16k16.f32.f16.f16", "1, 1, 1, 0, 0"), "has 8 registers, not 4");
    row(wgmma.arg("", "m64n8k8.f32.tf32.tf32", "1, 1, 1, 0, 0"), "takes 6 operands");
    row(wgmma.arg("", "m64n8k8.f32.tf32.tf32", "1, 2, 1"), "the scale of A");
    row(wgmma.arg(".sp", "m64n8k16.f32.tf32.tf32", "%r1, 1, 1, 1, 1"));
    row(wgmma.arg(".sp", "m64n8k64.f32.e4m3.e5m2", "%r1, 1, 1, 1, 1"), "selector must be 0");
    const QString sparse =
        "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1, %r2}, "
        "{%r1, %r2}, {%r1, %r2}, {%r1, %r2}, %r3, ";
    row(sparse + "3;");
    row(sparse + "4;", "from 0 to 3");
    const QString reduce =
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.%1 [%rd1], [tile], 16;";
    row(reduce.arg("add.noftz.bf16"));
    row(reduce.arg("add.f16"), "also needs .noftz");
    row(reduce.arg("min.f32"), "does not go with");
    const QString store = "cp.async.bulk.tensor.%1d.global.shared::cta.bulk_group [%2], [tile];";
    row(store.arg("2", "%rd1, {%r1, 0}"));
    row(store.arg("2", "%rd1, {%r1}"), "needs 2 registers");
    row(store.arg("1", "%rd1, %r1"), "[map, {1 coordinate}]");
    row(store.arg("1", "in, {%r1}"), "generic address");
    row("setmaxnreg.inc.sync.aligned.u32 100;", "a multiple of 8");
  }

  void knows_the_rules_of_hopper() {
    QFETCH(QString, body);
    QFETCH(QString, message);
    Source source = module_with("", body);
    source.text = QString::fromStdString(source.text)
                      .replace("8.0\n.target sm_80", "8.7\n.target sm_90a")
                      .toStdString();
    const auto checked = ptx::parse_and_check(source);
    if (message.isEmpty()) {
      VERIFY_OK(checked);
    } else {
      VERIFY_FAILS(checked, message.toStdString());
    }
    QCOMPARE(ptxas_accepts(source.text, "sm_90a").value_or(message.isEmpty()), message.isEmpty());
  }

  void accepts_data() {
    QTest::addColumn<QString>("outside");
    QTest::addColumn<QString>("body");
    const auto row = [](const char* name, const char* body, const char* outside = "") {
      QTest::newRow(name) << outside << body;
    };
    row("spaced modifiers", "add .s32 %r1, %r2, %r3; mov.u32 %r1, %tid .x;");
    row("modifiers in any order", "add.f32.rn.ftz %f1, %f1, 0f3F800000;");
    row("expressions", "mov.u32 %r1, (.s64)3 + (1 ? 2 : 3) * -WARP_SZ; mov.f32 %f1, 1.5e-1 / .5;");
    row("guards and pairs", "setp.lt.and.s32 %p0|%p1, %r1, 4, !%p2; @!%p0 exit;");
    row("vectors",
        "ld.shared.v4.f32 %v, [tile+16]; add.f32 %v.x, %v.g, %v.w; mov.b64 {%r1, _}, %rd1;");
    row("a wider register", "ld.shared.u8 %r1, [tile+-4]; cvt.u8.u32 %h1, %r1;");
    row("indexing", "ld.shared.b32 %r1, tile[%r2+1]; mov.u32 %r1, tile[2];");
    row("scopes", "L: { .reg .pred %r1; @%r1 bra L; L: } { bra M; } M:");
    row("a table of branches", "t: .branchtargets A, B; brx.idx %r1, t; A: B:");
    row("calls", "{ .param .b32 a; .param .b32 r; st.param.b32 [a], 1; call.uni (r), f, (a); }",
        ".func (.param .b32 r) f(.param .b32 a); .func (.param .b32 r) f(.param .b32 a) { ret; }");
    row("an indirect call",
        "p: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r1), %rd1, (4), p;");
    row("an alias", "call g;", ".visible .func f() { ret; } .visible .func g(); .alias g, f;");
    row("initializers", "",
        ".global .u32 a[][2] = {{1}, {2, 3}}; .const .u64 b = generic(a)+4; "
        ".global .u8 c[2] = {0xFF(a), 0xFF00(a)}; .global .attribute(.managed) .v2 .f32 d = {1., "
        "2.};");
    row("textures", "tex.2d.v4.f32.f32 {%f1, %f2, %f3, %f4}, [image, {%f1, %f2}];",
        ".global .texref image;");
    row("video", "vadd.u32.u32.s32.sat %r1, %r2.b0, %r3.h1; vmad.s32.s32.s32 %r1, -%r2, %r3, %r4;");
    row("matrices",
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%f1, %f2, %f3, %f4}, {%r1, %r2}, {%r3}, "
        "{%f1, %f2, %f3, %f4};");
    row("debugging",
        ".loc 1 2 3\n.loc 1 4 5, function_name L+1, inlined_at 1 2 3\n.pragma \"nounroll\";",
        "/* a */ .file 1 \"k.cu\", 0, 0 .section .debug_str { L: .b8 107, 0 }");
    row("a modifier twice", "add.sat.sat.s32 %r1, %r1, 1;");
  }
  void accepts() {
    QFETCH(QString, outside);
    QFETCH(QString, body);
    const auto checked = ptx::parse_and_check(module_with(outside, body));
    VERIFY_OK(checked);
    const std::string printed = ptx::print(*checked->module);
    QVERIFY2(ptxas_accepts(printed).value_or(true), printed.c_str());
    const auto again = ptx::parse_and_check({"printed.ptx", printed});
    VERIFY_OK(again);
    QCOMPARE(ptx::print(*again->module), printed);
  }

  void refuses_data() {
    QTest::addColumn<QString>("outside");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    const auto row = [](const char* body, const char* message, const char* outside = "") {
      QTest::newRow(message) << outside << body << message;
    };
    row("fma.rn.f32 %f4, %f9, %f1, %f3;",
        "8:17: error: %f9 is not declared; line 7 declares %f0 to %f4");
    row("ld.shared.b32 %r1, [tole];", "tole is not declared; did you mean tile?");
    row("mov.u32 %r1, %ctid.x;", "%ctid is not declared; did you mean %");
    row("mov.b32 late, 1; .reg .b32 late;", "late is not declared until line 8");
    row("{ .reg .b32 inner; } mov.b32 inner, 1;", "inner is not declared");
    row(".reg .b32 %r2;", "%r2 is already declared in this scope, on line 6");
    row("L: L:", "8:4: error: L is already declared");
    row("bra Dnoe; Done:", "did you mean Done?");
    row("bra L; { L: }", "L is not declared");
    row("bra %r1;", "bra needs a label here, not %r1");
    row("L: mov.u64 %rd1, L;", "L is a label, which has no value");
    row("fmaa.rn.f32 %f1, %f1, %f1, %f1;", "unknown instruction 'fmaa'; did you mean fma?");
    row("ld.globl.f32 %f1, [%rd1];",
        "8:3: error: ld has no modifier .globl; did you mean .global?");
    row("and.f32 %f1, %f1, %f1;", "and has no .f32 form; it takes one of .b16 .b32 .b64 .pred");
    row("mul.s32 %r1, %r1, %r1;", "mul.s32 also needs one of .lo .hi .wide");
    row("cvt.rn.bf16.s8 %h1, %h1;", "by way of .s16 or .u16");
    row("cvt.rzi.u8.bf16 %h1, %h1;", "by way of .s16 or .u16");
    row("cvt.rzi.ftz.s32.f16 %r1, %h1;", ".ftz is only for .f32");
    row("cvt.rn.sat.bf16.f32 %h1, %f1;", ".sat is not for .bf16");
    row("cvt.sat.s32.u16 %r1, %h1;", "every value fits");
    row("cvt.rm.relu.f16.f32 %h1, %f1;", "need .rn or .rz");
    row("cvt.f32.s32 %f1, %r1;", "also needs one of .rn .rz .rm .rp");
    row("add.ftz.s32 %r1, %r1, 1;", ".ftz does not go with the rest of add.ftz.s32");
    row("elect.sync %r1|%p1, -1;", "needs .target sm_90 or newer, and this is sm_80");
    row("wgmma.fence.sync.aligned;", "needs .target sm_90a, and this is sm_80");
    row("shfl.down.b32 %r1, %r1, 1, 31;", "shfl needs .sync");
    row("ld.acquire.global.b32 %r1, [%rd1];", "also needs a scope");
    row("ld.global.v4.b64 {%rd1, %rd1, %rd1, %rd1}, [%rd1];", "would move 256 bits");
    row("add.s32 %r1, %r2;", "add.s32 takes 3 operands, not 2");
    row("bar.sync;", "bar.sync takes 1 or 2 operands, not 0");
    row("bar.sync 16;", "the barriers 0 to 15");
    row("add.s32 %r1, %rd1, 1;", "8:14: error: %rd1 is .b64, but add.s32 needs .s32 here");
    row("add.f32 %f1, %u, %f1;", "%u is .u32, but add.f32 needs .f32 here");
    row("mul.wide.u32 %r1, %r1, 4;", "needs .u64 here");
    row("add.f32 %f1, %f1, 2;", "needs a float, such as 2.0, here");
    row("add.s32 %r1, %r1, 2.5;", "needs an integer here");
    row("add.s32 4, %r1, 2;", "needs a register to write here, not 4");
    row("add.u32 %r1, %tid.x, 1;", "cannot read %tid.x; mov it");
    row("mov.u32 %r1, %tid;", "%tid is a vector");
    row("add.u32 %r1, tile, 1;", "tile is in memory");
    row("ld.global.b32 %r1, %rd1;", "needs an address in brackets");
    row("ld.global.b32 %r1, [tile];", "tile is in .shared memory");
    row("ld.global.b32 %r1, [%f1];", "%f1 is .f32, and an address needs an integer register");
    row("ld.shared.b32 %r1, [tile-4];", "a negative offset is written");
    row("ld.shared.v2.f32 {%f1}, [tile];", "needs 2 registers here");
    row("ld.shared.v2.f32 {%f1, %u}, [tile];", "goes with the .f32 before it");
    row("mov.b64 %rd1, {%h1, %h2};", "needs 32 bits here");
    row("st.param.u64 [in], %rd1;", "in is an input");
    row("@%r1 exit;", "a guard is a .pred register");
    row("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r1, %r2}, {%r1}, {%r3}, {%r1, %r2};",
        "has 2 registers, not 1");
    row("call f;", "f has 1 parameter, and this call has 0", ".func f(.reg .b32 a) { ret; }");
    row("call f, (%rd1);", "%rd1 does not fit '.reg .b32 a'", ".func f(.reg .b32 a) { ret; }");
    row("call %rd1;", "ends with the label of a .callprototype");
    row("call f;", "f is declared, but has no body", ".func f();");
    row("add.s32 %r1, %r1, 1", "8:20: error: expected ';'");
    row("ld.global.u32\nadd.s32 %r1, %r1, 1;", "8:14: error: expected an operand here");
    row("add.s32 %r1,\nNext: bra Next;", "8:13: error: expected an operand here");
    row("add.s32 %r1 %r1, 1;", "expected ',' or ';', but found '%r1'");
    row("mov.u32 %r1, 1 / 0;", "divided by zero");
    row("mov.f32 %f1, 0f3F80;", "exactly 8 hexadecimal digits");
    row("mov.u32 %r1, 99999999999999999999;", "is not a 64-bit integer");
    row(".reg .bf16 b;", "declare this as .b16");
    row(".reg .b32 a[4];", "registers make no array");
    row("{", "the body of k has no closing '}'");
    row("", "g has room for only 2 values", ".global .u32 g[2] = {1, 2, 3};");
    row("", "only .global and .const variables", ".shared .u32 g = 1;");
    row("", "g has no size", ".global .u32 g[];");
    row("", "an alignment is a power of two", ".global .align 3 .u32 g;");
    row("", "did you mean .global?", ".globl .u32 g;");
    row("", "PTX has no preprocessor", "#define N 4");
  }
  void refuses() {
    QFETCH(QString, outside);
    QFETCH(QString, body);
    QFETCH(QString, message);
    const Source source = module_with(outside, body);
    const auto checked = ptx::parse_and_check(source);
    VERIFY_FAILS(checked, message.toStdString());
    QVERIFY2(checked.error().diagnostics.size() == 1, checked.error().text().c_str());
    QVERIFY(!ptxas_accepts(source.text).value_or(false));
  }

  void reports_several_errors_in_the_order_of_the_text() {
    const auto checked = ptx::parse_and_check(module_with(
        "", "bra Nowhere;\nadd.s32 %r1, , 1;\nfrob;\nadd.f32 %r9, %f1, %f1;\nmov.b16 %r1, 0;"));
    std::vector<int> lines;
    for (const Diagnostic& found : checked.error().diagnostics)
      lines.push_back(found.location.position.line);
    QCOMPARE(lines, (std::vector{8, 9, 10, 11, 12}));
  }

  void warns_of_a_short_address() {
    const auto checked =
        ptx::parse_and_check(module_with("", "ld.global.b32 %r1, [%r2]; mov.b32 %r2, 0;"));
    VERIFY_OK(checked);
    VERIFY_CONTAINS(to_string(checked->warnings.at(0)), "8:20: warning: %r2 has 32 bits");
  }

  void warns_of_unwritten_registers_data() {
    QTest::addColumn<QString>("outside");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("warnings");
    const auto row = [](const char* name, const char* body, const char* warnings = "",
                        const char* outside = "") {
      QTest::newRow(name) << outside << body << warnings;
    };
    row("once, at the first read", "mul.f32 %f1, %f3, %f3;\nneg.f32 %f2, %f3;",
        "8:14 %f3 is read but never written;");
    row("a guard", "@!%p1 exit;", "8:3 %p1 is read but never written;");
    row("an address and a value", "st.global.b32 [%rd1+4], %r1;",
        "8:15 %rd1 is read but never written;8:25 %r1 is read but never written;");
    row("an index", "ld.shared.b32 %r1, tile[%r2];", "8:25 %r2 is read but never written;");
    row("in braces", "mov.b32 %r1, 0; mov.b64 %rd1, {%r1, %r2};",
        "8:37 %r2 is read but never written;");
    row("a sum", "add.f32 %f1, %f1, 1.0;", "8:14 %f1 is updated but never given a first value;");
    row("a sum from zero", "mov.f32 %f1, 0.0; add.f32 %f1, %f1, 1.0;");
    row("cleared by itself", "xor.b32 %r1, %r1, %r1; sub.s32 %r2, %r2, %r2;");
    row("written later, or under a guard",
        "L: neg.s32 %r1, %r2; setp.eq.s32 %p0|%p1, %r1, 0; @%p0 mov.b32 %r2, 1; @%p1 bra L;");
    row("a whole vector", "neg.f32 %f1, %v.x;", "8:14 %v is read but never written;");
    row("part of a vector", "mov.f32 %v.x, 1.0; st.shared.v4.f32 [tile], %v;");
    row("unpacked", "ld.shared.v2.b32 {%r1, %r2}, [tile]; add.s32 %r3, %r1, %r2;");
    row("hidden by an inner scope", "{ .reg .b32 %r1; mov.b32 %r1, 0; } not.b32 %r2, %r1;",
        "8:49 %r1 is read but never written;");
    row("written in an inner scope", "{ mov.b32 %r1, 0; } not.b32 %r2, %r1;");
    row("parameters, results and arguments", "call (%r1), f, (%r2); not.b32 %r3, %r1;",
        "8:17 %r2 is read but never written;",
        ".func (.reg .b32 r) f(.reg .b32 a); .func (.reg .b32 r) f(.reg .b32 a) { not.b32 r, a; }");
    row("a call through a register", "p: .callprototype _ (); call %rd1, p;",
        "8:30 %rd1 is read but never written;");
    row("open operands",
        "tex.1d.v4.f32.s32 {%f1, %f2, %f3, %f4}, [image, {%r1}]; neg.f32 %f0, %f4;",
        "8:50 %r1 is read but never written;", ".global .texref image;");
  }
  void warns_of_unwritten_registers() {
    QFETCH(QString, outside);
    QFETCH(QString, body);
    QFETCH(QString, warnings);
    Source source = module_with(outside, body);
    const auto checked = ptx::parse_and_check(source);
    VERIFY_OK(checked);
    std::string said;
    for (const auto& [location, severity, message] : checked->warnings) {
      said += fmt::format("{}:{} {};", location.position.line, location.position.column, message);
    }
    QCOMPARE(QString::fromStdString(said), warnings);
    source.text.insert(0, "// Generated by LLVM NVPTX Back-End\n");
    QVERIFY(ptx::parse_and_check(source)->warnings.empty());
  }

  void the_table_is_whole() {
    QCOMPARE(ptx::all_instructions().size(), static_cast<std::size_t>(ptx::Opcode::xor_));
    for (const ptx::InstructionInfo& row : ptx::all_instructions()) {
      QCOMPARE(&ptx::info(row.opcode), &row);
      QCOMPARE(ptx::find_opcode(row.name), row.opcode);
      QVERIFY(row.help.ends_with('.') && !ptx::forms_of(row.opcode).empty());
      for (const std::string_view modifier : ptx::modifiers_of(row.opcode)) {
        QVERIFY2(modifier.find_first_of("$?*") == std::string_view::npos,
                 std::string(modifier).c_str());
      }
    }
    for (const ptx::SpecialInfo& row : ptx::all_specials()) QCOMPARE(&ptx::info(row.special), &row);
  }

  void the_corpus_passes_and_prints_back() {
    SKIP_WITHOUT_CORPUS();
    int files = 0;
    for (const auto& entry : fs::recursive_directory_iterator(*corpus("ptx"))) {
      if (entry.path().extension() != ".ptx") continue;
      const auto checked = ptx::parse_and_check(read_source(entry.path()).value());
      VERIFY_OK(checked);
      QVERIFY(checked->warnings.empty());
      VERIFY_OK(ptx::parse_and_check({entry.path().string(), ptx::print(*checked->module)}));
      ++files;
    }
    QVERIFY(files > 0);
  }
};

QTEST_GUILESS_MAIN(CheckTest)
#include "check_test.moc"
