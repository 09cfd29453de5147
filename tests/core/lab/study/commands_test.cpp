#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using Json = nlohmann::json;

namespace {

Captured run(const Command& arguments) { return testing::wattlab(arguments); }

/// Counts to `turns`, and stores how often it has been launched on that buffer.
constexpr std::string_view counting_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 out) {
  .reg .pred %p;
  .reg .u32 %n, %old;
  .reg .u64 %out;
  ld.param.u64 %out, [out];
  mov.u32 %n, ${turns};
again:
  atom.global.add.u32 %old, [%out + 4], 0;
  sub.u32 %n, %n, 1;
  setp.ne.u32 %p, %n, 0;
  @%p bra again;
  atom.global.add.u32 %old, [%out], ${step};
  setp.gt.u32 %p, %old, ${most};
  @%p trap;
  ret;
}
)";

constexpr std::string_view counting_toml = R"(
source = "k.ptx"
grid = [1]
block = [1]
[params]
turns = 100
step = 1
most = 4000000000
[sweep]
step = [1, 2]
turns = [100, 200, 300]
[[arg]]
name = "out"
type = "u32"
shape = [2]
fill = 1
expect = [2, 1]
)";

/// Each of n + beyond threads stores 7 in y, through shared memory with a stride.
constexpr std::string_view strided_ptx = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 y) {
  .shared .u32 tile[1024];
  .reg .pred %p;
  .reg .u32 %i, %slot, %value;
  .reg .u64 %y;
  mov.u32 %i, %tid.x;
  setp.ge.u32 %p, %i, ${n + beyond};
  @%p ret;
  mov.u32 %slot, tile;
  mad.lo.u32 %slot, %i, ${4 * stride}, %slot;
  st.shared.u32 [%slot], 7;
  ld.shared.u32 %value, [%slot];
  ld.param.u64 %y, [y];
  mad.wide.u32 %y, %i, 4, %y;
  st.global.u32 [%y], %value;
  ret;
}
)";

constexpr std::string_view strided_toml = R"(
source = "s.ptx"
block = [32]
operations = "n"
arg = [{ name = "y", type = "u32", shape = ["n"], expect = 7 }]
variant = [
  { name = "plain" },
  { name = "short", params = { beyond = -1 } },
  { name = "strided", params = { stride = 32 } },
  { name = "missing", entry = "none" },
]
params = { n = 32, stride = 1, beyond = 0 }
sweep = { n = [1, 17, 32] }
)";

Child start(const Command& arguments) {
  Command command{program_folder() / "wattlab"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return Child::spawn(command).value();
}

bool read_until(const Descriptor& stream, std::string_view part) {
  std::string text;
  while (text.find(part) == std::string::npos) {
    if (!stream.read_some(text)) return false;
  }
  return true;
}

}  // namespace

class CommandsTest : public QObject {
  Q_OBJECT

  Scratch scratch_;
  std::string experiment_ = scratch_.write("k.toml", counting_toml);

  std::string variants_ = scratch_.write("s.toml", strided_toml);

  Captured strided(const char* command, Command more) const {
    more.insert(more.begin(),
                {command, variants_, "--device", "cpu", "--no-energy", "--budget", "0.002"});
    return run(more);
  }

  Captured on_cpu(const char* command, Command more) const {
    more.insert(more.begin(),
                {command, "--device", "cpu", "--no-energy", "--budget", "0.005", experiment_});
    return run(more);
  }

 private slots:
  void initTestCase() {
    scratch_.write("k.ptx", counting_ptx);
    scratch_.write("s.ptx", strided_ptx);
    qputenv("XDG_CACHE_HOME", scratch_.path("cache").c_str());
  }

  void cleanup() {
    for (const char* name : {"WATTLAB_NVML_LIBRARY", "WATTLAB_CUDA_LIBRARY", "STAND_IN_NVML"})
      qunsetenv(name);
  }

  void inputs_are_restored() {
    VERIFY_CONTAINS(on_cpu("run", {"--set", "most=1"}).output, "what it leaves in out");
    QCOMPARE(on_cpu("run", {"--set", "most=1", "--no-restore"}).exit.code, 3);
    const Captured restored = on_cpu("run", {"--set", "most=1", "--restore", "--cold", "--json"});
    QVERIFY2(restored.exit.succeeded(), restored.errors.c_str());
    const Json json = Json::parse(restored.output);
    QVERIFY(json["time_ms"]["cache"] == "cold" && json["time_ms"]["launches_per_sample"] == 1);
    QVERIFY(json["energy_mj"].is_null() && json["energy_absent"]["reason"].is_string());
  }

  void a_gpu_s_energy_comes_through() {
    qputenv("WATTLAB_CUDA_LIBRARY", stand_in("cuda").c_str());
    qputenv("WATTLAB_NVML_LIBRARY", stand_in("nvml").c_str());
    qputenv("STAND_IN_NVML", "steady");
    const Captured ran = run({"run", project_file("resources/examples/ptx/saxpy.toml"), "--device",
                              "cuda:0", "--set", "n=64", "--json"});
    const Json energy = Json::parse(ran.output)["energy_mj"];
    QVERIFY2(energy.is_object(), ran.output.c_str());
    QVERIFY(energy["sensor"] == "NVML" && energy["method"] == "counter edges");
    QVERIFY2(std::abs(energy["mean_power_w"].get<double>() - 400) < 60, ran.output.c_str());

    const Json usage = Json::parse(run({"exec", "--json", "--", "sleep", "0.8"}).errors);
    const auto gpu =
        std::ranges::find_if(usage["devices"], [](const Json& d) { return d["id"] == "cuda:0"; });
    QVERIFY2(gpu != usage["devices"].end() && (*gpu)["energy_j"].is_number(), usage.dump().c_str());
    QVERIFY(std::abs((*gpu)["energy_j"].get<double>() / usage["wall_s"].get<double>() - 400) < 60);

    qputenv("STAND_IN_NVML", "miscounting,capped,mig");
    const std::string summary = run({"exec", "--", "sleep", "1"}).errors;
    VERIFY_CONTAINS(std::string_view{summary},
                    "warning: for nvidia:0, the power reading (400 W) is");
    VERIFY_CONTAINS(std::string_view{summary}, "warning: for nvidia:1, the device was throttled");
    VERIFY_CONTAINS(std::string_view{summary}, "warning: for nvidia:2, the energy is that of all");
  }

  void sweep_checks_each_point() {
    const Captured all = on_cpu("sweep", {"--json"});
    QCOMPARE(all.exit.code, 1);
    const Json json = Json::parse(all.output);
    QCOMPARE(json["points"].size(), 6U);
    QVERIFY(json["points"][2]["time_ms"]["median"] > 0 &&
            json["points"][3]["status"] == "mismatch");
    QVERIFY(json["fastest"] < 3 && json["thriftiest"].is_null());

    const Captured pinned = on_cpu("sweep", {"--set", "step=1"});
    QCOMPARE(pinned.exit.code, 0);
    VERIFY_CONTAINS(pinned.output, "3 points on cpu");
    QCOMPARE(run({"sweep", scratch_.path("k.ptx")}).exit.code, 2);
    QCOMPARE(run({"sweep", experiment_, "--device", "cuda:99"}).exit.code, 4);
  }

  void sweep_is_interrupted_and_resumes() {
    // The second point counts down from 2^32, which outlasts its timeout.
    std::string toml(counting_toml);
    toml.replace(toml.find("100, 200, 300"), 13, "100, 0");
    Command sweep{"sweep",
                  scratch_.write("slow.toml", toml),
                  "--device",
                  "cpu",
                  "--no-energy",
                  "--set",
                  "step=1",
                  "--timeout",
                  "2"};
    Child child = start(sweep);
    QVERIFY(read_until(child.output, "✓"));
    ::kill(child.id(), SIGINT);
    QVERIFY(read_until(child.output, "after 1 of 2"));
    QCOMPARE(child.wait().signal, SIGINT);
    sweep.emplace_back("--json");
    const Json json = Json::parse(run(sweep).output);
    QVERIFY(json["resumed"] == 1 && json["complete"] == true &&
            json["points"][1]["status"] == "timeout");
  }

  void compare_fails_above_the_limit() {
    const Command slower{experiment_,    "--set-b", "turns=100000", "--rounds", "8",
                         "--fail-above", "50"};
    const Captured failed = on_cpu("compare", slower);
    QCOMPARE(failed.exit.code, 1);
    VERIFY_CONTAINS(failed.output, "more time");

    const Captured passed = on_cpu("compare", {experiment_, "--set-a", "turns=100000", "--rounds",
                                               "8", "--fail-above", "50", "--json"});
    QCOMPARE(passed.exit.code, 0);
    QVERIFY(Json::parse(passed.output)["time_ratio"]["finding"] == "b_is_lower");

    const Captured wrong = on_cpu("compare", {experiment_, "--set-b", "step=2"});
    QCOMPARE(wrong.exit.code, 1);
    VERIFY_CONTAINS(wrong.output, "not compared");
    QCOMPARE(on_cpu("compare", {scratch_.path("missing.toml")}).exit.code, 2);
  }

  void compare_takes_all_variants_data() {
    QTest::addColumn<QString>("via");
    QTest::newRow("here") << "";
    QTest::newRow("through a link") << "env";
  }
  void compare_takes_all_variants() {
    QFETCH(QString, via);
    const Captured all = strided("compare", {"--rounds", "8", "--baseline", "strided", "--json",
                                             "--via", via.toStdString()});
    QVERIFY2(all.exit.code == 1, all.errors.c_str());
    const Json kernels = Json::parse(all.output)["kernels"];
    QVERIFY(kernels[1]["status"] == "mismatch" && kernels[1]["figures"]["time_ms"].is_null());
    QVERIFY(kernels[3]["status"] == "error" && kernels[0]["time_ratio"]["value"] > 0);
    QVERIFY(kernels[0]["sanitized"] == true && kernels[0]["figures"]["sectors_touched"] == 4);
    QVERIFY(kernels[0]["figures"]["bank_conflicts"] == 0);
    QVERIFY(kernels[2]["figures"]["bank_conflicts"] == 2 * 31);
  }

  void compare_takes_any_number_of_files() {
    const Captured three = strided("compare", {variants_, variants_, "--rounds", "8"});
    QCOMPARE(three.exit.code, 0);
    QCOMPARE(QString::fromStdString(three.output).count("✓"), 3);
    VERIFY_CONTAINS(three.output, "bank conflicts");
    VERIFY_CONTAINS(strided("compare", {"--baseline", "x"}).errors, "one of plain, short, strided");
    VERIFY_CONTAINS(on_cpu("compare", {}).errors, "nothing to compare it with");
    QCOMPARE(on_cpu("compare", {scratch_.write("bad.ptx", "nonsense")}).exit.code, 2);
  }

  void a_profile_has_totals_and_a_study_s_has_a_limit() {
    const Json facts = Json::parse(
        strided("run", {"--variant", "strided", "--profile", "--json"}).output)["facts"];
    QVERIFY(facts["sectors_needed"] == 4 && facts["sectors_touched"] == 4 &&
            facts["bank_conflicts"] == 62);
    const Json point =
        Json::parse(on_cpu("sweep", {"--set", "step=1", "--set", "turns=4100000", "--json"})
                        .output)["points"][0];
    QVERIFY(point["status"] == "ok" && point["figures"]["sectors_touched"].is_null());
    VERIFY_CONTAINS(point["figures_absent"]["sectors_touched"].get<std::string>(), "too large");
  }

  void a_sweep_over_sizes_names_no_fastest() {
    const Captured sizes = strided("sweep", {"--via", "env"});
    QCOMPARE(sizes.exit.code, 0);
    QVERIFY(sizes.output.find("fastest") == std::string::npos);
    const Json json = Json::parse(strided("sweep", {"--json", "--via", "env"}).output);
    QVERIFY(json["fastest"].is_null() && json["points"][1]["figures"]["sectors_touched"] == 3);
  }

  void a_point_on_a_gpu_is_profiled_on_the_cpu() {
    qputenv("WATTLAB_CUDA_LIBRARY", stand_in("cuda").c_str());
    // The stand-in computes nothing, so nothing is expected of it.
    std::string toml(strided_toml);
    toml.erase(toml.find(", expect = 7"), 12);
    const Captured swept = run({"sweep", scratch_.write("unchecked.toml", toml), "--device",
                                "cuda:0", "--via", "env", "--no-energy", "--json"});
    QVERIFY2(swept.exit.succeeded(), (swept.output + swept.errors).c_str());
    const Json point = Json::parse(swept.output)["points"][2];
    QVERIFY(point["emulated"] == false && point["figures"]["registers"] > 0);
    QVERIFY(point["figures"]["sectors_touched"] == 4);
  }

  void a_sweep_can_check_without_timing() {
    const Captured once = strided("sweep", {"--once", "--json"});
    QCOMPARE(once.exit.code, 0);
    const Json json = Json::parse(once.output);
    QVERIFY(json["status"] == "ok" && json["points"][2]["time_ms"].is_null());
    const Captured overrun = strided("sweep", {"--sanitize", "--set", "beyond=1", "--json"});
    QCOMPARE(overrun.exit.code, 1);
    const Json points = Json::parse(overrun.output)["points"];
    QVERIFY(points[0]["status"] == "fault" && points[1]["status"] == "fault");
    QVERIFY(points[2]["status"] == "ok" && points[2]["sanitized"] == true);
  }

  void roofline_places_a_ptx_kernel() {
    const Command command{"roofline",    project_file("resources/examples/ptx/saxpy.toml"),
                          "--device",    "cpu",
                          "--no-energy", "--json"};
    const Captured measured = run(command);
    QVERIFY2(measured.exit.succeeded(), measured.errors.c_str());
    const Json first = Json::parse(measured.output);
    QVERIFY(first["cached"] == false && first["bytes_per_s"] > 1e7 &&
            first["operations_per_s"] > 1e7);
    QVERIFY(std::abs(first["runs"][0]["roofline"]["operations_per_byte"].get<double>() - 2.0 / 12) <
            0.01);
    const Json second = Json::parse(run(command).output);
    QVERIFY(second["cached"] == true && second["bytes_per_s"] == first["bytes_per_s"]);
  }

  void the_accelerators_built_in_kernels_are_right_data() {
    QTest::addColumn<QString>("smaller");
    QTest::newRow("cuda_arithmetic") << "blocks=1";
    QTest::newRow("cuda_bandwidth") << "n=4096";
    QTest::newRow("ane_arithmetic") << "n=32";
    QTest::newRow("ane_bandwidth") << "channels=2";
  }
  void the_accelerators_built_in_kernels_are_right() {
    QFETCH(QString, smaller);
    const Captured ran = run(
        {"run", project_file(fmt::format("resources/roofline/{}.toml", QTest::currentDataTag())),
         "--device", "cpu", "--once", "--set", smaller.toStdString()});
    VERIFY_CONTAINS(ran.output + ran.errors, "): matches");
  }

  void exec_passes_everything_through() {
    const Captured words =
        run({"exec", "--", "printf", "<%s>", "$HOME; a", "", "[a,b]", "--json", "--", "++"});
    QCOMPARE(words.output, "<$HOME; a><><[a,b]><--json><--><++>");
    VERIFY_CONTAINS(words.errors, "exit code 0");

    Child child = start({"exec", "--", "sh", "-c", "cat; exit 7"});
    QVERIFY(child.input.write_all("through"));
    child.input = Descriptor();
    QVERIFY(read_until(child.output, "through"));
    QCOMPARE(child.wait().code, 7);

    QCOMPARE(run({"exec", "--", "sh", "-c", "kill -USR1 $$"}).exit.signal, SIGUSR1);
    QCOMPARE(run({"exec", "--", scratch_.path("missing")}).exit.code, 127);
    QCOMPARE(run({"exec", "--", experiment_}).exit.code, 126);
    QCOMPARE(run({"exec"}).exit.code, 2);
    QCOMPARE(run({"exec", "-o", scratch_.path("no/such/folder"), "--", "true"}).exit.code, 2);
  }

  void exec_forwards_signals() {
    const fs::path summary = scratch_.path("summary.json");
    Child child = start({"exec", "--json", "-o", summary, "--", "sh", "-c",
                         "trap 'exit 9' TERM; echo ready; while :; do sleep 0.02; done"});
    QVERIFY(read_until(child.output, "ready"));
    ::kill(child.id(), SIGTERM);
    QCOMPARE(child.wait().code, 9);
    QVERIFY(Json::parse(read_file(summary, 1 << 20).value())["exit_code"] == 9);
  }
};

QTEST_GUILESS_MAIN(CommandsTest)
#include "commands_test.moc"
