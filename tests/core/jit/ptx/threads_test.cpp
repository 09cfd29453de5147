// Kernels whose threads branch, wait, call and share. Each also has to satisfy the sanitizer.

#include <unistd.h>

#include <cstdio>

#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

using Answer = std::uint32_t (*)(std::uint32_t thread);

void add(const char* name, const Trial& trial, Answer answer) {
  QTest::newRow(name) << trial << answer;
}

void add_branches() {
  add("each lane has its own count of turns",
      {"L: add.u32 %d, %d, 3; setp.le.u32 %p, %d, %t; @%p bra L;"},
      [](std::uint32_t t) { return t / 3 * 3 + 3; });
  add("lanes meet again after a loop that is written last",
      {"bra L; E: activemask.b32 %d; bra X; L: add.u32 %d, %d, 1; setp.gt.u32 %p, %d, %t;"
       "@%p bra E; bra L; X:"},
      [](std::uint32_t) { return ~0U; });
  add("a loop with two ways in",
      {"and.b32 %a, %t, 1; setp.eq.u32 %p, %a, 0; @%p bra B; A: add.u32 %d, %d, 1;"
       "B: add.u32 %d, %d, 10; setp.lt.u32 %p, %d, 30; @%p bra A;"},
      [](std::uint32_t t) { return 32 + t % 2; });
  add("a table of branches",
      {"and.b32 %a, %t, 1; T: .branchtargets A, B; brx.idx %a, T; A: add.u32 %d, %d, 1;"
       "B: add.u32 %d, %d, 2;"},
      [](std::uint32_t t) { return 3 - t % 2; });
  add("a block whose rows do not fill warps",
      {.body = "mov.u32 %b, %tid.y; mov.u32 %c, %tid.z; mad.lo.u32 %d, %c, 3, %b;"
               "mad.lo.u32 %d, %d, 7, %t; mad.wide.u32 %at, %d, 4, %out;",
       .shape = {.block = {7, 3, 5}}},
      [](std::uint32_t t) { return t; });
  add("an index that wraps within a warp",
      {"add.u32 %a, %t, 0x7ffffff0; cvt.s64.s32 %A, %a; shr.u64 %A, %A, 63; cvt.u32.u64 %d, %A;"},
      [](std::uint32_t t) { return t / 16; });
}

void add_waits() {
  add("a lock that lanes of one warp contend for",
      {.body = R"(L: atom.cas.b32 %a, [lock], 0, 1; setp.ne.u32 %p, %a, 0; @%p bra L;
                  membar.gl; ld.u32 %b, [sum]; add.u32 %b, %b, 1; st.u32 [sum], %b; membar.gl;
                  atom.exch.b32 _, [lock], 0; red.add.u32 [done], 1;
                  W: ld.volatile.u32 %a, [done]; setp.lt.u32 %p, %a, 256; @%p bra W; ld.u32 %d, [sum];)",
       .before = ".global .u32 lock, sum, done;",
       .shape = {{4}, {64}}},
      [](std::uint32_t) { return 256U; });
  add("a lock in shared memory",
      {.body =
           R"(.shared .u32 lock, sum; st.shared.u32 [lock], 0; st.shared.u32 [sum], 0; bar.sync 0;
                  L: atom.shared.cas.b32 %a, [lock], 0, 1; setp.ne.u32 %p, %a, 0; @%p bra L;
                  membar.cta; ld.shared.u32 %b, [sum]; add.u32 %b, %b, 1; st.shared.u32 [sum], %b;
                  membar.cta; atom.shared.exch.b32 _, [lock], 0; bar.sync 0; ld.shared.u32 %d, [sum];)",
       .shape = {.block = {96}}},
      [](std::uint32_t) { return 96U; });
  add("a barrier across more blocks than cores",
      {.body = "red.add.u32 [n], 1; L: ld.acquire.gpu.u32 %d, [n]; setp.lt.u32 %p, %d, 1280; @%p "
               "bra L;",
       .before = ".global .u32 n;",
       .shape = {{40}, {32}}},
      [](std::uint32_t) { return 1280U; });
  add("the shared memory that cooperative groups reserve",
      {".shared .u32 s; st.shared.u32 [s], 1; mov.u32 %a, %reserved_smem_offset_1;"
       "st.shared.u32 [%a], 2; bar.sync 0; ld.shared.u32 %d, [s];"},
      [](std::uint32_t) { return 1U; });
  add("threads leave before a barrier",
      {.body = "setp.ge.u32 %p, %t, 40; @%p exit; setp.lt.u32 %q, %t, 35;"
               "bar.red.popc.u32 %d, 0, %q; bar.red.and.pred %q, 0, !%p; @!%q mov.u32 %d, 0;",
       .shape = {.block = {100}}},
      [](std::uint32_t t) { return t < 40 ? 35U : 0; });
  add("warps that go round a loop of barriers together, and then leave one by one",
      {.body = R"(.shared .u32 s[4]; shr.u32 %a, %t, 5; mov.u32 %b, s; mad.lo.u32 %b, %a, 4, %b;
                  L: add.u32 %c, %c, 1; st.shared.u32 [%b], %c; bar.sync 0;
                  ld.shared.u32 %i, [s+12]; add.u32 %d, %d, %i; bar.sync 0;
                  sub.u32 %i, %c, 2; setp.lt.s32 %p, %i, %a; @%p bra L;)",
       .shape = {{5}, {128}}},
      [](std::uint32_t t) { return std::array{3U, 6U, 10U, 15U}[t % 128 / 32]; });
  add("the last warp diverges between two barriers",
      {.body = R"(.shared .u32 s; bar.sync 0; setp.ne.u32 %p, %t, 70; @%p bra X;
                  st.shared.u32 [s], 4; X: bar.sync 0; ld.shared.u32 %d, [s];)",
       .shape = {{5}, {96}}},
      [](std::uint32_t) { return 4U; });
  add("each block starts with an empty stack",
      {.body = "alloca.u64 %A, 300000; st.local.u32 [%A], %i; ld.local.u32 %d, [%A];",
       .shape = {{5}, {32}}},
      [](std::uint32_t t) { return t; });
  add("one barrier from two places",
      {".shared .u32 s; setp.eq.u32 %p, %t, 9; @%p bra A; barrier.sync 1; ld.shared.u32 %d, [s]; "
       "bra X;"
       "A: st.shared.u32 [s], 7; barrier.sync 1; X:"},
      [](std::uint32_t t) { return t == 9 ? 0 : 7U; });
  add("a producer arrives and a consumer waits",
      {.body = R"(.shared .u32 s; setp.lt.u32 %p, %t, 32; setp.ge.u32 %q, %t, 64;
                  @%q st.shared.u32 [s], 5; @%q bar.arrive 3, 64; @%p bar.sync 3, 64;
                  @%p ld.shared.u32 %d, [s];)",
       .shape = {.block = {96}}},
      [](std::uint32_t t) { return t < 32 ? 5U : 0; });
  add("an mbarrier after an asynchronous copy",
      {.body = R"(.shared .b64 m; .shared .align 8 .b32 s[2]; setp.eq.u32 %q, %t, 63;
                  @%q mbarrier.init.shared.b64 [m], 64; bar.sync 0;
                  @%q cp.async.ca.shared.global [s], [%in], 8, 1; cp.async.wait_all;
                  mbarrier.arrive.shared.b64 %A, [m];
                  L: mbarrier.test_wait.shared.b64 %p, [m], %A; @!%p bra L; ld.shared.u32 %d, [s];)",
       .shape = {.block = {64}},
       .in = {0x1234}},
      [](std::uint32_t) { return 0x34U; });
}

void add_exchanges() {
  add("a shuffle from both sides of a branch",
      {"setp.lt.u32 %p, %t, 16; @%p bra A; add.u32 %a, %t, 100; shfl.sync.bfly.b32 %d, %a, 16, 31, "
       "-1;"
       "shfl.sync.idx.b32 %b, %a, 0, 31, -1; bra X;"
       "A: shfl.sync.bfly.b32 %d, %t, 16, 31, -1; shfl.sync.idx.b32 %b, %t, 0, 31, -1; X:"},
      [](std::uint32_t t) { return t < 16 ? t + 116 : t - 16; });
  for (const Dim3 block : {Dim3{64}, Dim3{16, 4}, Dim3{8, 8}}) {
    add(fmt::format("addresses that turn out consecutive in rows of {}", block.x).c_str(),
        {.body = "ld.u32 %b, [%in]; mov.u32 %a, %tid.y; mad.lo.u32 %i, %a, %b, %t;"
                 "mad.wide.u32 %at, %i, 4, %out;"
                 ".shared .u32 s[64]; mov.u32 %a, s; xor.b32 %b, %i, 16; mad.lo.u32 %b, %b, 4, %a;"
                 "st.shared.u32 [%b], %i; bar.sync 0;"
                 "xor.b32 %b, %i, 32; mad.lo.u32 %b, %b, 4, %a; ld.shared.u32 %d, [%b];",
         .shape = {.block = block},
         .in = {block.x}},
        [](std::uint32_t t) { return t ^ 48; });
  }
  add("segments of a shuffle", {"shfl.sync.up.b32 %d|%p, %t, 3, 0x1800, -1; @!%p mov.u32 %d, 99;"},
      [](std::uint32_t t) { return t % 8 < 3 ? 99 : t - 3; });
  add("a shuffle from a lane that is elsewhere gives 0",
      {"add.u32 %a, %t, 1; shfl.sync.idx.b32 %b, %a, 0, 31, -1; setp.ge.u32 %p, %t, 8; @%p bra X;"
       "shfl.sync.down.b32 %d, %a, 4, 31, 0xff; X:"},
      [](std::uint32_t t) { return t < 4 ? t + 5 : 0; });
  add("a shuffle from a lane that has exited gives 0",
      {"add.u32 %a, %t, 1; setp.ge.u32 %p, %t, 20; @%p ret; mul.lo.u32 %b, %t, 2; ld.u32 %c, [%in];"
       "add.u32 %b, %b, %c; shfl.sync.idx.b32 %d, %a, %b, 31, -1;"},
      [](std::uint32_t t) { return t < 20 && 2 * t % 32 < 20 ? 2 * t % 32 + 1 : 0; });
  add("a shuffle from outside the mask gives 0",
      {"and.b32 %b, %t, 16; shl.b32 %b, 0xffff, %b; shfl.sync.idx.b32 %d, %t, 3, 31, %b;"},
      [](std::uint32_t t) { return t < 16 ? 3U : 0; });
  add("a mask for each quarter",
      {"and.b32 %a, %t, 24; shl.b32 %a, 255, %a; redux.sync.add.u32 %d, %t, %a;"},
      [](std::uint32_t t) { return t / 8 * 64 + 28; });
  add("a ballot without the lanes that have left",
      {"setp.ge.u32 %p, %t, 20; @%p ret; vote.sync.ballot.b32 %d, !%p, -1;"},
      [](std::uint32_t t) { return t < 20 ? 0xfffffU : 0; });
  add("a match on 64 bits",
      {"shr.u32 %a, %t, 4; mov.b64 %A, {%d, %a}; match.any.sync.b64 %d, %A, -1;"},
      [](std::uint32_t t) { return t < 16 ? 0xffffU : 0xffff0000; });
  add("shared memory under bar.warp.sync",
      {".shared .b8 s[32]; mov.u32 %a, s; add.u32 %b, %a, %t; st.shared.u8 [%b], %t; bar.warp.sync "
       "-1;"
       "xor.b32 %b, %b, 1; ld.shared.u8 %d, [%b];"},
      [](std::uint32_t t) { return t ^ 1; });
}

void add_calls() {
  add("recursion to a depth of each lane's own",
      {.body = "call (%d), sum, (%t);",
       .before = R"(.func (.reg .b32 r) sum(.reg .b32 n) { .reg .pred z; .reg .b32 m;
                    mov.u32 r, 0; setp.eq.u32 z, n, 0; @z ret;
                    sub.u32 m, n, 1; call (r), sum, (m); add.u32 r, r, n; })"},
      [](std::uint32_t t) { return t * (t + 1) / 2; });
  add("function pointers",
      {.body = R"(and.b32 %a, %t, 1; mov.u64 %A, table; mad.wide.u32 %A, %a, 8, %A;
                  ld.const.u64 %A, [%A]; .param .b32 r; P: .callprototype (.param .b32 _) _;
                  call (r), %A, P; ld.param.b32 %d, [r];)",
       .before = R"(.func (.param .b32 r) f() { st.param.b32 [r], 4; }
                    .func (.param .b32 r) g() { st.param.b32 [r], 5; } .const .u64 table[2] = {f, g};)"},
      [](std::uint32_t t) { return 4 + t % 2; });
  add("one generic address is each thread's own local memory",
      {.body = ".local .b64 x; cvt.u64.u32 %B, %t; st.local.u64 [x], %B; cvta.local.u64 %A, x;"
               "call twice, (%A); ld.u8 %d, [%A];",
       .before = ".func twice(.reg .b64 p) { .reg .b64 v; ld.u64 v, [p]; add.u64 v, v, v; st.u64 "
                 "[p], v; }"},
      [](std::uint32_t t) { return 2 * t; });
  add("alloca",
      {"stacksave.u64 %B; alloca.u64 %A, 64; st.local.u32 [%A+60], %t; ld.local.u32 %d, [%A+60];"
       "stackrestore.u64 %B;"},
      [](std::uint32_t t) { return t; });
  add("malloc",
      {.body = "call (%A), malloc, (200000); st.u32 [%A], %t; bar.sync 0; ld.u32 %d, [%A];"
               "call free, (%A); bar.sync 0; call (%A), malloc, (250000); st.u32 [%A], %t;",
       .before = ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param "
                 ".b64 p);"},
      [](std::uint32_t t) { return t; });
}

/// Nothing that an earlier block, call or launch left may show.
void add_leftovers() {
  add("a register that is not set",
      {.body = "setp.ge.u32 %p, %i, 32; @%p bra X; ld.u32 %c, [%in]; X: mov.u32 %d, %c;",
       .shape = {{8}, {32}},
       .in = {7}},
      [](std::uint32_t t) { return t < 32 ? 7U : 0; });
  add("a register that only some lanes set from their index",
      {.body = "setp.ge.u32 %p, %i, 5; @%p bra X; add.u32 %c, %t, 1; X: mov.u32 %d, %c;",
       .shape = {{8}, {32}}},
      [](std::uint32_t t) { return t < 5 ? t + 1 : 0; });
  add("local memory that is not written",
      {.body =
           ".local .b32 x; ld.local.u32 %d, [x]; st.local.u32 [x], 1; call (%a), f; call (%a), f;"
           "and.b32 %d, %d, %a;",
       .before =
           ".func (.reg .b32 r) f() { .local .b32 y; ld.local.u32 r, [y]; st.local.u32 [y], 2; }",
       .shape = {{8}, {32}}},
      [](std::uint32_t) { return 0xcdcdcdcdU; });
  add("a launch that is replayed for its read of unwritten memory counts once",
      {.body =
           ".shared .b32 s; ld.shared.u32 %a, [s]; atom.add.u32 %d, [%at], 1; add.u32 %d, %d, 1;",
       .shape = {{8}, {32}},
       .launches = 2},
      [](std::uint32_t) { return 2U; });
  const std::string heap =
      ".extern .func (.param .b64 r) malloc(.param .b64 n); .global .u64 kept;";
  add("launches that leak",
      {.body = "call (%A), malloc, (100000); st.u32 [%A], %t; ld.u32 %d, [%A];",
       .before = heap,
       .launches = 1000},
      [](std::uint32_t t) { return t; });
  add("the heap lasts from one launch to the next",
      {.body =
           "ld.u64 %B, [kept]; call (%A), malloc, (4); st.u64 [kept], %A; setp.ne.u64 %p, %A, %B;"
           "selp.u32 %d, 1, 0, %p;",
       .before = heap,
       .shape = {.block = {1}},
       .launches = 2},
      [](std::uint32_t) { return 1U; });
  add("the heap starts again when the arguments do",
      {.body = "call (%A), malloc, (4); ld.u32 %d, [%A]; st.u32 [%A], 9; cvt.u32.u64 %a, %A;"
               "add.u32 %d, %d, %a;",
       .before = heap,
       .shape = {.block = {1}},
       .rounds = 3},
      [](std::uint32_t) { return 0U; });
}

void add_matrices() {
  // Row g of A is all g, and column g of B all 1, so that row g of the product is 16 g.
  add("mma",
      {"shr.u32 %a, %t, 2; mul.lo.u32 %a, %a, 0x01010101; mov.u32 %b, 0x01010101; mov.u32 %c, 1;"
       "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%d, %c}, {%a}, {%b}, {%c, %c};"},
      [](std::uint32_t t) { return t / 4 * 16 + 1; });
  // A and C are all ones, and B is all the number of the lane's octet.
  add("mma in octets",
      {"bfe.u32 %a, %t, 2, 2; cvt.rn.f32.u32 %a, %a; cvt.rn.f16x2.f32 %b, %a, %a;"
       "mov.u32 %a, 0x3c003c00; mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16"
       "{%d, %c, %c, %c}, {%a, %a}, {%b, %b}, {%a, %a, %a, %a};"
       "cvt.u16.u32 %ha, %d; cvt.rzi.u32.f16 %d, %ha;"},
      [](std::uint32_t t) { return t / 4 % 4 * 4 + 1; });
  add("ldmatrix, transposed and back",
      {".shared .align 16 .b32 s[32]; mov.u32 %a, s; mad.lo.u32 %b, %t, 4, %a; st.shared.u32 [%b], "
       "%t;"
       "bar.sync 0; mad.lo.u32 %b, %t, 16, %a; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 "
       "{%c}, [%b];"
       "movmatrix.sync.aligned.m8n8.trans.b16 %d, %c;"},
      [](std::uint32_t t) { return t; });
  add("wmma loads by row and stores by column",
      {".shared .align 32 .b32 s[64]; mov.u32 %a, s; mad.lo.u32 %a, %t, 4, %a; add.u32 %b, %t, 32;"
       "st.shared.u32 [%a], %t; st.shared.u32 [%a+128], %b; bar.sync 0;"
       "wmma.load.c.sync.aligned.row.m8n8k32.shared.s32 {%b, %c}, [s]; bar.sync 0;"
       "wmma.store.d.sync.aligned.col.m8n8k32.shared.s32 [s], {%b, %c}, 8; bar.sync 0;"
       "ld.shared.u32 %d, [%a];"},
      [](std::uint32_t t) { return t % 8 * 8 + t / 8; });
}

std::string string_variable(std::string_view name, std::string_view text) {
  std::string result = fmt::format(".global .b8 {}[] = {{", name);
  for (const char letter : text) result += fmt::format("{},", static_cast<int>(letter));
  return result + "0};";
}

}  // namespace

Q_DECLARE_METATYPE(Trial)
Q_DECLARE_METATYPE(Answer)

class ThreadsTest : public QObject {
  Q_OBJECT

 private slots:
  void gives_data() {
    QTest::addColumn<Trial>("trial");
    QTest::addColumn<Answer>("answer");
    add_branches();
    add_waits();
    add_exchanges();
    add_calls();
    add_leftovers();
    add_matrices();
  }

  void gives() {
    QFETCH(Trial, trial);
    QFETCH(Answer, answer);
    for (const bool observed : {false, true}) {
      trial.options = {.threads = 2, .sanitize = observed, .profile = observed};
      const auto outcome = run(trial);
      VERIFY_OK(outcome);
      for (std::uint32_t t = 0; t < outcome->out.size(); ++t) QCOMPARE(outcome->out[t], answer(t));
    }
  }

  void shared_memory_starts_the_same_in_every_block() {
    const auto outcome =
        run({.body = ".shared .b32 s; ld.shared.u32 %d, [s]; st.shared.u32 [s], 2;",
             .shape = {{8}, {32}}});
    VERIFY_OK(outcome);
    QCOMPARE(outcome->out, std::vector<std::uint32_t>(256, 0xcdcdcdcd));
  }

  void prints() {
    const Scratch scratch;
    std::fflush(stdout);
    const Descriptor terminal(dup(STDOUT_FILENO));
    QVERIFY(std::freopen(scratch.path("printed").c_str(), "w", stdout) != nullptr);
    const auto outcome =
        run({.body = R"(.local .align 8 .b8 args[32]; neg.s32 %a, %t; st.local.u32 [args], %a;
                        st.local.f64 [args+8], 2.5; mov.u64 %A, word; st.local.u64 [args+16], %A;
                        st.local.u64 [args+24], -1; cvta.local.u64 %B, args; mov.u64 %A, format;
                        call (%d), vprintf, (%A, %B);)",
             .before = string_variable("format", "%+03d|%-6.2f|%.2s|%llx%%\n") +
                       string_variable("word", "watt") +
                       ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);",
             .shape = {.block = {2}}});
    dup2(terminal.number(), STDOUT_FILENO);
    VERIFY_OK(outcome);
    QCOMPARE(outcome->out[0], 4U);
    QCOMPARE(read_file(scratch.path("printed"), 1000).value(),
             std::string("+00|2.50  |wa|ffffffffffffffff%\n-01|2.50  |wa|ffffffffffffffff%\n"));
  }

  void asserts() {
    const auto outcome =
        run({.body = "setp.eq.u32 %p, %t, 3; mov.u64 %A, m; mov.u64 %B, f;"
                     "@%p call __assertfail, (%A, %B, 12, %B, 1);",
             .before = string_variable("m", "x < 3") + string_variable("f", "k.cu") +
                       ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l,"
                       ".param .b64 n, .param .b64 c);"});
    VERIFY_FAILS(outcome, "thread 3 of block 0 fails the assertion `x < 3` at k.cu:12");
  }

  void passes_the_corpus_data() {
    SKIP_WITHOUT_CORPUS();
    QTest::addColumn<QString>("experiment");
    for (const char* part : {"ptx", "ptx-hopper"}) {
      for (const auto& folder : fs::directory_iterator(*corpus(part))) {
        const std::string name = folder.path().filename();
        if (name.starts_with("bench-")) continue;
        QTest::addRow("%s/%s", part, name.c_str())
            << QString::fromStdString(folder.path() / "case.toml");
      }
    }
  }

  void passes_the_corpus() {
    QFETCH(QString, experiment);
    for (const char* flag : {"--json", "--sanitize"}) {
      const Captured result =
          testing::wattlab({"run", experiment.toStdString(), "--device", "cpu", "--once", flag});
      QVERIFY2(result.exit.succeeded(), (result.output + result.errors).c_str());
    }
  }
};

QTEST_GUILESS_MAIN(ThreadsTest)
#include "threads_test.moc"
