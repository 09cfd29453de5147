// Faults, and the profile.

#include <algorithm>

#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// Line 2 declares `tile` and `next`, and points %a at the thread's word of `tile`.
std::string with_tile(const std::string& rest) {
  return ".shared .align 16 .b32 tile[64], next[4]; mov.u32 %a, tile; mad.lo.u32 %a, %t, 4, %a;"
         "mov.u32 %b, next;\n" +
         rest;
}

LineProfile line_of(const Report& report, int line) {
  const auto found = std::ranges::find(report.profile, line, &LineProfile::line);
  return found == report.profile.end() ? LineProfile{} : *found;
}

}  // namespace

class ObserversTest : public QObject {
  Q_OBJECT

 private slots:
  void faults_data() {
    QTest::addColumn<bool>("needs_sanitizer");
    QTest::addColumn<QString>("body");
    QTest::addColumn<QStringList>("parts");
    const auto plain = [](const char* name, const char* body, const QStringList& parts) {
      QTest::newRow(name) << false << body << parts;
    };
    const auto subtle = [](const char* name, const char* body, const QStringList& parts) {
      QTest::newRow(name) << true << body << parts;
    };
    plain("null", "mov.u64 %A, 0; st.global.u32 [%A], 1;", {"k.ptx:3:", "null pointer"});
    plain("wild", "mov.u64 %A, 0x7fff12345678; ld.u32 %d, [%A];", {"k.ptx:3:", "0x7fff12345678"});
    plain("before a buffer", "st.global.u32 [%at+-4], 1;",
          {"thread 0 of block 0", "offset -4 of 'out'"});
    plain("far past a buffer", "ld.global.u32 %d, [%at+4096];",
          {"offset 4096 of 'out'", "512 bytes"});
    plain("before a constant", ".const .b32 j[3], k[3]; ld.const.u32 %d, [k+-4];",
          {"-4 of constant 'k'"});
    plain("misaligned", "ld.shared.v2.u32 {%b, %c}, [%a];", {"thread 1 of", "multiple of 8"});
    plain("before shared memory", "st.shared.u32 [%a+-8], 1;", {"offset -8 of shared 'tile'"});
    plain("wrong space", "cvta.shared.u64 %A, tile; st.global.u32 [%A], 1;", {"not in the global"});
    plain("constant", ".const .u32 k; cvta.const.u64 %A, k; st.u32 [%A], 1;", {"read-only"});
    plain("trap", "setp.eq.u32 %p, %i, 101; @%p trap;", {"thread 37 of block 1", "trap"});
    plain("table", "T: .branchtargets X; brx.idx %t, T; X:", {"thread 1 of", "target 1 of 1"});
    plain("not a function", "P: .callprototype _ (); call %in, P;", {"not a function"});
    plain("endless recursion", "call again;", {"overflows its stack"});
    plain("barrier short of threads", "bar.sync 1, 128;", {"k.ptx:3:", "never", "64 of 128"});
    plain("two barriers", "setp.lt.u32 %p, %t, 32; @%p bar.sync 1;\n@!%p bar.sync 2;",
          {"k.ptx:3:", "barrier 1, which can never", "k.ptx:4:", "thread 32 waits here"});
    plain("shuffle against barrier",
          "setp.lt.u32 %p, %t, 5; @%p shfl.sync.idx.b32 %d, %t, 0, 31, -1;\nbarrier.sync 0;",
          {"never"});
    plain("just past a buffer", "ld.global.u32 %d, [%in+8];", {"offset 8 of 'in'", "8 bytes"});
    subtle("into the next array", "st.shared.u32 [%a+4], 1;",
           {"thread 63 of", "256 of shared 'tile'"});
    subtle("local", ".local .b32 x[3]; st.local.u32 [x+12], 1;", {"offset 12 of local 'x'"});
    plain("past a constant", ".const .b32 k[3]; ld.const.u32 %d, [k+12];", {"12 of constant 'k'"});
    subtle("unwritten", "ld.shared.u32 %d, [%a];", {"k.ptx:3:", "nothing has written"});
    subtle("half written", "st.shared.u16 [%a], 1; ld.shared.u32 %d, [%a];",
           {"nothing has written"});
    subtle("written for another block",
           "setp.lt.u32 %p, %i, 64; @%p st.shared.u32 [%a], 1; ld.shared.u32 %d, [%a];",
           {"of block 1", "nothing has written"});
    subtle("read before a write",
           "st.shared.u32 [%a], 1;\nxor.b32 %a, %a, 128; ld.shared.u32 %d, [%a];",
           {"k.ptx:4:22: error: thread 0", "race with a write by thread 32", "k.ptx:3:1: note"});
    subtle(
        "write after a read",
        "st.shared.u32 [%a], 1; bar.sync 0; ld.shared.u32 %d, [tile+160];\nst.shared.u32 [%a], 2;",
        {"k.ptx:4:1: error: thread 40", "race with a read", "k.ptx:3:36: note"});
    subtle("two writes", "st.shared.u32 [tile], %t;",
           {"thread 1 of", "race with a write by thread 0"});
    subtle(
        "fences with no signal between them",
        "setp.eq.u32 %p, %t, 0; @%p st.shared.u32 [tile], 1; membar.cta; ld.shared.u32 %d, [tile];",
        {"race"});
    subtle("past malloc", "call (%A), malloc, (16); st.u32 [%A+16], 1;",
           {"offset 16 of a block of 16"});
    subtle("after free", "call (%A), malloc, (16); call free, (%A); ld.u32 %d, [%A];", {"freed"});
    subtle("a name from C++", ".shared .b32 _ZZ1kE4sums; ld.shared.u32 %d, [_ZZ1kE4sums];",
           {"shared 'sums'"});
    subtle("a sum that is still growing",
           "st.shared.u32 [%a], 0; bar.sync 0; red.shared.add.u32 [tile], 1;"
           "ld.shared.u32 %d, [%a]; red.global.add.u32 [%at], %d;",
           {"race"});
    subtle("an unwritten vector", "ld.shared.v2.u32 {%c, %d}, [tile];", {"nothing has written"});
    subtle("within a warp", "st.shared.u32 [%a], 1; xor.b32 %a, %a, 4; ld.shared.u32 %d, [%a];",
           {"bar.warp.sync"});
  }

  void faults() {
    QFETCH(bool, needs_sanitizer);
    QFETCH(QString, body);
    QFETCH(QStringList, parts);
    Trial trial{.body = with_tile(body.toStdString()),
                .before =
                    ".func again() { call again; } .extern .func free(.param .b64 p);"
                    ".extern .func (.param .b64 r) malloc(.param .b64 n);",
                .shape = {{2}, {64}},
                .options = {.threads = 1}};
    if (needs_sanitizer) VERIFY_OK(run(trial));
    trial.options.sanitize = needs_sanitizer;
    const auto outcome = run(trial);
    for (const QString& part : parts) VERIFY_FAILS(outcome, part.toStdString());
    QCOMPARE(outcome.error().kind, FailureKind::fault);
  }

  void names_what_sizes_dynamic_shared_memory() {
    Trial trial{.body = "st.shared.u32 [pool], 1;", .before = ".extern .shared .b32 pool[];"};
    const std::string advice = "shared_bytes (Shared bytes in the window) sets the size of 'pool'";
    VERIFY_FAILS(run(trial), "it has 0 bytes; " + advice);
    trial.options.sanitize = true;
    trial.body = with_tile("st.shared.u32 [%a], 1; st.shared.u32 [pool], 1;");
    VERIFY_FAILS(run(trial), advice);
    trial.body = with_tile("st.shared.u32 [pool+-1024], 1;");
    QVERIFY(run(trial).error().text().find("shared_bytes") == std::string::npos);
  }

  void stops_one_byte_past_the_end_data() {
    QTest::addColumn<QString>("access");
    QTest::addColumn<int>("bytes");
    // %A is each thread's own element, and %B the last thread's.
    for (const auto& [access, bytes] : std::initializer_list<std::pair<const char*, int>>{
             {"ld.global.u8 %d, [%A];", 1},
             {"st.global.u16 [%A], 1;", 2},
             {"ld.global.u32 %d, [%A];", 4},
             {"ld.global.u32 %d, [%B];", 4},
             {"st.u32 [%A], 1;", 4},
             {"xor.b64 %A, %A, 12; ld.global.u32 %d, [%A];", 4},
             {"ld.volatile.global.u32 %d, [%A];", 4},
             {"atom.global.add.u32 %d, [%B], 1;", 4},
             {"red.max.u64 [%A], 1;", 8},
             {"ld.global.v4.u32 {%a, %b, %c, %d}, [%B];", 16},
             {"st.global.v2.u64 [%A], {%C, %C};", 16},
             {"cp.async.cg.shared.global [s], [%A], 16;", 16},
             {"cp.async.ca.shared.global [s], [%A], 8, 8;", 8},
             {"ld.const.u32 %d, [%A];", 4},
             {"ld.const.u32 %d, [%B];", 4},
             {"ld.const.v2.u32 {%c, %d}, [%A];", 8},
             {"cvta.const.u64 %A, %A; ld.u32 %d, [%A];", 4}}) {
      QTest::newRow(access) << access << bytes;
    }
  }

  void stops_one_byte_past_the_end() {
    QFETCH(QString, access);
    QFETCH(int, bytes);
    const auto with_size = [&](int size) {
      return run(
          {.body = fmt::format(".shared .align 16 .b8 s[16]; mov.u64 %B, v; mad.wide.u32 %A, "
                               "%t, {}, %B; add.u64 %B, %B, {};\n{}",
                               bytes, 31 * bytes, access.toStdString()),
           .before = fmt::format("{} .align 16 .b8 before[64], v[{}], after[64];",
                                 access.contains("const") ? ".const" : ".global", size)});
    };
    VERIFY_OK(with_size(32 * bytes));
    const auto outcome = with_size(32 * bytes - 1);
    VERIFY_FAILS(outcome, "k.ptx:3:");
    VERIFY_FAILS(outcome, "'v', out of bounds");
    QCOMPARE(outcome.error().kind, FailureKind::fault);
  }

  void counts_traffic_data() {
    QTest::addColumn<QString>("access");
    QTest::addColumn<int>("stride");
    QTest::addColumn<QList<int>>("needed_touched_conflicts");
    const auto row = [](const char* access, int stride, const QList<int>& counts) {
      QTest::addRow("%s every %d", access, stride) << access << stride << counts;
    };
    row("ld.global.u32 %d, [%A];", 4, {4, 4, 0});
    row("ld.global.u32 %d, [%A+4];", 4, {4, 5, 0});
    row("ld.global.u32 %d, [%A];", 0, {1, 1, 0});
    row("ld.global.u32 %d, [%A];", 8, {4, 8, 0});
    row("st.global.u8 [%A], 0;", 128, {1, 32, 0});
    row("ld.global.v2.u64 {%B, %C}, [%A];", 16, {16, 16, 0});
    row("ld.shared.u32 %d, [%a];", 4, {0, 0, 0});
    row("ld.shared.u32 %d, [%a];", 0, {0, 0, 0});
    row("ld.shared.u8 %d, [%a];", 1, {0, 0, 0});
    row("ld.shared.u32 %d, [%a];", 8, {0, 0, 1});
    row("ld.shared.u32 %d, [%a];", 128, {0, 0, 31});
    row("ld.shared.u32 %d, [%a];", 132, {0, 0, 0});
    row("ld.shared.v2.u64 {%B, %C}, [%a];", 16, {0, 0, 0});
    row("ld.shared.v2.u64 {%B, %C}, [%a];", 32, {0, 0, 4});
  }

  void counts_traffic() {
    QFETCH(QString, access);
    QFETCH(int, stride);
    QFETCH(QList<int>, needed_touched_conflicts);
    const auto outcome =
        run({.body = fmt::format(
                 ".shared .align 16 .b8 s[8192]; mov.u32 %a, s; mad.lo.u32 %a, %t, {0}, %a;"
                 "mad.wide.u32 %A, %t, {0}, %in;\n{1}",
                 stride, access.toStdString()),
             .options = {.profile = true},
             .in = std::vector<std::uint64_t>(1024)});
    VERIFY_OK(outcome);
    const LineProfile line = line_of(outcome->report, 3);
    QCOMPARE((QList{static_cast<int>(line.sectors_needed), static_cast<int>(line.sectors_touched),
                    static_cast<int>(line.bank_conflicts)}),
             needed_touched_conflicts);
    QCOMPARE(line.lane_addresses.at(31) - line.lane_addresses.at(0), 31 * stride);
  }

  void counts_work() {
    // In each of 3 blocks, the first warp splits 8 to 24 and the second, of 16 lanes, jumps whole.
    const auto outcome = run({.body = "setp.ge.u32 %p, %t, 8;\n"
                                      "@%p bra X;\n"
                                      "fma.rn.f32 %d, %a, %b, %b;\n"
                                      "X: @%p add.f32 %d, %a, %b;",
                              .shape = {{3}, {48}},
                              .options = {.threads = 2, .profile = true, .listings = true}});
    VERIFY_OK(outcome);
    const Report& report = outcome->report;
    QVERIFY(report.emulated);
    QCOMPARE(line_of(report, 3).executions, 6U);
    QCOMPARE(line_of(report, 3).active_lanes, 3U * 48);
    QCOMPARE(line_of(report, 3).divergent_branches, 3U);
    QCOMPARE(line_of(report, 4).executions, 3U);
    QCOMPARE(line_of(report, 4).active_lanes, 3U * 8);
    QCOMPARE(line_of(report, 5).active_lanes, 3U * 40);
    QCOMPARE(report.facts.at(0).value, 3.0 * (8 * 2 + 40));
    QCOMPARE(report.facts.at(1).value, 3.0 * 48 * 4);
    VERIFY_CONTAINS(report.listings.at(0).text, "@ptx.k(");
  }

  /// A listing holds the addresses of its own compile's constants, so two compiles never agree.
  void another_grid_uses_the_same_code_and_fresh_memory() {
    Trial trial{.body = "atom.add.u32 %a, [n], 1; mov.u32 %d, %nctaid.x; add.u32 %d, %d, %a;",
                .before = ".global .u32 n = 100;",
                .options = {.threads = 1, .listings = true}};
    const Outcome first = run(trial).value();
    trial.shape.grid = {3};
    const Outcome again = run(trial).value();
    QCOMPARE(first.out[0], 101U);
    QCOMPARE(again.out[0], 103U);
    QCOMPARE(again.report.listings.at(0).text, first.report.listings.at(0).text);
    trial.shape.block = {64};
    QVERIFY(run(trial).value().report.listings.at(0).text != first.report.listings.at(0).text);
  }

  void padding_cures_the_transpose() {
    for (const bool padded : {false, true}) {
      const auto example = padded ? "transpose_padded.toml" : "transpose.toml";
      const Captured result =
          testing::wattlab({"run", project_file("resources/examples/ptx") / example, "--once",
                            "--profile", "--sanitize"});
      const std::string text = result.output + result.errors;
      QVERIFY2(result.exit.succeeded(), text.c_str());
      QCOMPARE(text.find("bank conflicts cost") == std::string::npos, padded);
    }
  }

  void stops_the_corpus_faults() {
    SKIP_WITHOUT_CORPUS();
    const std::map<std::string, int> lines{
        {"global-overrun", 18}, {"misaligned", 18}, {"null-store", 19},      {"shared-overrun", 18},
        {"shared-race", 22},    {"trap", 19},       {"unwritten-shared", 18}};
    for (const auto& [name, line] : lines) {
      const Captured result =
          testing::wattlab({"run", *corpus("ptx-faults") / name / "case.toml", "--device", "cpu",
                            line == 19 ? "--once" : "--sanitize"});
      QCOMPARE(result.exit.code, 3);
      VERIFY_CONTAINS(result.errors, fmt::format("kernel.ptx:{}:", line));
    }
  }
};

QTEST_GUILESS_MAIN(ObserversTest)
#include "observers_test.moc"
