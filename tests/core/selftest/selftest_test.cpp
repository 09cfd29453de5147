#include "core/selftest/selftest.h"

#include <nlohmann/json.hpp>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/selftest/judgement.h"
#include "core/selftest/redaction.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::selftest;
using namespace wattlab::testing;
using Json = nlohmann::json;

namespace {

struct Tested {
  Captured ran;
  std::string text;

  Json report() const { return Json::parse(text); }

  /// The first check with that title.
  Json check(const std::string& title) const {
    const Json all = report();
    for (const Json& device : all["devices"]) {
      for (const Json& each : device["checks"]) {
        if (each["title"] == title) return each;
      }
    }
    return {{"outcome", "absent"}};
  }
};

/// A home folder, in which the command runs with the given variables.
class Machine {
 public:
  explicit Machine(Command variables = {}) : variables_(std::move(variables)) {
    fs::create_directory(home_.path("tmp"));
  }

  const Scratch& home() const { return home_; }

  Tested selftest(const Command& flags,
                  const fs::path& program = program_folder() / "wattlab") const {
    Command command{"sh", "-c", R"(cd "$0" && HOME=$0 TMPDIR=$0/tmp exec env "$@")", home_.path()};
    command.insert(command.end(), variables_.begin(), variables_.end());
    command.insert(command.end(), {program, "selftest"});
    command.insert(command.end(), flags.begin(), flags.end());
    return {capture(command, Seconds(200)).value(),
            read_source(home_.path("wattlab-selftest.json")).value_or(Source()).text};
  }

 private:
  Scratch home_;
  Command variables_;
};

Machine with_gpus(const std::string& misbehaviour = {},
                  const std::string& sensors = "steady,steady") {
  return Machine({"WATTLAB_CUDA_LIBRARY=" + stand_in("cuda").string(),
                  "WATTLAB_NVML_LIBRARY=" + stand_in("nvml").string(),
                  "STAND_IN_CUDA_UUIDS_OF_NVML=1", "STAND_IN_CUDA_MISBEHAVES=" + misbehaviour,
                  "STAND_IN_NVML=" + sensors});
}

Machine with_engine(const std::string& failure = {}) {
  return Machine(
      {"WATTLAB_ANE_LIBRARY=" + stand_in("ane").string(), "STAND_IN_ANE_FAIL=" + failure});
}

lab::Run measured(double milliseconds, double joules, double error = 0.015) {
  return {.measurement = lab::Measurement{.time = {.median = Seconds(milliseconds / 1e3)},
                                          .energy = lab::Energy{Joules(joules), Joules(error)}}};
}

lab::Run with_caveat(lab::Run run, lab::CaveatKind kind) {
  run.measurement->caveats.push_back({kind, "secret_program (4000)"});
  return run;
}

}  // namespace

#define VERIFY_EXIT(tested, wanted) \
  QVERIFY2((tested).ran.exit.code == (wanted), ((tested).ran.output + (tested).ran.errors).c_str())

class SelftestTest : public QObject {
  Q_OBJECT

 private slots:
  void holds_figures_to_their_targets() {
    const lab::Run truth = measured(1, 1);
    QCOMPARE(judge_time(measured(1.009, 1), truth, Percent(1)).outcome, Outcome::passed);
    QCOMPARE(judge_time(measured(0.985, 1), truth, Percent(1)).outcome, Outcome::failed);
    QCOMPARE(judge_energy(measured(1, 0.99), truth, Percent(2)).outcome, Outcome::passed);
    QCOMPARE(judge_energy(measured(1, 1.03, 0.05), truth, Percent(2)).outcome, Outcome::failed);
    // Close enough, but not as close as it claims.
    QCOMPARE(judge_energy(measured(1, 1.01, 0.005), truth, Percent(2)).outcome, Outcome::failed);
    QCOMPARE(judge_duration(truth, Seconds(1.4), Seconds(1.5)).outcome, Outcome::passed);
    QCOMPARE(judge_duration(truth, Seconds(1.6), Seconds(1.5)).outcome, Outcome::failed);

    const CheckResult busy =
        judge_time(with_caveat(measured(2, 1), lab::CaveatKind::shared_device), truth, Percent(1));
    QCOMPARE(busy.outcome, Outcome::not_checked);
    QVERIFY(busy.detail.ends_with("other processes were using the device"));
  }

  void takes_the_folders_out_of_paths_data() {
    QTest::addColumn<QString>("text");
    QTest::addColumn<QString>("redacted");
    QTest::newRow("a file") << "/mnt/acme/plan/k.ptx:3: bad" << "…/k.ptx:3: bad";
    QTest::newRow("two") << "'/a/b/c' and (/d/e)" << "'…/c' and (…/e)";
    QTest::newRow("a home with a space") << "in /home/Jo Doe/x/y.so: no" << "in …/y.so: no";
    QTest::newRow("the home itself") << "not in /home/Jo Doe" << "not in …";
    QTest::newRow("a URL") << "file:///var/folders/ab/T/model.mil" << "file:…/model.mil";
    QTest::newRow("the system's") << "read /sys/class/powercap" << "read /sys/class/powercap";
    QTest::newRow("no path") << "4 TB/s, a / b, maderix/ANE" << "4 TB/s, a / b, maderix/ANE";
  }

  void takes_the_folders_out_of_paths() {
    QFETCH(QString, text);
    QFETCH(QString, redacted);
    const QByteArray home = qgetenv("HOME");
    qputenv("HOME", "/home/Jo Doe");
    const std::string got = without_private_paths(text.toStdString());
    qputenv("HOME", home);
    QCOMPARE(QString::fromStdString(got), redacted);
  }

  void checks_the_cpu_from_a_copy_that_was_moved() {
    const Machine machine;
    const fs::path bin = machine.home().path("moved copy/bin");
    fs::create_directories(bin);
    for (const char* program : {"wattlab", "wattlab-jit"})
      fs::copy(program_folder() / program, bin);
    const Tested bare = machine.selftest({}, bin / "wattlab");
    VERIFY_EXIT(bare, 4);
    VERIFY_CONTAINS(bare.ran.errors, "kernels are not in");

    fs::create_directories(bin / "../share");
    fs::copy(project_file("resources"), bin / "../share/wattlab", fs::copy_options::recursive);
    const Tested tested = machine.selftest(
        {"--device", "cpu", "--only", "answers", "--only", "examples", "--only", "fragments",
         "--only", "launches", "--only", "faults", "--long-run", "30"},
        bin / "wattlab");
    VERIFY_EXIT(tested, 0);
    for (const char* title : {"mil/transformer.toml", "mlir/matmul.toml", "lua/mwc.lua", "a trap",
                              "inputs restored between launches"}) {
      QCOMPARE(tested.check(title).value("outcome", ""), "passed");
    }
  }

  void times_the_cpu_against_a_long_batch() {
    const Tested tested =
        Machine().selftest({"--device", "cpu", "--only", "time", "--long-run", "1"});
    const Json time = tested.check("time, compute-bound");
    QVERIFY2(time.value("time_ms", 0.0) > 0 && time.value("long_batch_ms", 0.0) > 0,
             tested.ran.output.c_str());
  }

  void checks_every_gpu() {
    const Tested tested =
        with_gpus().selftest({"--only", "answers", "--only", "launches", "--only", "faults"});
    VERIFY_EXIT(tested, 0);
    const Json devices = tested.report()["devices"];
    for (const char* id : {"cuda:0", "cuda:1"}) {
      const auto gpu = std::find_if(devices.begin(), devices.end(),
                                    [&](const Json& each) { return each["id"] == id; });
      QVERIFY(gpu != devices.end() && (*gpu)["driver_version"] == "580.65");
      QCOMPARE((*gpu)["checks"].size(), 11U);
      for (const Json& check : (*gpu)["checks"]) QCOMPARE(check.value("outcome", ""), "passed");
    }
  }

  void measures_a_gpu_and_names_nothing_private() {
    const Machine machine = with_gpus();
    const Tested tested = machine.selftest(
        {"--device", "cuda:0", "--only", "time", "--only", "energy", "--long-run", "1"});
    for (const char* title : {"time, memory-bound", "time, compute-bound"})
      QVERIFY2(tested.check(title).value("outcome", "") == "passed", tested.ran.output.c_str());
    QVERIFY(std::abs(tested.check("energy, compute-bound").value("power_w", 0.0) - 400) < 40);
    QVERIFY(tested.check("time spent measuring, compute-bound").value("measuring_s", 0.0) > 1);
    for (const std::string& secret :
         {machine.home().path().string(), std::string("GPU-ab"), std::string("process 4000"),
          '"' + std::string(trim(capture({"uname", "-n"}, Seconds(10)).value().output)) + '"'}) {
      QVERIFY2(tested.text.find(secret) == std::string::npos, secret.c_str());
    }
  }

  void notices_a_device_that_misbehaves_data() {
    QTest::addColumn<QString>("device");
    QTest::addColumn<QString>("group");
    QTest::addColumn<QString>("title");
    QTest::addColumn<QString>("detail");
    const auto row = [](const char* how, const char* device, const char* group, const char* title,
                        const char* detail) {
      QTest::addRow("%s: %s", how, title) << device << group << title << detail;
    };
    row("idle", "cuda:0", "answers", "a first kernel", "expected 13");
    row("idle", "cuda:0", "faults", "the guard zone after a buffer", "unnoticed");
    row("reversed", "cuda:0", "launches", "their order within a timed batch", "kernel");
    row("stale", "cuda:0", "launches", "inputs restored between launches", "kernel");
    row("miscounting", "cuda:0", "energy", "energy, compute-bound", "one of them is wrong");
    row("rows", "ane", "answers", "padded rows", "far from the CPU's");
    row("compile", "ane", "answers", "a state", "ANECCompile() FAILED");
    row("litter", "ane", "answers", "the temporary folder is left clean", "still there");
  }

  void notices_a_device_that_misbehaves() {
    QFETCH(QString, device);
    QFETCH(QString, group);
    QFETCH(QString, title);
    QFETCH(QString, detail);
    const std::string how = QString(QTest::currentDataTag()).section(':', 0, 0).toStdString();
    const Machine machine = device == "ane" ? with_engine(how) : with_gpus(how, how);
    const Tested tested = machine.selftest(
        {"--device", device.toStdString(), "--only", group.toStdString(), "--long-run", "0.5"});
    VERIFY_EXIT(tested, 1);
    const Json check = tested.check(title.toStdString());
    QCOMPARE(check.value("outcome", ""), "failed");
    VERIFY_CONTAINS(check["detail"].get<std::string>(), detail.toStdString());
    VERIFY_CONTAINS(tested.ran.output, "✗ " + title.toStdString());
  }

  void notices_a_clock_that_is_off_for_short_batches() {
    const Tested tested =
        with_gpus("slow_events", "")
            .selftest({"--device", "cuda:0", "--only", "time", "--long-run", "1"});
    VERIFY_EXIT(tested, 1);
    QVERIFY(tested.check("time, compute-bound").value("off_percent", 0.0) > 10);
  }

  void says_what_it_could_not_check() {
    const Tested tested = with_gpus("", "").selftest({"--device", "cuda:0", "--only", "energy"});
    VERIFY_EXIT(tested, 4);
    VERIFY_CONTAINS(tested.ran.output, "energy, memory-bound: not checked");
    QVERIFY(tested.report()["status"] == "not_checked");

    const Tested absent = Machine({"WATTLAB_CUDA_LIBRARY=/home/nobody/secret/libcuda.so"})
                              .selftest({"--only", "answers"});
    VERIFY_CONTAINS(absent.ran.output, "Not available, so not checked");
    QVERIFY(absent.report()["absent"][0]["name"] == "cuda");
    QVERIFY2(absent.text.find("secret") == std::string::npos, absent.text.c_str());
  }

  void gives_up_on_a_gpu_that_hangs() {
    qputenv("WATTLAB_CUDA_LIBRARY", stand_in("cuda").c_str());
    qputenv("STAND_IN_CUDA_MISBEHAVES", "hung");
    const auto found = check_devices({.devices = {"cuda:0"}, .time_limit = Seconds(4)});
    qunsetenv("WATTLAB_CUDA_LIBRARY");
    qunsetenv("STAND_IN_CUDA_MISBEHAVES");
    VERIFY_OK(found);
    QCOMPARE(found->count(Outcome::unfinished), found->devices.at(0).checks.size());
  }

  void checks_the_neural_engine() {
    const Machine machine = with_engine();
    const Tested tested = machine.selftest(
        {"--device", "ane", "--only", "answers", "--only", "examples", "--only", "launches"});
    VERIFY_EXIT(tested, 0);
    const Json checks = tested.report()["devices"][0]["checks"];
    QVERIFY(checks.size() >= 11);
    for (const Json& check : checks) QCOMPARE(check.value("outcome", ""), "passed");
    QCOMPARE(tested.check("padded rows").value("mil_version", 0.0), 1.3);
  }

  void checks_the_users_experiments_and_replaces_none_of_their_files() {
    const Machine machine;
    fs::copy(project_file("resources/selftest/ptx"), machine.home().path("mine"));
    const Command mine{"--device",        "cpu", "--only", "files", "mine/launches.toml",
                       "mine/faults.toml"};
    const Tested tested = machine.selftest(mine);
    VERIFY_EXIT(tested, 1);
    QCOMPARE(tested.check("mine/launches.toml").value("outcome", ""), "passed");
    QCOMPARE(tested.check("mine/faults.toml").value("outcome", ""), "failed");

    const Tested again = machine.selftest(mine);
    VERIFY_EXIT(again, 2);
    VERIFY_CONTAINS(again.ran.errors, "--force");
    const Tested over_input =
        machine.selftest({"mine/faults.toml", "--force", "-o", "mine/kernels.ptx"});
    VERIFY_EXIT(over_input, 2);
    VERIFY_CONTAINS(read_source(machine.home().path("mine/kernels.ptx")).value().text, ".entry");
  }

  void refuses_bad_flags_before_any_work() {
    const Machine machine;
    VERIFY_CONTAINS(machine.selftest({"--only", "speed"}).ran.errors,
                    "there are answers, examples");
    VERIFY_CONTAINS(machine.selftest({"-o", "no/such/r.json"}).ran.errors, "cannot write");
    const Tested absent = machine.selftest({"--device", "cuda:99"});
    VERIFY_EXIT(absent, 4);
    QCOMPARE(absent.text, "");
  }
};

QTEST_GUILESS_MAIN(SelftestTest)
#include "selftest_test.moc"
