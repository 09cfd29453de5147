#include "core/jit/ptx/families/families.h"
#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// The result is whichever of %D, %d, %hd and %p the code writes.
struct Row {
  const char* code;
  std::uint64_t a, b, c;
  std::uint64_t expected;
};

constexpr std::uint64_t ones = ~std::uint64_t{0};
constexpr std::uint64_t top = std::uint64_t{1} << 63;
constexpr std::uint64_t one = 0x3f800000;
constexpr std::uint64_t two = 0x40000000;
constexpr std::uint64_t odd_nan = 0x7fc00001;
constexpr std::uint64_t one_f64 = 0x3ff0000000000000;

const std::vector<Row> integers{
    {"add.u16x2 %d, %a, %b;", 0x0001ffff, 0x00010001, 0, 0x00020000},
    {"min.s16x2 %d, %a, %b;", 0xffff0002, 0x00010001, 0, 0xffff0001},
    {"max.s16x2.relu %d, %a, %b;", 0xffff0002, 0xfffe0001, 0, 2},
    {"min.s32.relu %d, %a, %b;", 0xffffffff, 3, 0, 0},
    {"add.s16 %hd, %ha, %hb;", 0xffff, 2, 0, 1},
    {"add.sat.s32 %d, %a, %b;", 0x7fffffff, 1, 0, 0x7fffffff},
    {"sub.sat.s32 %d, %a, %b;", 0x80000000, 1, 0, 0x80000000},
    {"add.cc.u64 %D, %A, %B; addc.cc.u64 %D, %D, %A; addc.u64 %D, %D, %C;", ones, 1, 5, 6},
    {"sub.cc.u32 %d, %a, %b; subc.u32 %d, %c, 0;", 1, 2, 9, 8},
    {"sub.cc.u32 %d, %a, %b; addc.u32 %d, 0, 0;", 2, 1, 0, 1},
    {"mad.lo.cc.u64 %D, %A, %B, %C; madc.hi.u64 %D, %A, %B, 0;", ones, 3, 3, 3},
    {"mul.hi.s64 %D, %A, %B;", ones, 5, 0, ones},
    {"mul.hi.u16 %hd, %ha, %hb;", 0xffff, 0xffff, 0, 0xfffe},
    {"mul.wide.s16 %d, %ha, %hb;", 0xffff, 3, 0, 0xfffffffd},
    {"mad.wide.s32 %D, %a, %b, %C;", 0xffffffff, 4, 10, 6},
    {"mad24.hi.u32 %d, %a, %b, %c;", 0xff800000, 0x100, 1, 0x8001},
    {"sad.s16 %hd, %ha, %hb, %hc;", 0xffff, 3, 1, 5},
    {"div.s32 %d, %a, %b;", 0x80000000, 0xffffffff, 0, 0x80000000},
    {"div.u32 %d, %a, %b;", 0xffffffff, 1, 0, 0xffffffff},
    {"div.u32 %d, %a, %b;", 7, 0, 0, 0xffffffff},
    {"rem.s16 %hd, %ha, %hb;", 0xfff9, 3, 0, 0xffff},
    {"rem.s32 %d, %a, 4;", 0xfffffff9, 0, 0, 0xfffffffd},
    {"div.s64 %D, %A, %B;", top, ones, 0, top},
    {"rem.u64 %D, %A, %B;", ones, 10, 0, 5},
    {"abs.s64 %D, %A;", ones, 0, 0, 1},
    {"min.s16 %hd, %ha, %hb;", 0x8000, 1, 0, 0x8000},
    {"max.u64 %D, %A, %B;", top, 1, 0, top},
    {"dp4a.s32.u32 %d, %a, %b, %c;", 0xff010203, 0xff010101, 300, 51},
    {"dp2a.hi.u32.s32 %d, %a, %b, %c;", 0x00020003, 0xff050000, 1, 14},
};

const std::vector<Row> bits{
    {"shl.b16 %hd, %ha, %b;", 1, 0x10000, 0, 0},
    {"shr.s64 %D, %A, %b;", top, 200, 0, ones},
    {"shf.l.clamp.b32 %d, %a, %b, %c;", 1, 2, 40, 1},
    {"shf.r.wrap.b32 %d, %a, %b, %c;", 0x10, 0xf, 36, 0xf0000001},
    {"popc.b64 %d, %A;", ones, 0, 0, 64},
    {"clz.b64 %d, %A;", 0, 0, 0, 64},
    {"bfind.s64 %d, %A;", ones - 4, 0, 0, 2},
    {"brev.b64 %D, %A;", 1, 0, 0, top},
    {"bfe.s64 %D, %A, %b, %c;", top, 60, 10, ones - 7},
    {"bfi.b64 %D, %A, %B, %c, 8;", 0x1ab, 1, 60, 0xb000000000000001},
    {"bmsk.wrap.b32 %d, %a, %b;", 33, 2, 0, 6},
    {"szext.clamp.s32 %d, %a, %b;", 0x0c, 4, 0, 0xfffffffc},
    {"fns.b32 %d, %a, %b, %c;", 0xaaaaaaaa, 3, 2, 5},
    {"lop3.b32 %d, %a, %b, %c, 0xca;", 0xf0, 0xcc, 0xaa, 0xca},
    {"prmt.b32 %d, %a, %b, %c;", 0x80332211, 0x44, 0xb412, 0xff442233},
    {"cnot.b16 %hd, %ha;", 0, 0, 0, 1},
};

const std::vector<Row> floats{
    {"fma.rn.oob.f16x2 %d, %a, %b, %c;", 0x7ff73c00, 0x3c003c00, 0x3c003c00, 0x00004000},
    {"add.f32 %d, %a, %b;", odd_nan, one, 0, 0x7fffffff},
    {"mov.f32 %d, %a;", odd_nan, 0, 0, odd_nan},
    {"sub.rm.f32 %d, %a, %a;", one, 0, 0, 0x80000000},
    {"add.rp.f64 %D, %A, %B;", one_f64, 1, 0, one_f64 + 1},
    {"sqrt.rz.f64 %D, %A;", 0x4000000000000000, 0, 0, 0x3ff6a09e667f3bcc},
    {"mul.rn.ftz.f32 %d, %a, %b;", 0x3f7fffff, 0x00800000, 0, 0},
    {"mul.rn.f32 %d, %a, %a; add.rn.f32 %d, %d, %b;", 0x3f800001, 0xbf800002, 0, 0},
    {"fma.rn.f32 %d, %a, %a, %b;", 0x3f800001, 0xbf800002, 0, 0x28800000},
    {"add.sat.f32 %d, %a, %b;", odd_nan, one, 0, 0},
    {"min.f64 %D, %A, %B;", 0, top, 0, top},
    {"max.f32 %d, %a, %b;", odd_nan, one, 0, one},
    {"max.NaN.f16 %hd, %ha, %hb;", 0x7e00, 0x3c00, 0, 0x7fff},
    {"fma.rn.relu.f16x2 %d, %a, %b, %c;", 0x4000c000, 0x3c003c00, 0, 0x40000000},
    {"add.ftz.f16 %hd, %ha, %hb;", 0x0401, 0x8400, 0, 0},
    {"neg.bf16x2 %d, %a;", 0x3f808000, 0, 0, 0xbf800000},
    {"copysign.f64 %D, %A, %B;", top, one_f64, 0, top | one_f64},
    {"rcp.rn.f32 %d, %a;", two, 0, 0, 0x3f000000},
    {"rsqrt.approx.f64 %D, %A;", 0x4010000000000000, 0, 0, 0x3fe0000000000000},
    {"div.approx.f32 %d, %a, %a;", 0x7f000000, 0, 0, 0},
    {"ex2.approx.f16x2 %d, %a;", 0x4000fc00, 0, 0, 0x44000000},
    {"lg2.approx.f32 %d, %a;", 0x40800000, 0, 0, two},
    {"cos.approx.f32 %d, %a;", 0, 0, 0, one},
    {"sin.approx.f32 %d, %a;", 0x7f800000, 0, 0, 0x7fffffff},
    {"tanh.approx.f32 %d, %a;", 0x7f800000, 0, 0, one},
};

const std::vector<Row> comparisons{
    {"setp.lo.u64 %p, %A, %B;", 1, top, 0, 1},
    {"setp.ne.f32 %p, %a, %b;", odd_nan, one, 0, 0},
    {"setp.eq.u32 %q, %c, 0; setp.gt.or.s32 %q|%p, %a, %b, !%q;", 1, 2, 0, 1},
    {"setp.lt.f16x2 %q|%p, %a, %b;", 0x3c004000, 0x40003c00, 0, 1},
    {"set.eq.f32.s32 %d, %a, %b;", 4, 4, 0, one},
    {"set.gt.u32.f16x2 %d, %a, %b;", 0x3c004000, 0x40003c00, 0, 0xffff},
    {"slct.ftz.b64.f32 %D, %A, %B, %c;", 1, 2, 0x80000001, 1},
    {"testp.subnormal.f64 %p, %A;", 1, 0, 0, 1},
    {"setp.eq.u32 %q, %a, 1; mov.u32 %d, 5; @!%q mov.u32 %d, 6;", 1, 0, 0, 5},
};

const std::vector<Row> conversions{
    {"cvt.rn.satfinite.e4m3x2.f32 %hd, %a, %b;", one, 0xff800000, 0, 0x38fe},
    {"cvt.rn.satfinite.e4m3x2.f32 %hd, %a, %b;", odd_nan, 0x3b400000, 0, 0x7f02},
    {"cvt.rn.satfinite.relu.e5m2x2.f16x2 %hd, %a;", 0xbc007bff, 0, 0, 0x007b},
    {"cvt.rn.f16x2.e4m3x2 %d, %ha;", 0xff01, 0, 0, 0x7fff1800},
    {"cvt.rn.relu.f16x2.e5m2x2 %d, %ha;", 0x7cbc, 0, 0, 0x7c000000},
    {"mov.b64 %D, {%ha, %hb, %hc, %ha};", 1, 2, 3, 0x0001000300020001},
    {"mov.b64 {_, %d}, %A;", 0x500000004, 0, 0, 5},
    {".reg .b128 %w; mov.b128 %w, {%A, %B}; mov.b128 {%C, %D}, %w;", 1, 2, 0, 2},
    {".reg .v2 .b32 %v; mov.v2.b32 %v, {%a, %b}; mov.b32 %d, %v.y;", 1, 2, 0, 2},
    {"cvt.s8.s32 %d, %a;", 0x180, 0, 0, 0xffffff80},
    {"cvt.sat.u8.s64 %d, %A;", 0x100000000, 0, 0, 255},
    {"cvt.sat.s64.u64 %D, %A;", ones, 0, 0, top - 1},
    {"cvt.rzi.s32.f32 %d, %a;", odd_nan, 0, 0, 0},
    {"cvt.rzi.s32.f64 %d, %A;", ones, 0, 0, 0x80000000},
    {"cvt.rni.f16.f16 %hd, %ha;", 0x4100, 0, 0, 0x4000},
    {"cvt.rna.tf32.f32 %d, %a;", 0x3f801000, 0, 0, 0x3f802000},
    {"cvt.rn.f16x2.f32 %d, %a, %b;", one, two, 0, 0x3c004000},
    {"cvt.rn.satfinite.f16.f32 %hd, %a;", 0x7f800000, 0, 0, 0x7bff},
    {"cvt.pack.sat.u8.s32.b32 %d, %a, %b, %c;", 300, 0xffffffff, 0x1234, 0x1234ff00},
};

const std::vector<Row> video{
    {"vadd4.u32.u32.u32.sat %d, %a, %b, %c;", 0xf0010203, 0x20010101, 0, 0xff020304},
    {"vabsdiff4.u32.u32.u32.add %d, %a, %b, %c;", 0x01050109, 0x02010102, 100, 112},
    {"vavrg2.s32.s32.s32 %d.h0, %a, %b, %c;", 0xfffe, 0xffff, 0x12340000, 0x1234fffe},
    {"vmax2.u32.u32.u32 %d, %a.h01, %b, %c;", 0x00010009, 0x00020002, 0, 0x00090002},
    {"vset4.s32.s32.lt %d, %a, %b, %c;", 0xff000100, 0, 0, 0x01000000},
    {"vsub.s32.u32.s32.sat %d.b1, %a.b0, %b.h1, %c;", 0xff, 0xffff0000, 0xaaaaaaaa, 0xaaaa7faa},
    {"vmad.s32.u32.u32.sat.shr7 %d, -%a.h0, %b.b1, %c;", 0x10100, 0x0300, 128, 0xfffffffb},
    {"vshl.u32.u32.u32.clamp.add %d, %a, %b, %c;", 1, 4, 1, 17},
};

/// Each thread has a cell of its own, which starts as A and is the result.
const std::vector<Row> atomics{
    {"red.max.s64 [%cell], %B;", ones, 1, 0, 1},
    {"red.add.f64 [%cell], %B;", one_f64, one_f64, 0, 0x4000000000000000},
    {"red.add.f32 [%cell], %b;", 1, 1, 0, 0},
    {"red.add.noftz.f16x2 [%cell], %b;", 0x3c000001, 0x3c000001, 0, 0x40000002},
    {"atom.cas.b16 _, [%cell+2], %hb, %hc;", 0x00070001, 7, 9, 0x00090001},
    {"atom.acq_rel.gpu.inc.u32 _, [%cell], %b;", 5, 5, 0, 0},
    {"red.add.v2.f32 [%cell], {%b, %c};", one << 32 | two, one, one, two << 32 | 0x40400000},
    {"red.max.noftz.v2.f16x2 [%cell], {%b, %c};", 0x7e00bc00'3c008000, 0x40000000, 0x3c00c000,
     0x3c00bc00'40000000},
    {"atom.dec.u32 _, [%cell], %b;", 0, 5, 0, 5},
};

/// Leaves the result in %D. The inputs come from the address in `source`.
std::string body_for(const std::string& code, std::string_view source) {
  return fmt::format(R"({{
      ld.global.u64 %A, [{0}]; ld.global.u64 %B, [{0}+8]; ld.global.u64 %C, [{0}+16];
      cvt.u32.u64 %a, %A; cvt.u32.u64 %b, %B; cvt.u32.u64 %c, %C;
      cvt.u16.u64 %ha, %A; cvt.u16.u64 %hb, %B; cvt.u16.u64 %hc, %C;
      mov.u64 %D, 0; mov.u32 %d, 0; mov.u16 %hd, 0; setp.ne.u32 %p, 0, 0;
      {1}
      selp.u64 %A, 1, 0, %p; cvt.u64.u32 %B, %d; cvt.u64.u16 %C, %hd;
      or.b64 %D, %D, %A; or.b64 %D, %D, %B; or.b64 %D, %D, %C; }})",
                     source, code);
}

}  // namespace

Q_DECLARE_METATYPE(Row)

class InstructionsTest : public QObject {
  Q_OBJECT

 private slots:
  void computes_data() {
    QTest::addColumn<Row>("row");
    QTest::addColumn<bool>("in_memory");
    for (const auto* family :
         {&integers, &bits, &floats, &comparisons, &conversions, &video, &atomics}) {
      for (const Row& row : *family) {
        QTest::newRow(fmt::format("{} {:#x} {:#x}", row.code, row.a, row.b).c_str())
            << row << (family == &atomics);
      }
    }
  }

  /// Once on values that are known to be the same in all lanes, and once on vectors.
  void computes() {
    QFETCH(Row, row);
    QFETCH(bool, in_memory);
    std::string code = row.code;
    if (in_memory) code = "st.u64 [%cell], %A;" + code + "ld.u64 %D, [%cell];";
    const auto outcome = run({.body = ".reg .b64 %own, %cell; mad.wide.u32 %cell, %t, 8, %out;" +
                                      body_for(code, "%in") + "st.global.u64 [%out+256], %D;" +
                                      "div.u32 %a, %t, 33; mad.wide.u32 %own, %a, 8, %in;" +
                                      body_for(code, "%own") + "st.global.u64 [%out+264], %D;",
                              .in = {row.a, row.b, row.c},
                              .more_words = 36});
    VERIFY_OK(outcome);
    for (const int at : {64, 66}) {
      const std::uint64_t got = outcome->out[at] | std::uint64_t{outcome->out[at + 1]} << 32;
      QCOMPARE(QString::number(got, 16), QString::number(row.expected, 16));
    }
  }

  void refuses_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("message");
    QTest::newRow("texture") << "tex.1d.v4.u32.s32 {%a, %b, %c, %d}, [%A, {%t}];"
                             << "k.ptx:2:1: error: tex.1d.v4.u32.s32 is not supported on cpu";
    QTest::newRow("newer factors")
        << "mma.sync.aligned.m16n8k32.row.col.f32.e3m2.e3m2.f32 {%a, %a, %a, %a}, {%a, %a, %a, %a},"
           "{%a, %a}, {%a, %a, %a, %a};"
        << "as of sm_90";
    QTest::newRow("shared memory")
        << ".shared .b8 s[1000000]; st.shared.u8 [s], 0;" << "the limit is";
    QTest::newRow("local memory") << ".local .b8 s[1000000000];" << "the limit is";
  }

  void refuses() {
    QFETCH(QString, body);
    QFETCH(QString, message);
    const auto outcome = run({.body = body.toStdString()});
    VERIFY_FAILS(outcome, message.toStdString());
    QCOMPARE(outcome.error().kind, FailureKind::bad_input);
  }

  void refuses_blackwell_by_name() {
    VERIFY_FAILS(run({.body = "tcgen05.fence::before_thread_sync;", .target = "sm_100a"}),
                 "tcgen05.fence::before_thread_sync is not supported on cpu");
  }

  /// With WATTLAB_UPDATE_DOCS set, this writes the table.
  void docs_have_the_table_of_coverage() {
    const fs::path page = project_file("docs/ptx-on-cpu.md");
    std::string text = read_source(page).value().text;
    const std::size_t start = text.find("| Family | Runs |");
    QVERIFY(start != std::string::npos);
    const std::size_t length = text.find("\n\n", start) + 1 - start;
    const std::string table = jit::simt::coverage_table();
    if (qEnvironmentVariableIsSet("WATTLAB_UPDATE_DOCS")) {
      VERIFY_OK(write_file(page, text.replace(start, length, table)));
    } else {
      QCOMPARE(text.substr(start, length), table);
    }
  }
};

QTEST_GUILESS_MAIN(InstructionsTest)
#include "instructions_test.moc"
