#include <nlohmann/json.hpp>

#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "core/lab/study/study_json.h"
#include "core/lab/study/sweep_state.h"
#include "tests/core/measure/simulation.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Run measured_run(double seconds, std::optional<double> joules = {}) {
  Run run{.measurement = Measurement{
              .time = {.median = Seconds(seconds), .min = Seconds(seconds), .samples = 9}}};
  if (joules) run.measurement->energy = Energy{Joules(*joules), Joules(*joules / 50)};
  return run;
}

double param(const Job& job, const char* name) {
  return static_cast<double>(std::get<std::int64_t>(job.experiment.params.at(name)));
}

/// A sweep of five points whose kernel is arithmetic, and which can be cut short.
struct Bench {
  Result<Sweep> sweep(const SweepOptions& options, int stop_after = 99) {
    launched = 0;
    const auto run_job = [&](const Job& point) -> Run {
      if (launched == stop_after) return {.status = RunStatus::cancelled};
      ++launched;
      if (param(point, "a") != 2 || param(point, "b") != 10) {
        return measured_run(param(point, "a") + param(point, "b"), 100 / param(point, "b"));
      }
      Run run;
      run.fail(fail(FailureKind::fault, "a bad address").value());
      return run;
    };
    return run_sweep(job, options, run_job,
                     [&](const Sweep&, std::optional<Seconds> time) { left = time; });
  }

  std::string stored() const { return read_file(state, 1 << 20).value(); }

  Scratch scratch;
  fs::path source = scratch.write("k.ptx", "${a} ${b}");
  fs::path state = scratch.path("state.jsonl");
  Job job{.experiment = load_experiment(scratch.write("e.toml",
                                                      "source = 'k.ptx'\n"
                                                      "constraints = ['a * b < 60']\n"
                                                      "[sweep]\nb = [10, 20]\na = [1, 2, 3]\n"))
                            .value(),
          .device = "cpu"};
  int launched = 0;
  std::optional<Seconds> left;
};

Usage simulated_usage(const SensorModel& model, unsigned seed, Seconds busy, Seconds idle) {
  telemetry::EnergyProbes sensors;
  auto owned = std::make_unique<SimulatedDevice>(model, seed);
  SimulatedDevice& device = *owned;
  sensors.probes.push_back(std::move(owned));
  return measure_usage(sensors, device, [&] {
    device.wait(idle);
    device.work(busy, SimulatedDevice::busy_power);
  });
}

}  // namespace

class StudyTest : public QObject {
  Q_OBJECT

  Scratch cache_;

 private slots:
  void initTestCase() { qputenv("XDG_CACHE_HOME", cache_.path().c_str()); }

  void a_sweep_goes_on_past_a_failure() {
    Bench bench;
    const Sweep sweep = bench.sweep({}).value();
    QCOMPARE(sweep.points.size(), 5U);
    QCOMPARE(sweep.excluded, 1U);
    QCOMPARE(label_of(sweep.points[1], sweep.axes), "b=10 a=2");
    QCOMPARE(assess(sweep.points[1]).complaint, "a bad address");
    QCOMPARE(bench.left.value().count(), 0.0);
    const auto json = public_json(sweep);
    QCOMPARE(json["points"][1]["status"].get<std::string>(), "fault");
    QVERIFY(json["points"][1]["time_ms"].is_null());
    QCOMPARE(json["pareto_front"].dump(), "[0,3]");
    QVERIFY(json["fastest"] == 0 && json["thriftiest"] == 3);
  }

  void a_stopped_sweep_resumes_once() {
    Bench bench;
    const auto whole = public_json(bench.sweep({}).value())["points"];
    QVERIFY(!bench.sweep({}, 3).value().is_complete());
    bench.job.experiment.params["a"] = std::int64_t{3};
    const Sweep resumed = bench.sweep({}).value();
    QCOMPARE(resumed.resumed, 3U);
    QCOMPARE(bench.launched, 2);
    QCOMPARE(public_json(resumed)["points"].dump(), whole.dump());
    QCOMPARE(bench.sweep({}).value().resumed, 0U);
  }

  void a_change_starts_over() {
    Bench bench;
    VERIFY_OK(bench.sweep({}, 3));
    QCOMPARE(bench.sweep({.fresh = true}, 2).value().resumed, 0U);
    bench.job.measure->conditions.cold_cache = true;
    QCOMPARE(bench.sweep({}, 2).value().resumed, 0U);
    bench.scratch.write("k.ptx", "${b} ${a}");
    QCOMPARE(bench.sweep({}).value().resumed, 0U);
  }

  void a_changed_file_of_one_point_makes_another_sweep() {
    const Scratch scratch;
    Job job;
    job.experiment.results.push_back(
        {.expect = Content{ContentKind::file, {}, scratch.path("e${n}.npy")}});
    const std::array plan{Params{{"n", std::int64_t{4}}}, Params{{"n", std::int64_t{8}}}};
    scratch.write("e8.npy", "old");
    const auto identity = [&] { return identity_of(resolve(job, plan), {}, plan).current; };
    const std::string before = identity();
    scratch.write("e8.npy", "old");
    QCOMPARE(identity(), before);
    scratch.write("e8.npy", "new");
    QVERIFY(identity() != before);
  }

  void a_state_survives_rough_handling() {
    Bench bench;
    VERIFY_OK(bench.sweep({bench.state}));
    const std::string whole = bench.stored();
    QVERIFY(whole.starts_with(R"({"format":"wattlab-sweep","version":1,)"));
    const QByteArray windows = "\xEF\xBB\xBF" + QByteArray(whole.c_str()).replace("\n", "\r\n");
    const std::vector<std::pair<std::string, int>> variants{{whole, 0},
                                                            {windows.toStdString(), 0},
                                                            {whole + "\n\n", 0},
                                                            {whole.substr(0, whole.size() - 1), 0},
                                                            {whole.substr(0, whole.size() - 20), 1},
                                                            {"", 5}};
    for (const auto& [text, launches] : variants) {
      bench.scratch.write(bench.state, text);
      VERIFY_OK(bench.sweep({bench.state}));
      QCOMPARE(bench.launched, launches);
      QCOMPARE(bench.stored(), whole);
    }
  }

  void a_foreign_state_is_refused_and_kept_data() {
    QTest::addColumn<QByteArray>("from");
    QTest::addColumn<QByteArray>("to");
    QTest::addColumn<QByteArray>("complaint");
    const auto row = [](const char* name, const char* from, const QByteArray& to,
                        const char* complaint) {
      QTest::newRow(name) << QByteArray(from) << to << QByteArray(complaint);
    };
    row("another file", "wattlab-sweep", "notes", "not a sweep's state");
    row("deep", "{\"format\"", QByteArray(200'000, '['), "not a sweep's state");
    row("newer", "\"version\":1", "\"version\":2", "another version");
    row("another sweep", "\"sweep\":\"", "\"sweep\":\"0", "another experiment");
    row("damaged", "\"fault\"", "7", "state.jsonl:3:1");
  }
  void a_foreign_state_is_refused_and_kept() {
    QFETCH(QByteArray, from);
    QFETCH(QByteArray, to);
    QFETCH(QByteArray, complaint);
    Bench bench;
    VERIFY_OK(bench.sweep({bench.state}));
    const std::string text = QByteArray(bench.stored().c_str()).replace(from, to).toStdString();
    bench.scratch.write(bench.state, text);
    VERIFY_FAILS(bench.sweep({bench.state}), complaint.constData());
    QCOMPARE(bench.stored(), text);
  }

  void a_bad_plan_is_refused() {
    Experiment experiment = Bench().job.experiment;
    experiment.constraints[0].text = "a > 3";
    VERIFY_FAILS(plan_sweep(experiment), "e.toml:2:");
    experiment.constraints[0].text = "c > 3";
    VERIFY_FAILS(plan_sweep(experiment), "e.toml:2:");
    experiment.sweep.resize(80, experiment.sweep[0]);
    VERIFY_FAILS(plan_sweep(experiment), "more than 200000 combinations");
    experiment.sweep.clear();
    VERIFY_FAILS(plan_sweep(experiment), "[sweep]");
  }

  void an_untimed_sweep_is_another_sweep() {
    Bench bench;
    VERIFY_OK(bench.sweep({bench.state}));
    bench.job.measure.reset();
    VERIFY_FAILS(bench.sweep({bench.state}), "another experiment");
    VERIFY_OK(bench.sweep({bench.state, true}, 3));
    QCOMPARE(bench.sweep({bench.state}).value().resumed, 3U);
    bench.job.options.sanitize = true;
    VERIFY_FAILS(bench.sweep({bench.state}), "another experiment");
  }

  void a_changed_library_or_weight_makes_another_sweep() {
    for (const auto& [source, more, file] :
         {std::tuple("k.mlir", "[mlir]\nlibraries = ['libl.so']", "libl.so"),
          {"model.mil", "", "weights/weight.bin"}}) {
      Bench bench;
      bench.scratch.write(source, "${a} ${b}");
      bench.scratch.write(file, "old");
      const std::string toml =
          fmt::format("source = '{}'\n[sweep]\na = [1, 3]\nb = [10]\n{}", source, more);
      bench.job.experiment = load_experiment(bench.scratch.write("e.toml", toml)).value();
      VERIFY_OK(bench.sweep({bench.state}));
      QCOMPARE(bench.sweep({bench.state}).value().resumed, 2U);
      bench.scratch.write(file, "new");
      VERIFY_FAILS(bench.sweep({bench.state}), "--fresh starts over");
    }
  }

  void a_parameter_that_changes_nothing_is_refused_data() {
    QTest::addColumn<bool>("is_used");
    QTest::addColumn<QString>("toml");
    QTest::addColumn<QString>("file");
    QTest::addColumn<QString>("text");
    const auto row = [](const char* name, bool is_used, const char* toml,
                        const char* file = "k.ptx", const char* text = "") {
      QTest::newRow(name) << is_used << toml << file << text;
    };
    row("nowhere", false, "");
    row("a plain word of the source", false, "", "k.ptx", "tile ${tiles} ${a_tile}");
    row("names", false, "entry = 'tile'\narg = [{name = 'tile', file = 'tile.npy'}]");
    row("constraints and work", false, "constraints = ['tile > 0']\nbytes = 'tile'");
    row("source", true, "", "k.ptx", "${2 * tile}");
    row("entry", true, "entry = 'k<${tile}>'");
    row("block", true, "block = ['tile']");
    row("shape", true, "arg = [{shape = ['4 * tile']}]");
    row("value", true, "arg = [{value = 'tile'}]");
    row("field", true, "arg = [{fields = [{name = 'a', type = 'i32', value = 'tile'}]}]");
    row("expectation", true, "result = [{expect = 'e${tile}.npy'}]");
    row("launch", true, "launch = [{entry = 'k', args = ['tile']}]");
    row("only a name of the kernel", false, "launch = [{entry = 'k'}]", "k.ptx",
        ".param .u32 tile");
    row("define", true, "source = 'k.cu'\ncuda.defines = ['tile']", "k.cu");
    row("Lua", true, "source = 'k.lua'", "k.lua", "x = params.tile");
    row("Lua, computed", true, "source = 'k.lua'", "k.lua", "x = params[key]");
    row("Lua, not", false, "source = 'k.lua'", "k.lua",
        "require 'mwc' k{params = {}, n = params.n}");
    row("transform", true, "mlir.transform = 't.mlir'", "t.mlir", "[${tile}]");
    row("reference", true, "reference = 'r.py'", "r.py", "def reference(tile): pass");
    row("reference of all", true, "reference = 'r.py'", "r.py", "def reference(**all): pass");
    row("reference, not", false, "reference = 'r.py'", "r.py", "def reference(x): x ** 2");
    row("another variant", false, "variant = [{name = 'a'}, {name = 'b', block = ['tile']}]");
  }
  void a_parameter_that_changes_nothing_is_refused() {
    QFETCH(bool, is_used);
    QFETCH(QString, toml);
    QFETCH(QString, file);
    QFETCH(QString, text);
    const Scratch scratch;
    scratch.write("k.ptx", "");
    scratch.write(file.toStdString(), text.toStdString());
    if (!toml.startsWith("source")) toml.prepend("source = 'k.ptx'\n");
    const auto experiment =
        load_experiment(scratch.write("e.toml", toml.toStdString() + "\n[sweep]\ntile = [1, 2]"));
    VERIFY_OK(experiment);
    const Result<Job> job = resolve_sweep({.experiment = *experiment});
    if (is_used) {
      VERIFY_OK(job);
    } else {
      VERIFY_FAILS(job, "sweeping tile would change nothing");
    }
  }

  void points_are_not_ranked_across_sizes() {
    const auto point = [](double seconds, std::int64_t size, std::int64_t scratch) {
      Run run = measured_run(seconds, seconds);
      run.first_launch_time = run.measurement->time.max = Seconds(seconds);
      run.outputs = {{.shape = {size}, .comparison = Comparison()}, {.shape = {scratch}}};
      return run;
    };
    Sweep sweep{.points = {point(2, 64, 1), point(1, 64, 2)}};
    QCOMPARE(rank(sweep.points).time.best(), 1U);
    sweep.points.push_back(point(0.5, 32, 1));
    const auto json = public_json(sweep);
    QVERIFY(json["fastest"].is_null() && json["thriftiest"].is_null() &&
            json["pareto_front"].empty());
    QCOMPARE(json["best_of_each_size"].dump(), "[1]");
    sweep.points.pop_back();
    sweep.points[0].measurement->work.operations = 5;
    QVERIFY(!rank(sweep.points).time.best());
  }

  void roofs_are_cached_and_place_a_run() {
    const auto run_job = [](const Job&) {
      Run run = measured_run(0.5);
      run.report.facts = {{"bytes", "", 5e9}, {"operations", "", 2e10}};
      return run;
    };
    for (const char* id : {"cpu", "cuda:1", "ane"}) {
      const ComputeDevice device{id, "Simulation"};
      QVERIFY(!cached_roofs(device, 0));
      VERIFY_OK(measure_roofs(device, 0, run_job));
      QCOMPARE(cached_roofs(device, 0).value().ridge(), 4.0);
      QVERIFY(!cached_roofs({id, "Another"}, 0));
    }
    const Roofline roofs = cached_roofs({"cpu", "Simulation"}, 0).value();
    QCOMPARE(describe_placement({1, 5e9}, roofs), "50% of the memory roof");
    QCOMPARE(describe_placement({100, 1e10}, roofs), "25% of the arithmetic roof");
    QCOMPARE(place(run_job({})).value().intensity, 4.0);
    QVERIFY(!place(measured_run(1)));
  }

  void a_program_s_energy_is_right_data() {
    QTest::addColumn<SensorModel>("model");
    QTest::newRow("like NVML") << SensorModel{};
    QTest::newRow("like RAPL") << SensorModel{
        .power = false, .period = Seconds(0.001), .wraps_at = Joules(262)};
    QTest::newRow("unstated") << SensorModel{.power = false, .documented = false};
    QTest::newRow("power alone") << SensorModel{.counter = false};
    QTest::newRow("power lags") << SensorModel{.counter = false, .lag = Seconds(1.1)};
    QTest::newRow("stuck counter") << SensorModel{.counter_stuck = true};
    QTest::newRow("counter, and power that lags") << SensorModel{.lag = Seconds(1.1)};
    QTest::newRow("stamped batches")
        << SensorModel{.power = false, .period = Seconds(2.1), .batched = true, .stamped = true};
  }
  void a_program_s_energy_is_right() {
    QFETCH(SensorModel, model);
    for (unsigned seed = 0; seed < 20; ++seed) {
      const Seconds busy(3 + 0.013 * seed);
      const Usage usage = simulated_usage(model, seed, busy, Seconds(2));
      QVERIFY(usage.devices.at(0).use);
      const EnergyUse& use = *usage.devices[0].use;
      const double truth = 500 * busy.count() + 200;
      const double miss = std::abs(use.energy.value - truth);
      const std::string shown =
          fmt::format("{} for {}: {}", use.energy.value, truth, public_json(usage).dump());
      QVERIFY2(miss <= use.error.value && miss <= (model.lag > Seconds(1) ? 0.03 : 0.02) * truth,
               shown.c_str());
      QVERIFY2(model.batched || std::abs(use.peak_power.value / 500 - 1) < 0.15, shown.c_str());
      QVERIFY2(usage.caveats.empty(), shown.c_str());
      QVERIFY(std::abs(usage.wall_time.count() - busy.count() - 2) < 1e-6);
    }
  }

  void a_program_s_sensors_may_disagree() {
    for (const double gain : {0.8, 1.7}) {
      const SensorModel model{.lag = Seconds(1.1), .power_gain = gain};
      const auto json = public_json(simulated_usage(model, 1, Seconds(5), {}));
      QCOMPARE(json["caveats"].at(0)["kind"].get<std::string>(), "sensors_disagree");
    }
  }

  void a_short_program_has_no_energy() {
    for (const double seconds : {0.05, 0.3}) {
      const auto json = public_json(simulated_usage({}, 1, Seconds(seconds), {}))["devices"][0];
      QVERIFY(json["energy_j"].is_null() && json["peak_power_w"].is_null());
      VERIFY_CONTAINS(json["energy_absent"]["reason"].get<std::string>(), "too few");
    }
  }
};

QTEST_GUILESS_MAIN(StudyTest)
#include "study_test.moc"
