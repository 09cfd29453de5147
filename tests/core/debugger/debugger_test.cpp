// Breakpoints, steps and the state at a fault, and the lines that they and the profile are told in.

#include <nlohmann/json.hpp>

#include "core/experiment/experiment.h"
#include "core/kernel/debug.h"
#include "core/lab/lab.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using Json = nlohmann::json;

namespace {

constexpr int body = ptx_body_line;

/// `k(y)` with `code` from the line `body` on, in two blocks of 64 threads.
fs::path write_kernel(const Scratch& scratch, const std::string& code,
                      const std::string& after = "", const std::string& keys = "grid = [2]") {
  scratch.write("k.ptx", ptx_kernel(".reg .b32 %a, %b, %f; .reg .pred %p; " + code) + after);
  return scratch.write("k.toml",
                       "source = 'k.ptx'\nblock = [64]\n" + keys +
                           "\n[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [2, 32]\nfill = 0");
}

struct Answer {
  int code = 0;
  Json json;
  std::string errors;

  const Json& stop() const { return json.at("stopped"); }
  const Json& lanes(const char* name) const { return stop().at("registers").at(name); }
};

Answer run(const fs::path& file, const Command& flags) {
  Command command{"run", file, "--device", "cpu", "--once", "--json"};
  command.insert(command.end(), flags.begin(), flags.end());
  const Captured ran = testing::wattlab(command);
  return {ran.exit.code, Json::parse(ran.output), ran.errors};
}

fs::path example(const char* name) { return project_file("resources/examples/ptx") / name; }

const WarpRegister& register_of(const StoppedWarp& warp, std::string_view name) {
  return *std::ranges::find(warp.registers, name, &WarpRegister::name);
}

/// Lines 2 to 4 of k.cu, with a library's code inlined in the ways that compilers tell of it.
constexpr const char* marked_code = R"(.loc 1 2 3
mov.u32 %a, 1;
.loc 1 3 5
.loc 2 50 1, function_name $L, inlined_at 1 3 5
.loc 2 60 1, function_name $L, inlined_at 2 50 1
add.u32 %a, %a, 1;
.loc 1 4 3
add.u32 %a, %a, 1;
.loc 2 60 1, function_name $L, inlined_at 2 50 1
add.u32 %a, %a, 1;
.loc 2 70 1 // lib.h:70:1 @[ lib.h:80:2 @[ k.cu:5:7 ] ]
st.global.u32 [%y+OFFSET], %t;)";

fs::path write_marked(const Scratch& scratch, const char* offset) {
  std::string code = marked_code;
  code.replace(code.find("OFFSET"), 6, offset);
  scratch.write("k.cu", "void k() {\n  one();\n  two();\n  three();\n  store();\n}\n");
  return write_kernel(scratch, code,
                      ".file 1 \"/elsewhere/k.cu\"\n.file 2 \"/usr/include/lib.h\"\n");
}

/// Each block of a cluster of two writes the other's shared memory, which a bulk copy then stores.
fs::path write_cluster(const Scratch& scratch, int blocks, const std::string& last) {
  scratch.write("k.ptx", R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 y) .reqnctapercluster 2 { .reg .u32 %t, %a, %b; .reg .u64 %y; .reg .pred %p;
.shared .align 16 .u32 s[32]; ld.param.u64 %y, [y]; mov.u32 %t, %tid.x;
mov.u32 %b, %cluster_ctarank; xor.b32 %b, %b, 1; mov.u32 %a, s; mad.lo.u32 %a, %t, 4, %a;
mapa.shared::cluster.u32 %a, %a, %b; mov.u32 %b, %ctaid.x;
barrier.cluster.arrive; barrier.cluster.wait; st.shared::cluster.u32 [%a], %b;
fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;
setp.eq.u32 %p, %t, 5; mad.wide.u32 %y, %b, 128, %y;
@%p cp.async.bulk.global.shared::cta.bulk_group // to y
    [%y], [s], 128;
cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
)" + last + "\nret; }");
  return scratch.write("k.toml", fmt::format("source = 'k.ptx'\ngrid = [{0}]\nblock = [32]\n"
                                             "[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [{0}, 32]",
                                             blocks));
}

}  // namespace

class DebuggerTest : public QObject {
  Q_OBJECT

 private slots:
  void stops_where_the_conditions_hold() {
    // Before the third round's shift, in the second warp of the second block.
    const Answer ran = run(example("reduce.toml"),
                           {"--break", "47", "--block", "1", "--thread", "40,0,0", "--hit", "3"});
    QVERIFY2(ran.code == 0, ran.errors.c_str());
    QVERIFY(ran.stop()["line"] == 47 && ran.stop()["warp"] == 1 && ran.stop()["lane"] == 8);
    QVERIFY(ran.stop()["block"] == Json({1, 0, 0}) && ran.stop()["thread"] == Json({40, 0, 0}));
    QVERIFY(ran.lanes("%half") == Json(std::vector(32, 32)));
    QVERIFY(ran.lanes("%i")[8] == 256 + 40 && ran.lanes("%adds")[8] == false);
    QVERIFY(ran.lanes("%first")[0].is_null());
    QVERIFY(ran.stop()["shared"]["partial"][40] == ran.lanes("%sum")[8]);
  }

  void reads_bits_as_they_are_used() {
    const Scratch scratch;
    const Answer ran =
        run(write_kernel(scratch,
                         "cvt.rn.f32.u32 %f, %t; mul.f32 %f, %f, 0.5;\nsub.s32 %a, %t, 3;\n"
                         "mov.b32 %b, %f;\nst.global.u32 [%y], %b;"),
            {"--break", std::to_string(body + 3)});
    QVERIFY(ran.lanes("%f")[3] == 1.5 && ran.lanes("%b")[3] == 1.5 && ran.lanes("%a")[0] == -3);
    QVERIFY(ran.stop()["changed"].size() == 1 && ran.stop()["changed"]["%b"].size() == 32);
  }

  void refuses_data() {
    QTest::addColumn<QString>("flags");
    QTest::addColumn<QString>("message");
    QTest::newRow("comment") << "--break 26" << "the next that has one is 27";
    QTest::newRow("past the end") << "--break 900" << "the last that has one is 55";
    QTest::newRow("thread") << "--break 27 --thread 0,1" << "the block is 256 × 1 × 1";
    QTest::newRow("block") << "--break 27 --block 9999999" << "there is no block 9999999";
    QTest::newRow("index") << "--break 27 --block 1,x" << "--block: '1,x' is not";
    QTest::newRow("no line") << "--hit 2" << "need --break";
    QTest::newRow("word") << "--break here" << "--break takes LINE";
    QTest::newRow("file") << "--break k.cu:3" << "a breakpoint can be in reduce.ptx";
    QTest::newRow("buffer") << "--break totl[0]" << "did you mean total";
    QTest::newRow("element") << "--break total[1]" << "past the end";
  }
  void refuses() {
    QFETCH(QString, flags);
    QFETCH(QString, message);
    Command words;
    for (const QString& word : flags.split(' ')) words.push_back(word.toStdString());
    const Answer ran = run(example("reduce.toml"), words);
    QCOMPARE(ran.code, 2);
    VERIFY_CONTAINS(ran.errors, message.toStdString());
  }

  void runs_to_the_end_past_a_breakpoint_that_is_not_hit() {
    const Answer ran =
        run(example("reduce.toml"), {"--break", "47", "--block", "0", "--hit", "65"});
    QVERIFY(ran.code == 0 && !ran.json.contains("stopped"));
    QVERIFY(ran.json["outputs"].back()["matches"] == true);
    VERIFY_CONTAINS(ran.errors, "never comes to line 47 65 times");
  }

  void steps_through_a_branch_a_call_and_a_barrier() {
    const Scratch scratch;
    scratch.write("k.ptx", R"(.version 8.0
.target sm_80
.address_size 64
.func (.reg .u32 %out) twice(.reg .u32 %in) {
add.u32 %out, %in, %in;
ret; }
.entry k(.param .u64 y) { .reg .u32 %t, %a; .reg .pred %p;
mov.u32 %t, %tid.x; mov.u32 %a, 0;
setp.lt.u32 %p, %t, 56; @%p bra Join;
call (%a), twice, (%t);
Join: bar.sync 0;
ret; })");
    lab::Job job{.experiment = *lab::load_experiment(
                     scratch.write("k.toml",
                                   "source = 'k.ptx'\ngrid = [2]\nblock = [64]\n"
                                   "[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [1]")),
                 .device = "cpu"};
    lab::Lab lab;
    StoppedWarp warp;
    const auto move = [&](Motion motion) {
      DebugRequest request{.breakpoints = {{.line = 8, .thread = Index3{33}}}, .motion = motion};
      if (warp.line != 0) request.from = warp.moment;
      job.options.debug = std::make_shared<DebugRequest>(request);
      const lab::Run ran = lab.run(job);
      warp = ran.report.stopped ? *ran.report.stopped : StoppedWarp();
      return warp.line;
    };
    QCOMPARE(move(Motion::to_breakpoint), 8);
    QCOMPARE(move(Motion::by_instruction), 8);
    QCOMPARE(register_of(warp, "%t").changed, ~0U);
    QCOMPARE(move(Motion::by_line), 9);
    QVERIFY(register_of(warp, "%t").changed == 0 && warp.thread.x == 33);
    QCOMPARE(move(Motion::by_line), 10);
    QVERIFY(warp.active == 0xff000000 && warp.thread.x == 56);
    QCOMPARE(move(Motion::by_line), 5);
    QCOMPARE(register_of(warp, "%in").bits.at(31), 63U);
    QCOMPARE(move(Motion::by_line), 6);
    QCOMPARE(move(Motion::by_line), 11);
    QVERIFY(warp.active == ~0U && register_of(warp, "%a").changed == 0xff000000);
    QCOMPARE(register_of(warp, "%a").bits.at(31), 126U);
    QCOMPARE(move(Motion::stay), 11);
    QCOMPARE(move(Motion::by_line), 12);
    QVERIFY(warp.warp == 1 && warp.block.x == 0);
    QCOMPARE(move(Motion::by_line), 8);
    QCOMPARE(warp.block.x, 1U);
    QCOMPARE(move(Motion::to_breakpoint), 0);
  }

  void stops_and_steps_late_in_a_long_launch() {
    const Scratch scratch;
    const fs::path file =
        write_kernel(scratch,
                     "mov.u32 %b, %ctaid.x; mov.u32 %a, 0;\n"
                     "L: add.u32 %a, %a, 1; setp.lt.u32 %p, %a, 1000; @%p bra L;\n"
                     "add.u32 %a, %a, %b;\nst.global.u32 [%y], %a;",
                     "", "grid = [200]");
    QVERIFY(run(file, {"--break", "y[7]"}).lanes("%a")[7] == 1199);
    lab::Job job{.experiment = *lab::load_experiment(file), .device = "cpu"};
    lab::Lab lab;
    DebugRequest request{.breakpoints = {{.line = body + 2, .block = Index3{190}}}};
    for (const std::uint64_t sum : {1000, 1190}) {
      job.options.debug = std::make_shared<DebugRequest>(request);
      const std::shared_ptr<const StoppedWarp> warp = lab.run(job).report.stopped;
      QVERIFY(warp != nullptr);
      QCOMPARE(register_of(*warp, "%a").bits.at(0), sum);
      request.from = warp->moment;
      request.motion = Motion::by_line;
    }
  }

  void stops_at_the_last_store_of_an_element() {
    const Scratch scratch;
    const fs::path file = write_kernel(
        scratch, "st.global.u32 [%y], %t;\nsetp.eq.u32 %p, %t, 37;\n@%p st.global.u32 [%y], %t;");
    const Answer twice = run(file, {"--break", "y[1, 5]"});
    QVERIFY(twice.stop()["cause"] == "store" && twice.stop()["line"] == body + 2);
    QVERIFY(twice.stop()["block"][0] == 1 && twice.stop()["thread"][0] == 37);
    QVERIFY(run(file, {"--break", "y[36]"}).stop()["line"] == body);
    VERIFY_CONTAINS(run(write_kernel(scratch, ""), {"--break", "y[3]"}).errors,
                    "no store writes y[3]");
  }

  void has_the_state_at_a_fault_data() {
    QTest::addColumn<QString>("code");
    QTest::addColumn<QString>("keys");
    QTest::addColumn<int>("block");
    QTest::addColumn<int>("thread");
    const QString one = "grid = [1]";
    QTest::newRow("overrun") << "ld.global.u32 %a, [%y+8];" << one << 0 << 62;
    QTest::newRow("late in a large grid")
        << "mov.u32 %b, %ctaid.x; setp.eq.u32 %p, %b, 39000; @%p trap;" << "grid = [40000]" << 39000
        << 0;
    QTest::newRow("race") << "mov.u32 %b, %ctaid.x; st.global.u32 [%y], %b;" << "grid = [2]" << 1
                          << 0;
    QTest::newRow("unwritten") << ".shared .u32 s; ld.shared.u32 %b, [s]; st.global.u32 [%y], %b;"
                               << one << 0 << 0;
    QTest::newRow("read too early")
        << ".shared .u32 s; setp.eq.u32 %p, %t, 0; @%p ld.shared.u32 %b, [s];\n"
           "add.u32 %a, %a, 1; setp.eq.u32 %p, %t, 40; @%p st.shared.u32 [s], %a;"
        << one << 0 << 0;
    QTest::newRow("deadlock") << "setp.lt.u32 %p, %t, 32; @%p bar.sync 1, 64; @!%p bar.sync 2, 64;"
                              << one << 0 << 0;
  }
  void has_the_state_at_a_fault() {
    QFETCH(QString, code);
    QFETCH(QString, keys);
    QFETCH(int, block);
    QFETCH(int, thread);
    const Scratch scratch;
    const Answer ran = run(
        write_kernel(scratch, "add.u32 %a, %t, 100;\n" + code.toStdString() + "\nmov.u32 %a, 0;",
                     "", keys.toStdString()),
        {"--save", scratch.path("saved")});
    QVERIFY2(ran.code == 3 && ran.json.contains("stopped"), ran.errors.c_str());
    QVERIFY(ran.stop()["cause"] == "fault" && ran.stop()["line"] == body + 1);
    QVERIFY(ran.stop()["block"][0] == block && ran.stop()["thread"][0] == thread);
    QVERIFY(ran.lanes("%a")[thread % 32] == thread + 100);
    QVERIFY(!fs::exists(scratch.path("saved/y.npy")));
  }

  void stops_at_the_bulk_copy_that_wrote_an_element() {
    const Scratch scratch;
    const Answer ran = run(write_cluster(scratch, 4, ""), {"--break", "y[2, 30]"});
    QVERIFY2(ran.code == 0, ran.errors.c_str());
    QVERIFY(ran.stop()["line"] == 11 && ran.stop()["block"][0] == 2);
    QVERIFY(ran.stop()["thread"][0] == 5 && ran.stop()["shared"]["s"][30] == 3);
    QVERIFY(ran.stop()["instruction"].get<std::string>().ends_with("bulk_group [%y], [s], 128;"));
  }

  void replays_the_whole_cluster_of_a_late_fault() {
    const Scratch scratch;
    const Answer ran =
        run(write_cluster(scratch, 3000, "setp.eq.u32 %p, %b, 2901; @%p trap;"), {"--no-sanitize"});
    QVERIFY2(ran.code == 3, ran.errors.c_str());
    QVERIFY(ran.stop()["block"][0] == 2901 && ran.stop()["shared"]["s"][0] == 2900);
  }

  void shows_the_accumulators_and_the_tiles_of_a_wgmma() {
    const Answer ran = run(example("hopper_matmul.toml"),
                           {"--break", "85", "--block", "1,2", "--thread", "100", "--hit", "2"});
    QVERIFY2(ran.code == 0, ran.errors.c_str());
    QVERIFY(ran.lanes("%step")[4] == 1 && ran.lanes("%row")[4] == 128);
    QVERIFY(ran.stop()["types"]["%d31"] == "f32" && ran.lanes("%d31")[4] != 0);
    QCOMPARE(ran.stop()["shared"]["tiles"].size(), 4U * 64 * 64);
  }

  void goes_back_to_a_mistake_that_is_found_later() {
    const Scratch scratch;
    scratch.write("k.ptx", R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 y) { .reg .u32 %n, %at; .reg .u64 %y; .reg .pred %p;
.shared .align 16 .u32 s[4]; .shared .u64 full[2]; ld.param.u64 %y, [y]; mov.u32 %at, full;
mov.u32 %n, 32; next: mbarrier.init.shared.b64 [%at], 1; fence.proxy.async;
mbarrier.arrive.expect_tx.shared.b64 _, [%at], %n;
add.u32 %at, %at, 8; sub.u32 %n, %n, 16; setp.ne.u32 %p, %n, 0; @%p bra next;
cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%y], 16, [full];
again: mbarrier.try_wait.parity.shared.b64 %p, [full], 0; @!%p bra again;
ret; })");
    const Answer ran = run(scratch.write("k.toml",
                                         "source = 'k.ptx'\nblock = [1]\n"
                                         "[[arg]]\nname = 'y'\ntype = 'u32'\nshape = [4]"),
                           {});
    VERIFY_CONTAINS(ran.errors, "wrong expect_tx count");
    QVERIFY(ran.code == 3 && ran.stop()["cause"] == "fault" && ran.stop()["line"] == 7);
    QVERIFY(ran.lanes("%n")[0] == 32);
  }

  void gives_each_block_of_a_cluster_its_own_banks() {
    const Scratch scratch;
    // Two lanes use the first bank, each in another block.
    const Answer ran = run(write_cluster(scratch, 2, R"(setp.lt.u32 %p, %t, 2; mov.u32 %a, s;
@%p mapa.shared::cluster.u32 %a, %a, %t; @%p ld.shared::cluster.u32 %a, [%a];
barrier.cluster.arrive; barrier.cluster.wait;)"),
                           {"--profile"});
    QVERIFY2(ran.code == 0, ran.errors.c_str());
    std::map<int, Json> lines;
    for (const Json& line : ran.json["profile"]) lines[line["line"]] = line;
    QVERIFY(lines.at(15)["bank_conflicts"] == 0 && lines.at(11)["sectors_touched"] == 2 * 4);
  }

  void stops_in_lua() {
    const Answer ran =
        run(example("sum_of_squares.toml"), {"--break", "19", "--thread", "2", "--hit", "2"});
    QVERIFY2(ran.code == 0, ran.errors.c_str());
    QVERIFY(ran.stop()["line"] == 19);
    VERIFY_CONTAINS(ran.stop()["instruction"].get<std::string>(), "mad.wide.u32");
  }

  void follows_loc_lines_to_a_source_beside_the_ptx() {
    const Scratch scratch;
    const Answer fault = run(write_marked(scratch, "4"), {});
    VERIFY_CONTAINS(fault.errors, "k.cu:5:7: error: thread 63 of block 0 writes");
    VERIFY_CONTAINS(fault.errors, fmt::format("k.ptx:{}:1: note", body + 11));
    QVERIFY(fault.stop()["line"] == 5 && fault.stop()["ptx_line"] == body + 11);

    const fs::path file = write_marked(scratch, "0");
    const Json profiled = run(file, {"--profile"}).json;
    std::map<int, int> executions;
    for (const Json& line : profiled["profile"]) executions[line["line"]] = line["executions"];
    QVERIFY(executions.at(3) == 2 * 4 && executions.at(4) == 4);
    QVERIFY(profiled["profile"][0]["file"] == scratch.path("k.cu").string());
    QVERIFY(profiled["ptx_profile"].back()["line"] == body + 12);

    QVERIFY(run(file, {"--break", "k.cu:3", "--hit", "2"}).lanes("%a")[0] == 3);
    QVERIFY(run(file, {"--break", "4"}).stop()["ptx_line"] == body + 7);
    QVERIFY(run(file, {"--break", std::to_string(body + 7)}).stop()["line"] == body + 7);
    scratch.write("lib.h", "");
    const Answer inlined = run(file, {"--break", "lib.h:60", "--hit", "2"});
    QVERIFY(inlined.stop()["line"] == 60 && inlined.stop()["ptx_line"] == body + 9);
    fs::remove(scratch.path("lib.h"));
    fs::remove(scratch.path("k.cu"));
    QVERIFY(run(file, {"--profile"}).json["profile"].back()["line"] == body + 12);
  }

  void adds_up_like_lines_of_a_profile() {
    // Each load loses far less than a hundredth of the whole. Only the last has no neighbour.
    std::string code = ".shared .align 16 .b8 s[2048]; mov.u32 %a, s; mad.lo.u32 %a, %t, 8, %a;\n";
    for (int i = 0; i < 200; ++i) code += fmt::format("ld.shared.u32 %b, [%a+{}];\n", 4 * i);
    const Scratch scratch;
    const Answer ran =
        run(write_kernel(scratch, code + "ld.shared.u32 %b, [%a+1000];"), {"--profile"});
    VERIFY_CONTAINS(ran.errors, "at most 4 extra passes");
    VERIFY_CONTAINS(ran.errors, "With 200 other lines like it, the total is 804 extra passes");
    const Json& lines = ran.json["profile"];
    QVERIFY(lines[lines.size() - 3]["upper_bound"] == true);
    QVERIFY(lines[lines.size() - 2]["upper_bound"] == false);
  }

  void debugs_and_profiles_cuda_cpp() {
    const Answer ran = run(example("warp_scan.toml"), {"--break", "10", "--thread", "31"});
    if (ran.code == 4) QSKIP("there is no CUDA C++ compiler");
    QVERIFY(ran.stop()["line"] == 10);
    QVERIFY(std::ranges::any_of(ran.stop()["registers"],
                                [](const Json& lanes) { return lanes[31] == 496; }));

    const Scratch scratch;
    scratch.write("k.cu", R"(__global__ void k(float* y) {
  __shared__ float s[1024];
  for (int i = 0; i < 4; ++i) s[threadIdx.x * 32 + i * 5] = y[threadIdx.x] + i;
  __syncthreads();
  y[threadIdx.x] = s[threadIdx.x];
})");
    const lab::Run profiled = lab::Lab().run(
        {.experiment = *lab::load_experiment(scratch.write(
             "k.toml", "source = 'k.cu'\nblock = [32]\n[[arg]]\nname = 'y'\nshape = [32]")),
         .options = {.profile = true},
         .sanitize_if_small = false});
    const LineProfile& line = *std::ranges::find(profiled.report.profile, 3, &LineProfile::line);
    QVERIFY(line.in_shared_memory && line.lane_bytes == 4 && line.bank_conflicts == 4 * 31);
    VERIFY_CONTAINS(to_string(profiled.report.diagnostics.back()), "cost 124 extra passes");
  }
};

QTEST_GUILESS_MAIN(DebuggerTest)
#include "debugger_test.moc"
