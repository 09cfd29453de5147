#include "core/ptx/parse.h"

#include <random>

#include "core/ptx/assist.h"
#include "core/ptx/check.h"
#include "core/ptx/print.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::ptx;
using namespace wattlab::testing;

namespace {

const std::string header = ".version 8.0\n.target sm_80\n.address_size 64\n";

std::shared_ptr<const Module> module_of(const std::string& text) {
  const auto checked = parse_and_check({"k.ptx", header + text});
  if (!checked) qFatal("%s", checked.error().text().c_str());
  return checked->module;
}

std::vector<Instruction> instructions_of(const Module& module) {
  std::vector<Instruction> instructions;
  for (const Statement& statement : module.functions.back().body) {
    if (const auto* found = std::get_if<Instruction>(&statement)) instructions.push_back(*found);
  }
  return instructions;
}

/// A kernel being edited, with the cursor at the `^` of `line`.
std::pair<std::string, std::size_t> editing(const std::string& line) {
  std::string text = header + ".global .u32 total;\n.entry k(.param .u64 table) {\n" +
                     ".reg .b32 %r<12>;\n{ .reg .b32 temporary; }\n" + line + "\nTail:\nret;\n}\n";
  const std::size_t cursor = text.find('^');
  return {text.erase(cursor, 1), cursor};
}

}  // namespace

class ParseTest : public QObject {
  Q_OBJECT

 private slots:
  void gives_each_meaning_of_a_name_its_own_symbol() {
    const auto module = module_of(R"(.entry k() { .reg .b32 %r<4000000000>;
        L: mov.b32 %r1, %r900; { .reg .b32 %r<2>; mov.b32 %r1, %r900; bra L; L: }
        mov.b32 %r1, %r2; bra L; })");
    const auto code = instructions_of(*module);
    const auto symbol = [&](int instruction, int operand) {
      return code[instruction].operands[operand].symbol;
    };
    QVERIFY(symbol(0, 0) != symbol(1, 0));
    QCOMPARE(symbol(0, 0), symbol(3, 0));
    QCOMPARE(symbol(0, 1), symbol(1, 1));
    QCOMPARE(module->symbols[symbol(2, 0)].position.line, 5);
    QVERIFY(module->symbols[symbol(2, 0)].statement > module->symbols[symbol(4, 0)].statement);
    QVERIFY(module->symbols.size() < 10);
  }

  void decodes_an_instruction() {
    const auto module = module_of(
        ".entry k() { .reg .b64 a; .reg .f32 f; .reg .pred p;\n  @!p cvt.rzi.sat.s64.f32 a, f; }");
    const Instruction cvt = instructions_of(*module).at(0);
    QCOMPARE(cvt.position, (Position{5, 7}));
    QVERIFY(cvt.guard->negated && cvt.mnemonic->has("sat"));
    QCOMPARE(cvt.mnemonic->rounding, Rounding::rzi);
    QCOMPARE(cvt.rules()[0].role, Role::destination);
    QCOMPARE(cvt.rules()[1].type, Type::f32);
  }

  void folds_constants_data() {
    QTest::addColumn<qint64>("value");
    QTest::newRow("1 + 2 * 3 << 1") << qint64{14};
    QTest::newRow("010 + 0x10 + 0b10U") << qint64{26};
    QTest::newRow("-7 / 2") << qint64{-3};
    QTest::newRow("-1 < 0") << qint64{1};
    QTest::newRow("-1 < 0U") << qint64{0};
    QTest::newRow("-8 >> 1") << qint64{-4};
    QTest::newRow("(.u64)-1 >> 63") << qint64{1};
    QTest::newRow("!0 && 2 > 1 ? WARP_SZ : ~0") << qint64{32};
    QTest::newRow("-1.5 * 2.") << std::bit_cast<qint64>(-3.0);
  }
  void folds_constants() {
    QFETCH(qint64, value);
    const auto module = module_of(
        fmt::format(".entry k() {{ .reg .b64 a; mov.b64 a, {}; }}", QTest::currentDataTag()));
    QCOMPARE(instructions_of(*module).at(0).operands[1].value, value);
  }

  void lays_out_initial_values() {
    const auto module = module_of(
        ".global .u16 a[][2] = {{1}, {0x302}}; .const .f32 b = 1.0; .global .u8 c[9] = {7, "
        "0xFF00(generic(a)+2)};");
    const auto& variables = module->variables;
    QCOMPARE(variables[0]->size(), 8U);
    QCOMPARE(as_chars(variables[0]->initial_bytes), std::string_view("\1\0\0\0\2\3", 6));
    QCOMPARE(as_chars(variables[1]->initial_bytes), std::string_view("\0\0\x80\x3F", 4));
    const Relocation address = variables[2]->relocations.at(0);
    QVERIFY(address.generic && address.offset == 1 && address.addend == 2 && address.byte == 1);
    QCOMPARE(address.symbol, variables[0]->symbol);
  }

  void prints_in_columns() {
    const auto module = module_of(".entry k(){.reg.pred p;L:{@!p bra L;not.pred p,p;}}");
    QCOMPARE(print(*module), header + R"(
.entry k()
{
    .reg .pred p;
L:
    {
        @!p bra      L;
            not.pred p, p;
    }
}
)");
  }

  void refuses_what_is_past_its_limits() {
    const auto body = [](const std::string& text) {
      return parse_and_check({"k.ptx", header + ".entry k() { .reg .b32 a; " + text});
    };
    VERIFY_FAILS(body(std::string(100000, '{')), "nested more than 200 deep");
    VERIFY_FAILS(body("mov.b32 a, " + std::string(100000, '(')), "nested more than 200 deep");
    VERIFY_FAILS(body("mov.b32 a, " + std::string(100000, '{')), "nested more than 200 deep");
    VERIFY_FAILS(body(".local .b64 b[4000000000][4000000000];"), "b is too large");
    VERIFY_FAILS(body(".global .b8 b[2][4000000000] = {{1}, {1}};"),
                 "initial values take more than");
    VERIFY_FAILS(body(std::string(100000, ';')), "stopped after 100 errors");
    VERIFY_FAILS(body("/* open"), "no closing */");
    VERIFY_FAILS(parse_and_check({"k.ptx", ""}),
                 "k.ptx:1:1: error: expected a line such as '.version 8.0'");
    VERIFY_FAILS(parse_and_check({"k.ptx", ".version 6.0\n.target sm_80"}),
                 "sm_80 needs .version 7.0");
  }

  void survives_damaged_text() {
    const std::string whole = read_source(project_file("resources/examples/ptx/reduce.ptx"))->text;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases each run.
    for (int round = 0; round < 3000; ++round) {
      std::string text = whole;
      for (int edits = 0; edits < 4; ++edits) {
        text.replace(random() % text.size(), random() % 12,
                     whole.substr(random() % whole.size(), random() % 12));
      }
      if (const auto checked = parse_and_check({"k.ptx", text})) {
        VERIFY_OK(parse_and_check({"k.ptx", print(*checked->module)}));
      } else {
        QVERIFY(checked.error().diagnostics.front().location.position.line > 0);
      }
      const std::size_t cursor = random() % text.size();
      QVERIFY(complete(text, cursor).start <= cursor);
      QVERIFY(hover(text, cursor) != "");
    }
  }

  void completes_data() {
    QTest::addColumn<QString>("choices");
    QTest::newRow("  sh^") << "shf shfl shl shr";
    QTest::newRow("L: @!p ba^") << "bar barrier";
    QTest::newRow("mul.wide.^") << "s16 s32 u16 u32";
    QTest::newRow("ld.shared::c^") << "shared::cluster shared::cta";
    QTest::newRow("mov.b32 %r0, %r1^") << "%r1 %r10 %r11";
    QTest::newRow("ld.param.u64 %r1, [t^") << "table total";
    QTest::newRow("mov.u32 %r1, %ctaid.^") << "%ctaid.x %ctaid.y %ctaid.z";
    QTest::newRow("bra ^") << "Tail";
    QTest::newRow(".sh^") << ".shared";
    QTest::newRow(".reg .f^") << ".file .func .f16 .f16x2 .f32 .f64";
    QTest::newRow("// ad^") << "";
  }
  void completes() {
    QFETCH(QString, choices);
    const auto [text, cursor] = editing(QTest::currentDataTag());
    const Completions found = complete(text, cursor);
    QStringList texts;
    for (const Completion& choice : found.choices) {
      QVERIFY(choice.text.starts_with(text.substr(found.start, cursor - found.start)));
      texts << QString::fromStdString(choice.text);
    }
    QCOMPARE(texts.join(' '), choices);
  }

  void explains_data() {
    QTest::addColumn<QString>("help");
    QTest::newRow("m^ul.wide.u16 %r1, 1, 2;") << "\nd: .u32, a: .u16, b: .u16";
    QTest::newRow("mul.w^ide.u16 %r1, 1, 2;") << ".wide: Keeps the whole product";
    QTest::newRow("mul.wide.u1^6 %r1, 1, 2;") << "An unsigned integer of 16 bits.";
    QTest::newRow("mov.u32 %^r11, %tid.x;") << "%r11: .reg .b32 %r<12>, line 6";
    QTest::newRow("mov.u32 %r1, %t^id.x;") << "%tid: This thread's index";
    QTest::newRow("bra T^ail;") << "a label, line 9";
    QTest::newRow(".sh^ared .b8 s;") << "the threads of one block share";
  }
  void explains() {
    QFETCH(QString, help);
    const auto [text, cursor] = editing(QTest::currentDataTag());
    VERIFY_CONTAINS(hover(text, cursor).value_or(""), help.toStdString());
  }
};

QTEST_GUILESS_MAIN(ParseTest)
#include "parse_test.moc"
