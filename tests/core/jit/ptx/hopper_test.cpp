#include <functional>

#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

// Each of these is one line. %own is the thread's word of `s`, and %p holds in thread 0.
const std::string start =
    ".shared .align 1024 .b32 s[256]; .shared .align 8 .b64 bar[2]; .reg .b32 %own, %rank; "
    ".reg .f32 %f<4>; mov.u32 %own, s; mad.lo.u32 %own, %t, 4, %own; setp.eq.u32 %p, %t, 0; "
    "mov.u32 %rank, %cluster_ctarank; @%p mbarrier.init.shared.b64 [bar], 1;";
const std::string barrier = "bar.sync 0;";
const std::string sync_cluster = "barrier.cluster.arrive; barrier.cluster.wait;";
const std::string fence = "fence.proxy.async;";
const std::string await_phase =
    "{ again: mbarrier.try_wait.parity.shared.b64 %q, [bar], 0; @!%q bra again; }";
const std::string load = "ld.shared.u32 %d, [%own];";
const std::string store = "st.shared.u32 [%own], %t;";
const std::string fetch =
    "@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%in], 256, [bar];";
const std::string fetch_word =
    "mad.wide.u32 %A, %t, 4, %in; cp.async.ca.shared.global [%own], [%A], 4;";
const std::string load_other = "xor.b32 %a, %own, 128; ld.shared.u32 %d, [%a];";
const std::string send_back =
    "@%p cp.async.bulk.global.shared::cta.bulk_group [%out], [s], 256; "
    "cp.async.bulk.commit_group;";
const std::string sent = "cp.async.bulk.wait_group 0;";
const std::string product =
    "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
    "{%f0, %f1, %f2, %f3}, {%t, %t, %t, %t}, 0x80000, 0, 1, 1, 0; wgmma.commit_group.sync.aligned;";
const std::string multiplied = "wgmma.wait_group.sync.aligned 0;";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string expect(int bytes) {
  return fmt::format("@%p mbarrier.arrive.expect_tx.shared.b64 _, [bar], {};", bytes);
}

/// Builds a map of u32 at `map` in global memory. The innermost dimension is the first.
std::string make_map(std::string_view tensor, const std::vector<int>& sizes,
                     const std::vector<int>& box, int swizzle_mode = 0, int step = 1) {
  std::string code;
  const auto set = [&](std::string_view field, std::string_view type, const auto& value) {
    code +=
        fmt::format("@%p tensormap.replace.tile.{}.global.b1024.{} [map], {};", field, type, value);
  };
  set("global_address", "b64", tensor);
  set("rank", "b32", sizes.size() - 1);
  set("elemtype", "b32", 2);
  set("swizzle_mode", "b32", swizzle_mode);
  for (std::size_t i = 0, stride = 4; i < sizes.size(); ++i) {
    set("global_dim", "b32", fmt::format("{}, {}", i, sizes[i]));
    set("box_dim", "b32", fmt::format("{}, {}", i, box[i]));
    set("element_stride", "b32", fmt::format("{}, {}", i, i == 1 ? step : 1));
    set("global_stride", "b64", fmt::format("{}, {}", i, stride *= sizes[i]));
  }
  return code + "mov.u64 %D, map; fence.proxy.tensormap::generic.release.gpu;";
}
const std::string acquire_map = "fence.proxy.tensormap::generic.acquire.gpu [%D], 128;";

std::string fetch_tile(int rank, std::string_view corner) {
  return fmt::format(
      "@%p cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [s], "
      "[%D, {{{}}}], [bar];",
      rank, corner);
}

struct Lines {
  /// The first is on line 3.
  std::vector<std::string> lines;
  LaunchShape shape{.block = {64}};
};

const LaunchShape warpgroup{.block = {128}};
const LaunchShape pairs{.grid = {4}, .block = {64}, .cluster = Dim3{2}};

/// Word `i` of `in` is `1000 + i`.
Result<Outcome> run(const Lines& kernel, bool sanitize) {
  Trial trial{.body = start,
              .before = ".global .align 128 .b8 map[128];",
              .shape = kernel.shape,
              .options = {.sanitize = sanitize},
              .in = {}};
  for (const std::string& line : kernel.lines) trial.body += '\n' + line;
  for (std::uint64_t i = 1000; i < 1512; i += 2) trial.in.push_back(i | (i + 1) << 32);
  return testing::run(trial);
}

using Expected = std::function<std::uint32_t(std::uint32_t)>;

void computes_row(const char* name, const Lines& kernel, const Expected& expected) {
  QTest::newRow(name) << kernel << expected;
}

void finds_row(const char* name, const Lines& kernel, int line, const char* message) {
  QTest::newRow(name) << kernel << line << QString(message);
}

}  // namespace

Q_DECLARE_METATYPE(Lines)
Q_DECLARE_METATYPE(Expected)

class HopperTest : public QObject {
  Q_OBJECT

 private slots:
  void computes_data() {
    QTest::addColumn<Lines>("kernel");
    QTest::addColumn<Expected>("expected");
    const auto row = computes_row;
    row("bulk load", {{barrier, expect(256), fetch, await_phase, load}},
        [](auto i) { return 1000 + i; });
    row("bytes before their expect_tx", {{barrier, fetch, expect(256), await_phase, load}},
        [](auto i) { return 1000 + i; });
    row("bulk store", {{store, fence, barrier, send_back, sent, "exit;"}},
        [](auto i) { return i; });
    row("a fence after the barrier", {{store, barrier, fence, send_back, sent, "exit;"}},
        [](auto i) { return i; });
    row("all threads start the same store",
        {{store, fence, barrier, replaced(send_back, "@%p ", ""), sent, "exit;"}},
        [](auto i) { return i; });
    row("multimem on one GPU",
        {{"mad.wide.u32 %A, %t, 4, %in; multimem.st.relaxed.sys.global.u32 [%A], %t;",
          "multimem.red.relaxed.sys.global.add.u32 [%A], 5;",
          "multimem.ld_reduce.relaxed.sys.global.max.u32 %d, [%A];"}},
        [](auto i) { return i + 5; });
    row("bulk reduction",
        {{store, fence, barrier,
          "@%p cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [s], 256;",
          "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; exit;"},
         {.grid = {3}, .block = {64}}},
        [](auto i) { return i < 64 ? 3 * i : 0; });
    row("cp.async", {{fetch_word, "cp.async.wait_all;", barrier, load_other}},
        [](auto i) { return 1000 + (i ^ 32); });
    row("cp.async on an mbarrier",
        {{"@%p mbarrier.init.shared.b64 [bar], 64;", barrier, fetch_word,
          "cp.async.mbarrier.arrive.noinc.shared.b64 [bar]; cp.async.wait_all;", await_phase,
          load_other}},
        [](auto i) { return 1000 + (i ^ 32); });
    row("a box that overhangs on both sides",
        {{make_map("%in", {8, 3}, {16, 4}), acquire_map, barrier, expect(256),
          fetch_tile(2, "-4, -1"), await_phase, load}},
        [](auto i) {
          return i >= 16 && i % 16 >= 4 && i % 16 < 12 ? 1000 + (i / 16 - 1) * 8 + i % 16 - 4 : 0;
        });
    row("five dimensions, with a stride",
        {{make_map("%in", {4, 4, 2, 3, 3}, {4, 4, 2, 2, 2}, 0, 2), acquire_map, barrier,
          expect(256), fetch_tile(5, "0, 1, 0, 1, 1"), await_phase, load}},
        [](auto i) {
          return 1000 + i % 4 + (1 + i / 4 % 2 * 2) * 4 + i / 8 % 2 * 16 + (1 + i / 16 % 2) * 32 +
                 (1 + i / 32) * 96;
        });
    row("swizzle",
        {{make_map("%in", {32, 2}, {32, 2}, 3), acquire_map, barrier, expect(256),
          fetch_tile(2, "0, 0"), await_phase, load}},
        [](auto i) { return 1000 + (i < 32 ? i : i ^ 4); });
    row("a tile that is stored in part",
        {{make_map("%out", {50}, {64}), acquire_map, store, fence, barrier,
          "@%p cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%D, {8}], [s];",
          "cp.async.bulk.commit_group;", sent, "exit;"}},
        [](auto i) { return i >= 8 && i < 50 ? i - 8 : 0; });
    row("the next block's memory",
        {{"st.shared.u32 [%own], %i;", sync_cluster,
          R"(xor.b32 %a, %rank, 1;
             mapa.shared::cluster.u32 %a, %own, %a;
             ld.shared::cluster.u32 %d, [%a];)",
          "getctarank.shared::cluster.u32 %a, %a; mad.lo.u32 %d, %a, 1000, %d;", sync_cluster},
         pairs},
        [](auto i) { return (i ^ 64) + (i / 64 % 2 == 0 ? 1000 : 0); });
    row("multicast",
        {{expect(256), sync_cluster, "setp.eq.and.u32 %p, %rank, 1, %p;",
          R"(@%p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster
                 [s], [%in], 256, [bar], 3;)",
          await_phase, load, sync_cluster},
         pairs},
        [](auto i) { return 1000 + i % 64; });
    row("st.async and red.async",
        {{"st.shared.u32 [s+512], 0;", expect(512), sync_cluster,
          R"(xor.b32 %c, %rank, 1;
             mapa.shared::cluster.u32 %a, %own, %c;
             mapa.shared::cluster.u32 %b, bar, %c;)",
          R"(st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%a], %i, [%b];
             mapa.shared::cluster.u32 %a, s, %c;)",
          R"(red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%a+512], 1000, [%b];)",
          await_phase, load, "ld.shared.u32 %a, [s+512]; add.u32 %d, %d, %a;", sync_cluster},
         pairs},
        [](auto i) { return 64000 + (i ^ 64); });
    row("a remote mbarrier",
        {{sync_cluster,
          R"(xor.b32 %c, %rank, 1;
             mapa.shared::cluster.u32 %a, %own, %c;
             st.shared::cluster.u32 [%a], %i;)",
          barrier,
          R"(mapa.shared::cluster.u32 %b, bar, %c;
             @%p mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%b];)",
          await_phase, load},
         pairs},
        [](auto i) { return i ^ 64; });
    row("places in clusters of two dimensions",
        {{R"(mov.u32 %a, %ctaid.y;
             mad.wide.u32 %at, %a, 16, %at;
             mov.u32 %a, %clusterid.x;
             mov.u32 %b, %cluster_ctaid.y;)",
          R"(mad.lo.u32 %d, %a, 10, %rank;
             mad.lo.u32 %d, %b, 100, %d;
             mov.u32 %a, %cluster_nctarank;
             mad.lo.u32 %d, %a, 1000, %d;)"},
         {.grid = {4, 2}, .cluster = Dim3{2, 2}}},
        [](auto i) { return 4000 + i / 4 * 102 + i % 4 / 2 * 10 + i % 2; });
    row("atomics of 128 bits",
        {{R"(.reg .b128 %x, %y, %z;
             mad.wide.u32 %A, %t, 16, %in;
             ld.global.b128 %x, [%A];
             mov.u64 %B, 7;
             mov.b128 %y, {%B, %B};)",
          "atom.global.cas.b128 %z, [%A], %x, %y; atom.global.cas.b128 %z, [%A], %x, %x;",
          "atom.global.exch.b128 %z, [%A], %x; mov.b128 {%B, %C}, %z; cvt.u32.u64 %d, %C;"}},
        [](auto) { return 7; });
    row("elect",
        {{R"(setp.lt.u32 %q, %t, 5;
             @%q bra end;
             elect.sync %a|%q, 0xffffffe0;
             selp.u32 %d, 100, %a, %q;
             end:)"},
         {.block = {32}}},
        [](auto i) { return i < 5    ? 0
                            : i == 5 ? 100
                                     : 5; });
    row("stmatrix undoes ldmatrix",
        {{R"(mul.lo.u32 %a, %t, 16;
             add.u32 %b, %t, 32;
             stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%a], {%t, %b};)",
          "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%c, %d}, [%a]; add.u32 %d, %d, %c;"},
         {.block = {32}}},
        [](auto i) { return 2 * i + 32; });
    row("a buffer is free after wgmma's wait",
        {{store, fence, barrier, product, "mov.b32 %a, %f0;", multiplied, store,
          "and.b32 %d, %a, 0;"},
         warpgroup},
        [](auto) { return 0; });
    row("wgmma needs no fence after a wait and moves",
        {{store, fence, barrier, product, multiplied, "mov.b32 %a, %f0; mov.b32 %f0, %a;",
          replaced(product, "wgmma.fence.sync.aligned;", ""), multiplied, "and.b32 %d, %a, 0;"},
         warpgroup},
        [](auto) { return 0; });
    row("a barrier across the grid",
        {{R"(mov.u32 %a, %envreg1;
             mov.u32 %b, %envreg2;
             mov.b64 %A, {%b, %a};
             atom.add.u32 %a, [%A+4], 1;)",
          "spin: ld.acquire.gpu.u32 %d, [%A+4]; setp.lt.u32 %q, %d, 640; @%q bra spin;"},
         {.grid = {10}, .block = {64}}},
        [](auto) { return 640; });
  }

  void computes() {
    QFETCH(Lines, kernel);
    QFETCH(Expected, expected);
    for (const bool sanitize : {false, true}) {
      const auto outcome = run(kernel, sanitize);
      VERIFY_OK(outcome);
      for (std::uint32_t i = 0; i < outcome->out.size(); ++i)
        QCOMPARE(outcome->out[i], expected(i));
    }
  }

  void finds_data() {
    QTest::addColumn<Lines>("kernel");
    QTest::addColumn<int>("line");
    QTest::addColumn<QString>("message");
    const auto row = finds_row;
    const char* early = "before the wait for the copy";
    const char* refilled = "refilled while still in use";
    const char* count = "wrong expect_tx count";
    row("no wait for cp.async", {{fetch_word, "cp.async.commit_group;", barrier, load}}, 6, early);
    row("too few groups", {{fetch_word, "cp.async.commit_group; cp.async.wait_group 1;", load}}, 5,
        early);
    row("no commit", {{fetch_word, "cp.async.wait_group 0;", load}}, 5, early);
    row("a barrier before the wait",
        {{fetch_word, barrier, "cp.async.wait_all;",
          "and.b32 %a, %own, 127; ld.shared.u32 %d, [%a];"}},
        6, "a barrier must follow the wait");
    row("no wait for a bulk copy", {{barrier, expect(256), fetch, barrier, load}}, 7, early);
    row("the reader runs before the copy starts",
        {{barrier, "setp.eq.u32 %p, %t, 32; setp.lt.u32 %q, %t, 32;",
          "@%q ld.shared.u32 %a, [%own+4];", expect(256), fetch}},
        5, early);
    row("one warp waits",
        {{barrier, expect(256), fetch, "setp.ge.u32 %q, %t, 32; @%q bra skip;", await_phase,
          "skip:", load}},
        9, "has not waited on its mbarrier");
    row("wgmma before the wait", {{barrier, expect(256), fetch, product}, warpgroup}, 6, early);
    row("a store is read too soon",
        {{store, fence, barrier, send_back, "cp.async.bulk.wait_group.read 0;", barrier,
          "ld.global.u32 %d, [%at];"}},
        9, early);
    row("an accumulator is read",
        {{store, fence, barrier, product, "add.f32 %f0, %f0, %f1;"}, warpgroup}, 7,
        "reads an accumulator");
    row("or a copy of it",
        {{store, fence, barrier, product, "mov.b32 %a, %f2;", "wgmma.wait_group.sync.aligned 1;",
          "st.global.u32 [%at], %a;"},
         warpgroup},
        9, "reads an accumulator");
    row("or overwritten", {{store, fence, barrier, product, "mov.f32 %f0, 0.0;"}, warpgroup}, 7,
        "overwrites an accumulator");
    const std::string unfenced = replaced(product, "wgmma.fence.sync.aligned;", "");
    row("no wgmma.fence at first", {{store, fence, barrier, unfenced}, warpgroup}, 6,
        "its first wgmma with no wgmma.fence");
    row("nor after a write",
        {{store, fence, barrier, product, multiplied, "add.f32 %f0, %f0, %f1;", unfenced},
         warpgroup},
        9, "no wgmma.fence since an ordinary write");
    row("A changes under its wgmma",
        {{store, fence, barrier, product, "add.u32 %t, %t, 1;"}, warpgroup}, 7,
        "overwrites a register of the factor A");
    row("a store over wgmma's input", {{store, fence, barrier, product, barrier, store}, warpgroup},
        8, refilled);
    row("a store over a copy's source", {{store, fence, barrier, send_back, barrier, store}}, 8,
        refilled);
    row("a copy with no barrier after the reads",
        {{barrier, expect(256), fetch, await_phase, load, "setp.eq.u32 %p, %t, 32;", expect(256),
          fetch}},
        10, refilled);
    row("no fence before a bulk store", {{store, barrier, send_back}}, 5, "no proxy fence");
    row("no fence before wgmma", {{store, barrier, product}, warpgroup}, 5, "no proxy fence");
    row("a fence before the store", {{fence, store, barrier, send_back}}, 6, "no proxy fence");
    row("a fence in one warp", {{store, "@%p " + fence, barrier, send_back}}, 6, "no proxy fence");
    row("no fence before a load",
        {{"mad.wide.u32 %A, %t, 4, %in; st.global.u32 [%A], 0;", barrier, expect(256), fetch}}, 6,
        "no proxy fence");
    row("no fence for a map",
        {{make_map("%in", {64}, {64}), barrier, expect(256), fetch_tile(1, "0")}}, 6,
        "tensormap::generic.acquire");
    row("nor for a published copy of one",
        {{store, barrier,
          "mov.u64 %D, map; setp.lt.u32 %q, %t, 32; @%q tensormap.cp_fenceproxy.global.shared::cta."
          "tensormap::generic.release.gpu.sync.aligned [%D], [s], 128;",
          fetch_tile(1, "0")}},
        6, "tensormap::generic.acquire");
    row("blocks store different values to one place",
        {{"st.shared.u32 [%own], %i;", fence, barrier, send_back, sent, "exit;"},
         {.grid = {2}, .block = {64}}},
        6, "in a race");
    row("too many bytes", {{barrier, expect(512), fetch, await_phase}}, 4,
        "expects 512 bytes, but its copies bring 256");
    row("too few", {{barrier, expect(128), fetch, await_phase}}, 4, count);
    row("those of one copy of two",
        {{barrier, expect(256), fetch, replaced(fetch, "[s]", "[s+256]"), await_phase,
          "ld.shared.u32 %d, [%own+256];"}},
        4, "expects 256 bytes, but its copies bring 512");
    row("nobody arrives", {{barrier, await_phase}}, 4, "lacks 1 of 1 arrival");
    row("no barrier after init", {{"@%p mbarrier.arrive.shared.b64 _, [bar];", await_phase}}, 4,
        "in a race");
    row("no init", {{"mbarrier.arrive.shared.b64 _, [bar+8];"}}, 3, "has had no mbarrier.init");
    row("a race across blocks",
        {{store, barrier, "mapa.shared::cluster.u32 %a, %own, 0; ld.shared::cluster.u32 %d, [%a];",
          sync_cluster},
         pairs},
        5, "of shared 's' in block 0 in a race");
    row("a block that has exited",
        {{store, sync_cluster,
          "mapa.shared::cluster.u32 %a, %own, 0; ld.shared::cluster.u32 %d, [%a];"},
         pairs},
        5, "which has exited");
    row("no such block",
        {{"mapa.shared::cluster.u32 %a, %own, 2; st.shared::cluster.u32 [%a], 0;"}, pairs}, 3,
        "its cluster has 2 blocks");
    row("a cluster's barrier that one skips",
        {{"setp.eq.u32 %q, %rank, 0; @%q barrier.cluster.arrive;", "barrier.cluster.wait;"}, pairs},
        4, "can never complete");
    row("an odd size", {{barrier, replaced(fetch, "256", "20")}}, 4, "multiple of 16");
    row("past the buffer", {{barrier, replaced(fetch, "[%in]", "[%in+2000]")}}, 4, "out of bounds");
    row("no map", {{"mov.u64 %D, map;", fetch_tile(1, "0")}}, 4, "it holds no map");
    row("half a warpgroup", {{product}}, 3, "without the rest of a warpgroup");
  }

  void finds() {
    QFETCH(Lines, kernel);
    QFETCH(int, line);
    QFETCH(QString, message);
    const auto outcome = run(kernel, true);
    VERIFY_FAILS(outcome, message.toStdString());
    QCOMPARE(outcome.error().kind, FailureKind::fault);
    QVERIFY2(outcome.error().diagnostics.front().location.position.line == line,
             outcome.error().text().c_str());
  }

  void a_plain_run_explains_a_wait_that_cannot_end() {
    VERIFY_FAILS(
        run({{barrier, expect(512), fetch, await_phase}, {.grid = {5000}, .block = {64}}}, false),
        "expects 512 bytes, but its copies bring 256");
  }

  void takes_tensor_maps_from_the_experiment_data() {
    QTest::addColumn<QString>("parameter");
    QTest::addColumn<QString>("address");
    QTest::addColumn<QString>("value");
    QTest::addColumn<QString>("error");
    const QString map = "tensor_map = { of = 'x', box = [2, 4] }";
    const char* by_value = ", .param .align 64 .b8 p[128]";
    const char* of_parameter = "cvta.param.u64 %m, p;";
    QTest::newRow("by value") << by_value << of_parameter << "[[arg]]\nname = 'p'\n" + map << "";
    QTest::newRow("by pointer") << ", .param .u64 p" << "ld.param.u64 %m, [p];"
                                << "[[arg]]\nname = 'p'\n" + map << "";
    QTest::newRow("in a struct")
        << ", .param .align 64 .b8 p[192]" << "cvta.param.u64 %m, p; add.u64 %m, %m, 64;"
        << "[[arg]]\nname = 'p'\nfields = [{ type = 'i32', value = 1 }, { " + map + " }]" << "";
    QTest::newRow("in a variable")
        << "" << "cvta.const.u64 %m, g;" << "[[global]]\nname = 'g'\n" + map << "";
    const auto refused = [&](const char* name, const QString& from, const QString& to,
                             const char* error) {
      QTest::newRow(name) << by_value << of_parameter
                          << "[[arg]]\nname = 'p'\n" + QString(map).replace(from, to) << error;
    };
    refused("a short row", "4]", "3]", "tensor map p: a row of the box has 12 bytes");
    refused("a wide row", "4]", "16], swizzle = 32", "more than its swizzle of 32");
    refused("another rank", "2, ", "", "a size for each dimension of [3, 8]");
    refused("NaN in integers", "4]", "4], fill = 'nan'", "not u32");
  }

  void takes_tensor_maps_from_the_experiment() {
    QFETCH(QString, parameter);
    QFETCH(QString, address);
    QFETCH(QString, value);
    QFETCH(QString, error);
    const Scratch scratch;
    scratch.write("k.ptx",
                  fmt::format(R"(.version 8.0 .target sm_90 .address_size 64
        .const .align 64 .b8 g[128];
        .entry k(.param .u64 out {}) {{
          .shared .align 128 .b32 s[8]; .shared .b64 bar; .reg .b64 %m; .reg .pred %q; {}
          mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 32;
          cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%m, {{4, 2}}], [bar];
          {}
          ld.param.u64 %m, [out]; cp.async.bulk.global.shared::cta.bulk_group [%m], [s], 32;
          cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }})",
                              parameter.toStdString(), address.toStdString(), await_phase));
    const fs::path experiment = scratch.write("k.toml", R"(source = "k.ptx"
        cluster = [1]
        [[arg]]
        name = "x"
        type = "u32"
        shape = [3, 8]
        fill = "iota"
        [[arg]]
        name = "out"
        type = "u32"
        shape = [8]
        expect = [20, 21, 22, 23, 0, 0, 0, 0]
        )" + value.toStdString());
    const Captured result = testing::wattlab({"run", experiment, "--device", "cpu", "--once"});
    VERIFY_CONTAINS(result.errors, error.toStdString());
    QVERIFY2(result.exit.code == (error.isEmpty() ? 0 : 2), result.errors.c_str());
  }

  void copies_pixels_as_columns_data() {
    QTest::addColumn<QString>("map");
    QTest::addColumn<QString>("operands");
    QTest::addColumn<QString>("expected");
    QTest::addColumn<QString>("error");
    const QString padded = "box = [5, 2], lower_corner = [-1, -1], upper_corner = [-1, -1]";
    // The images have 2 rows of 3 pixels, and the channels of pixel p hold 2p and 2p + 1.
    QTest::newRow("from the padding") << padded << "-1, -1, 0}], [bar], {0, 1}"
                                      << "0, 0, 0, 1, 2, 3, 0, 0, 6, 7" << "";
    QTest::newRow("into the next image") << padded << "0, 0, 0}], [bar], {2, 1}"
                                         << "10, 11, 0, 0, 14, 15, 16, 17, 0, 0" << "";
    QTest::newRow("with a stride, past the last image")
        << padded + ", element_strides = [1, 1, 2, 1]" << "-1, -1, 1}], [bar], {1, 1}"
        << "12, 13, 16, 17, 18, 19, 22, 23, 0, 0" << "";
    const auto refused = [](const char* name, const QString& map, const char* from,
                            const char* error) {
      QTest::newRow(name) << map << from << "" << error;
    };
    const char* origin = "0, 0, 0}], [bar], {0, 0}";
    refused("outside the corners", padded, "2, 0, 0}], [bar], {0, 0}", "corners allow -1 to 1");
    refused("too few offsets", padded, "0, 0, 0}], [bar], {0}", "needs 2 offsets");
    refused("a tiled map", "box = [1, 1, 5, 2]", origin, "an im2col copy with a tiled tensor map");
    refused("one corner", "box = [5, 2], lower_corner = [0, 0]", origin, "each need 2 offsets");
    refused("a far corner", QString(padded).replace("-1]", "200]"), origin, "from -128 to 127");
  }

  void copies_pixels_as_columns() {
    QFETCH(QString, map);
    QFETCH(QString, operands);
    QFETCH(QString, expected);
    QFETCH(QString, error);
    const Scratch scratch;
    scratch.write("k.ptx", R"(.version 8.0 .target sm_90 .address_size 64
        .entry k(.param .u64 out, .param .align 64 .b8 p[128]) {
          .shared .align 128 .b64 s[10]; .shared .b64 bar; .reg .b64 %m; .reg .pred %q;
          mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 80;
          cvta.param.u64 %m, p;
          cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes
              [s], [%m, {0, )" +
                               operands.toStdString() + ";" + await_phase + R"(
          ld.param.u64 %m, [out]; cp.async.bulk.global.shared::cta.bulk_group [%m], [s], 80;
          cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; })");
    const fs::path experiment = scratch.write(
        "k.toml",
        fmt::format(R"(source = "k.ptx"
        arg = [{{ name = "x", type = "u64", shape = [2, 2, 3, 2], fill = "iota" }},
               {{ name = "out", type = "u64", shape = [10], expect = {} }},
               {{ name = "p", tensor_map = {{ of = "x", {} }} }}])",
                    error.isEmpty() ? "[" + expected.toStdString() + "]" : "0", map.toStdString()));
    const Captured result = testing::wattlab({"run", experiment, "--device", "cpu", "--once"});
    VERIFY_CONTAINS(result.errors, error.toStdString());
    QVERIFY2(result.exit.succeeded() == error.isEmpty(), (result.output + result.errors).c_str());
  }
};

QTEST_GUILESS_MAIN(HopperTest)
#include "hopper_test.moc"
