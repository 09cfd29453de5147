// Races in global memory, unwritten shared memory, divergent barriers, and the sanitizer's warnings
// and budget.

#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

/// With no `finding`, there must not even be a warning.
void verify(const Result<Outcome>& outcome, const QString& finding) {
  if (finding.isEmpty()) {
    VERIFY_OK(outcome);
    QVERIFY(outcome->report.diagnostics.empty());
  } else {
    VERIFY_FAILS(outcome, finding.toStdString());
    QCOMPARE(outcome.error().kind, FailureKind::fault);
  }
}

/// Four blocks of 64 threads run it. %p holds in the first of each, and %q in the first of all.
void row(const char* name, QString body, const char* finding = "") {
  body.replace("UNLOCK", "atom.exch.b32 _, [flag], 0;")
      .replace("LOCK", "L: atom.cas.b32 %a, [flag], 0, 1; setp.ne.u32 %q, %a, 0; @%q bra L;")
      .replace("WAIT", "W: ld.volatile.u32 %a, [flag]; setp.eq.u32 %p, %a, 0; @%p bra W;")
      .replace("ADD", "ld.u32 %b, [v]; add.u32 %b, %b, 1; st.u32 [v], %b;")
      .replace("ELECT", "atom.add.u32 %a, [flag], 1; setp.ne.u32 %q, %a, 3; @%q ret;");
  QTest::newRow(name) << body << finding;
}

void add_races() {
  row("between blocks", "@!%p ret;\nADD",
      "k.ptx:3:1: error: thread 0 of block 1 reads 4 bytes at offset 0 of 'v' in a race with a "
      "write by thread 0 of block 0");
  row("the other line", "ld.u32 %d, [%at+256];\n",
      "k.ptx:2:47: note: thread 0 of block 0 reads it here");
  row("within a warp", "@!%q ld.u32 %d, [%out];", "race with a read by thread 1: no barrier or");
  row("one value each", "st.u32 [v], %i;", "thread 1 of block 0 writes");
  row("whole lines", "mad.wide.u32 %at, %t, 4, %out; mov.u32 %d, %ctaid.x;",
      "thread 0 of block 1 writes");
  row("a byte of a word", "st.u32 [%at], 1; bar.sync 0; @%p ld.u8 %d, [%out+23]; ret;",
      "write by thread 5 of block 0");
  row("a word of a vector", "@%q st.v4.u32 [v], {%t, %t, %t, %t}; @%p ld.u32 %d, [v+12];",
      "offset 12 of 'v' in a race");
  row("a reader among many",
      "ld.u32 %d, [v]; bar.sync 0; setp.eq.u32 %q, %i, 255; @%q st.u32 [v], 1;",
      "read by thread 0 of block 0");
  row("zeroing a sum", "@!%p ret; @%q st.u32 [v], 0; red.add.u32 [v], 1;", "block 1 updates");
  row("reading a sum", "@!%p ret; atom.add.u32 %a, [v], 1; ld.u32 %d, [v];", "race with a read");
  row("reading a maximum", "@!%p ret; red.max.u32 [v], %i; ld.u32 %d, [v];", "race with a read");
  row("a fence alone", "@!%p ret; membar.gl; ADD membar.gl;", "race");
  row("a lock with no fence", "@!%p ret; LOCK ADD UNLOCK", "race");
  row("a lock with the block's fence", "@!%p ret; LOCK membar.cta; ADD membar.cta; UNLOCK", "race");
  row("a fence after the signal", "@!%p ret; LOCK ADD UNLOCK membar.gl;", "race");
  row("another thread's fence",
      "setp.eq.u32 %q, %i, 1; @%q st.u32 [v], 1; @!%p ret; membar.gl; ELECT ld.u32 %d, [v];",
      "race");
}

void add_correct_code() {
  row("a lock with fences", "LOCK membar.gl; ADD membar.gl; UNLOCK");
  row("a lock that a plain store frees", "@!%p ret; LOCK ADD membar.gl; st.u32 [flag], 0;");
  row("acquire and release",
      "L: atom.acquire.gpu.exch.b32 %a, [flag], 1; setp.ne.u32 %q, %a, 0; @%q bra L; ADD "
      "atom.release.gpu.exch.b32 _, [flag], 0;");
  row("a lock for a whole block",
      "@!%p bra X; LOCK X: bar.sync 0; mad.wide.u32 %A, %t, 4, %out; st.u32 [%A], %i; bar.sync 0;"
      "@!%p ret; membar.gl; UNLOCK ret;");
  row("a flag from the last block",
      "setp.eq.u32 %q, %i, 255; @%q st.u32 [v], 1; @%q membar.gl; @%q st.volatile.u32 [flag], 1;"
      "WAIT ld.u32 %d, [v];");
  row("a flag that another warp passes on",
      "setp.ge.u32 %p, %i, 64; @%p bra FAR; @%q st.u32 [v], 1; @%q st.release.cta.u32 [v+4], 1;"
      "setp.ne.u32 %q, %i, 32; @%q ret; N: ld.acquire.cta.u32 %a, [v+4]; setp.eq.u32 %q, %a, 0;"
      "@%q bra N; st.release.gpu.u32 [flag], 1; FAR: WAIT ld.u32 %d, [v];");
  row("a flag that one lane waits for",
      "@%q st.u32 [v], 1; @%q st.release.gpu.u32 [flag], 1; mov.u32 %a, %laneid;"
      "setp.ne.u32 %p, %a, 0; @%p bra X; WAIT X: bar.warp.sync -1; ld.u32 %d, [v];");
  row("the last block",
      "st.u32 [%at], %i; membar.gl; bar.sync 0; @!%p ret; ELECT ld.u32 %d, [%out+20]; st.u32 "
      "[flag], 0;");
  row("a barrier",
      "st.u32 [%at], %i; bar.sync 0; xor.b64 %A, %at, 128; ld.u32 %d, [%A]; bar.sync 0;");
  row("a shuffle",
      "st.u32 [%at], %i; shfl.sync.bfly.b32 %a, %t, 1, 31, -1; xor.b64 %A, %at, 4; ld.u32 %d, [%A];"
      "bar.warp.sync -1;");
  row("neighbouring bytes", "mad.wide.u32 %A, %i, 1, %out; st.u8 [%A], %i; ret;");
  row("one value for all", "st.u32 [v], 1; ld.u32 %d, [v];");
  row("compare and swap",
      "ld.u32 %a, [v]; L: add.u32 %b, %a, 1; atom.cas.b32 %c, [v], %a, %b; setp.ne.u32 %q, %a, %c;"
      "mov.u32 %a, %c; @%q bra L;");
  row("a look before a maximum",
      "ld.u32 %a, [v]; setp.lt.u32 %q, %a, %i; @%q red.max.u32 [v], %i;");
  row("memory that malloc gives again",
      "call (%A), malloc, (4); st.u32 [%A], %i; call free, (%A);");
  row("the memory that cooperative groups reserve",
      "mov.u32 %a, %reserved_smem_offset_1; red.shared.and.b32 [%a], 1;");
}

void add_unwritten_reads() {
  const auto read = [](const char* name, const QString& rest, const char* finding = "") {
    row(name, ".shared .align 8 .b32 s[2]; st.shared.u32 [s], 1; bar.sync 0;\n" + rest, finding);
  };
  const char* found =
      "k.ptx:3:1: error: thread 0 of block 0 reads 4 bytes at offset 4 of shared 's'";
  read("an unwritten element of a vector is dropped", "ld.shared.v2.u32 {%d, %c}, [s];");
  read("an unwritten value is not selected",
       "ld.shared.u32 %c, [s+4]; setp.gt.u32 %p, %t, 99; selp.u32 %d, %c, 1, %p;");
  read(
      "it is dropped by a kernel that counts and allocates",
      "ld.shared.u32 %c, [s+4]; atom.add.u32 %d, [v], 1; call (%A), malloc, (8); st.u64 [%A], %A;");
  read("it is a flag", "ld.shared.u32 %c, [s+4]; setp.ne.u32 %p, %c, 0; selp.u32 %d, 1, 0, %p;",
       found);
  read("it starts a maximum", "ld.shared.u32 %c, [s+4]; max.s32 %d, %c, 1;", found);
  read("it is multiplied by zero", "ld.shared.f32 %c, [s+4]; mul.f32 %d, %c, 0.0; abs.f32 %d, %d;",
       found);
  read("it is an index", "ld.shared.u32 %c, [s+4]; mad.wide.u32 %A, %c, 4, %in; ld.u32 %c, [%A];",
       found);
  read("it decides whether a loop ends",
       "ld.shared.u32 %c, [s+4]; setp.eq.u32 %p, %c, 0; L: @%p bra L;", found);
}

}  // namespace

class SanitizerTest : public QObject {
  Q_OBJECT

 private slots:
  void finds_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("finding");
    add_races();
    add_correct_code();
    add_unwritten_reads();
  }

  void finds() {
    QFETCH(QString, body);
    QFETCH(QString, finding);
    verify(run({.body = "setp.eq.u32 %p, %t, 0; setp.eq.u32 %q, %i, 0; " + body.toStdString(),
                .before = ".global .align 16 .u32 v[4], flag;"
                          ".extern .func free(.param .b64 p);"
                          ".extern .func (.param .b64 r) malloc(.param .b64 n);",
                .shape = {{4}, {64}},
                .options = {.threads = 2, .sanitize = true},
                .more_words = 64}),
           finding);
  }

  void divergent_barriers_data() {
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("finding");
    // %p holds in the first 40 of 96 threads. LOOP … AGAIN runs three times, counting in %c.
    const auto row = [](const char* name, const char* body, const char* finding = "") {
      QTest::newRow(name) << body << finding;
    };
    row("skipped in a loop", "LOOP @!%p bra X;\nbar.sync 0; X: AGAIN",
        "k.ptx:3:1: error: thread 40 of block 0 skips this barrier, where thread 0 waits");
    row("guarded in a loop", "LOOP @%p bar.sync 0; AGAIN", "thread 40 of block 0 skips");
    row("in the other arm", "LOOP @%p bra Y; mov.u32 %d, 1; bra X; Y: bar.sync 0; X: AGAIN",
        "skips");
    row("by one block", "setp.ne.u32 %p, %i, 101; LOOP @%p barrier.sync.aligned 0; AGAIN",
        "thread 5 of block 1 skips");
    row("with a vote", "LOOP @%p bar.red.popc.u32 %d, 0, %p; AGAIN", "skips");
    row("met at the next", "@%p bar.sync 0;\nbar.sync 0;",
        "thread 0 of block 0 waits here, and thread 40 at another barrier");
    row("the only one, with a store after it",
        "@!%p bra X; mov.u32 %d, 1; bar.sync 0; X:", "skips");
    row("the only one, guarded", "@%p bar.sync 0;", "skips");
    row("a count, from two places in a warp", "@%p bar.sync 1, 96; @!%p bar.sync 1, 96;",
        "thread 32 of block 0 waits here, and thread 40 at another");
    row("a count, from a place for each warp",
        "setp.lt.u32 %p, %t, 32; @%p bar.sync 1, 96; @!%p bar.sync 1, 96;");
    row("a tail that is merged with an early return", "@!%p bra X; bar.sync 0; mov.u32 %d, 1; X:");
    row("nothing after it", "@%p bar.sync 0; ret;");
    row("early return", "@!%p ret; LOOP bar.sync 0; AGAIN");
    row("branch to the end", "@!%p bra X; LOOP bar.sync 0; AGAIN X:");
    row("return from a loop", "LOOP bar.sync 0; @!%p ret; AGAIN");
    row("skipped by all", "LOOP setp.eq.u32 %q, %c, 1; @%q bar.sync 0; AGAIN");
    row("skipped by all, then a return",
        "LOOP setp.ne.u32 %q, %c, 0; @%q bar.sync 0; @!%p ret; AGAIN");
    row("after a branch", "LOOP @!%p bra X; mov.u32 %d, 1; X: bar.sync 0; AGAIN");
    row("with a count", "setp.lt.u32 %p, %t, 64; LOOP @%p bar.sync 1, 64; AGAIN bar.sync 0;");
    row("not aligned", "@%p barrier.sync 0; @!%p barrier.sync 0;");
  }

  void divergent_barriers() {
    QFETCH(QString, body);
    QFETCH(QString, finding);
    body.replace("LOOP", "mov.u32 %c, 0; L:")
        .replace("AGAIN", "add.u32 %c, %c, 1; setp.lt.u32 %q, %c, 3; @%q bra L;");
    const auto outcome = run({.body = "setp.lt.u32 %p, %t, 40; " + body.toStdString(),
                              .shape = {{3}, {96}},
                              .options = {.threads = 2, .sanitize = true}});
    verify(outcome, finding);
  }

  void warns_once_of_a_shuffle_from_an_absent_lane() {
    const auto outcome = run({.body = "setp.ge.u32 %p, %t, 8; @%p ret;\n"
                                      "shfl.sync.bfly.b32 %d, %t, 4, 31, 0xff;\n"
                                      ".loc 1 9 0 shfl.sync.down.b32 %d, %t, 4, 31, 0xff;\n"
                                      ".loc 1 9 0 shfl.sync.down.b32 %d, %t, 2, 31, 0xff;",
                              .before = ".file 1 \"k.cu\"",
                              .shape = {{3}, {32}},
                              .options = {.sanitize = true}});
    VERIFY_OK(outcome);
    QCOMPARE(outcome->report.diagnostics.size(), 1U);
    VERIFY_CONTAINS(to_string(outcome->report.diagnostics[0]),
                    "k.ptx:4:12: warning: thread 4 of block 0 shuffles from lane 8");
  }

  void gives_up_after_its_steps() {
    // Each of 6 warps runs the 9 instructions of the harness and 3 in each of 100 turns.
    constexpr std::uint64_t steps = std::uint64_t{6} * (9 + 3 * 100);
    Trial trial{.body = "L: add.u32 %d, %d, 1; setp.lt.u32 %p, %d, 100; @%p bra L;",
                .shape = {{3}, {64}},
                .launches = 2};
    for (const int threads : {1, 3}) {
      trial.options = {.threads = threads, .sanitize = true, .step_limit = steps};
      VERIFY_OK(run(trial));
      trial.options.step_limit = steps - 1;
      const auto outcome = run(trial);
      VERIFY_FAILS(outcome, "gives up");
      QCOMPARE(outcome.error().kind, FailureKind::timeout);
    }
    trial.options.sanitize = false;
    VERIFY_OK(run(trial));
  }

  void gives_up_on_endless_loops() {
    for (const char* body : {"L: bra L;", "L: membar.gl; bra L;", "L: bar.sync 0; bra L;"}) {
      const auto outcome = run({.body = body, .options = {.sanitize = true, .step_limit = 1000}});
      VERIFY_FAILS(outcome, "k.ptx:");
      QCOMPARE(outcome.error().kind, FailureKind::timeout);
    }
  }
};

QTEST_GUILESS_MAIN(SanitizerTest)
#include "sanitizer_test.moc"
