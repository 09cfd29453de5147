#include <nlohmann/json.hpp>

#include "core/measure/neighbours.h"
#include "core/measure/statistics.h"
#include "core/record/describe.h"
#include "tests/core/measure/simulation.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

constexpr Seconds millisecond{0.001};

Measurement measured(const Harness& harness, const MeasureOptions& options = {}) {
  return run_loop(harness, options).value();
}

Harness without_sensor(Harness harness) {
  harness.probe = nullptr;
  return harness;
}

std::string text_of(const Measurement& measurement) {
  std::string all;
  for (const auto& [label, text] : describe_figures({.measurement = measurement}))
    all += fmt::format("{}: {}\n", label, text);
  for (const std::string& doubt : assess({.measurement = measurement}).doubts)
    all += fmt::format("warning: {}\n", doubt);
  return all;
}

bool near(double got, double want, double part) { return std::abs(got / want - 1) <= part; }

}  // namespace

class LoopTest : public QObject {
  Q_OBJECT

 private slots:
  void time_is_quick_and_right_data() {
    QTest::addColumn<double>("each");
    QTest::addColumn<double>("noise");
    QTest::addColumn<double>("longest");
    QTest::newRow("20 ns") << 20e-9 << 0.0 << 0.07;
    QTest::newRow("steady 5 us") << 5e-6 << 0.001 << 0.07;
    QTest::newRow("noisy 5 us") << 5e-6 << 0.2 << 0.11;
    QTest::newRow("3 ms") << 3e-3 << 0.05 << 0.11;
    QTest::newRow("50 ms: six launches") << 0.05 << 0.01 << 0.31;
    QTest::newRow("5 s: two launches") << 5.0 << 0.01 << 10.2;
  }
  void time_is_quick_and_right() {
    QFETCH(double, each);
    QFETCH(double, noise);
    QFETCH(double, longest);
    SimulatedDevice device;
    const Measurement result = measured(without_sensor(device.harness(Seconds(each), noise)));
    QVERIFY(near(result.time.median.count(), each, noise / 2 + 0.005));
    QVERIFY(result.time.min <= result.time.median && result.time.median <= result.time.max);
    QVERIFY2(device.elapsed().count() <= longest, to_string(device.elapsed()).c_str());
    QVERIFY(device.longest_silence.count() <= std::max(0.1, each * 1.02));
    QVERIFY(!result.energy);
  }

  void warm_up_is_not_sampled() {
    SimulatedDevice device;
    Harness harness = without_sensor(device.harness(millisecond));
    harness.launch = [&](int count) {
      const Seconds time = count * millisecond * (device.elapsed() < 12 * millisecond ? 3 : 1);
      device.wait(time);
      return time;
    };
    QCOMPARE(measured(harness).time.max.value().count(), 0.001);
  }

  void a_later_fault_is_passed_on() {
    SimulatedDevice device;
    Harness harness = device.harness(millisecond);
    harness.launch = [](int) { return fail(FailureKind::fault, "a bad address"); };
    VERIFY_FAILS(run_loop(harness, {}), "a bad address");
  }

  void the_interval_holds_the_median() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    std::lognormal_distribution skewed;
    for (const std::size_t count : {6, 30, 2000}) {
      int held = 0;
      for (int trial = 0; trial < 400; ++trial) {
        std::vector<Seconds> samples(count);
        for (Seconds& sample : samples) sample = Seconds(skewed(random));
        const TimeInterval interval = summarize(samples, 1).interval.value();
        held += interval.low <= Seconds(1) && Seconds(1) <= interval.high ? 1 : 0;
      }
      QVERIFY2(held >= 370 && held <= 396, std::to_string(held).c_str());
    }
    QVERIFY(!summarize(std::vector(5, millisecond), 1).interval);
  }

  void energy_is_right_data() {
    QTest::addColumn<SensorModel>("model");
    QTest::addColumn<double>("longest");
    QTest::newRow("like NVML") << SensorModel{} << 1.5;
    QTest::newRow("like RAPL") << SensorModel{.power = false, .period = millisecond} << 1.5;
    QTest::newRow("wraps often") << SensorModel{.power = false,
                                                .period = millisecond,
                                                .wraps_at = Joules(262)}
                                 << 1.5;
    QTest::newRow("20 ms, unstated")
        << SensorModel{.period = Seconds(0.02), .documented = false} << 1.5;
    QTest::newRow("1 s") << SensorModel{.period = Seconds(1), .lag = Seconds(1)} << 8.0;
    QTest::newRow("reset on the way") << SensorModel{.reset_at = Seconds(0.9)} << 2.0;
    QTest::newRow("power alone") << SensorModel{.counter = false} << 1.5;
    QTest::newRow("power lags 1.1 s") << SensorModel{.counter = false, .lag = Seconds(1.1)} << 5.0;
    QTest::newRow("power, lag unstated")
        << SensorModel{.counter = false, .lag = Seconds(0.8), .documented = false} << 6.0;
    QTest::newRow("stuck counter beside power") << SensorModel{.counter_stuck = true} << 1.5;
  }
  void energy_is_right() {
    QFETCH(SensorModel, model);
    QFETCH(double, longest);
    for (const Seconds each : {Seconds(4e-6), Seconds(0.753e-3), Seconds(0.03)}) {
      for (unsigned seed = 0; seed < 10; ++seed) {
        SimulatedDevice device(model, seed);
        const Measurement result = measured(device.harness(each, 0.002));
        const std::string shown = text_of(result) + to_string(device.elapsed());
        QVERIFY2(result.energy && result.energy->above_idle, shown.c_str());
        const Energy& energy = *result.energy;
        const Joules truth = SimulatedDevice::busy_power * each;
        QVERIFY2(near(energy.per_launch.value, truth.value, 0.015), shown.c_str());
        QVERIFY2(energy.error / truth < (model.reset_at ? 0.05 : 0.04), shown.c_str());
        QVERIFY(std::abs((energy.per_launch - truth).value) <= energy.error.value);
        const Joules above = truth - SimulatedDevice::idle_power * each;
        QVERIFY(std::abs((energy.above_idle->per_launch - above).value) <=
                energy.above_idle->error.value);
        QVERIFY(near(energy.mean_power.value, 500, 0.015));
        QVERIFY2(result.caveats.empty(), shown.c_str());
        QVERIFY2(device.elapsed().count() <= longest + 3 * each.count(), shown.c_str());
        QVERIFY(device.longest_silence < Seconds(1));
      }
    }
  }

  void energy_that_comes_in_batches_is_right() {
    for (unsigned seed = 0; seed < 24; ++seed) {
      const Seconds period = std::array{Seconds(0.001), Seconds(1), Seconds(2.2)}[seed % 3];
      SimulatedDevice device(
          {.power = false, .period = period, .batched = true, .stamped = seed % 2 == 0}, seed);
      const Measurement result = measured(device.harness(millisecond));
      QVERIFY2(result.energy, text_of(result).c_str());
      QVERIFY2(near(result.energy->per_launch.value, 0.5, 0.01), text_of(result).c_str());
      QVERIFY(device.elapsed() < Seconds(1.6) + 2 * period);
    }
  }

  void a_mig_instance_is_not_charged_the_whole_gpu() {
    SimulatedDevice device({.partitioned = true});
    const Measurement result = measured(device.harness(millisecond));
    QVERIFY(!result.energy);
    VERIFY_CONTAINS(result.no_energy.reason, "MIG instance");
    VERIFY_CONTAINS(text_of(result), "refuses to list them");
  }

  void a_slow_kernel_is_launched_twice() {
    SimulatedDevice device;
    const Measurement result = measured(device.harness(Seconds(15)));
    QCOMPARE(device.launches, 2);
    QVERIFY(near(result.energy.value().per_launch.value, 7500, 0.005));
  }

  void a_useless_sensor_gives_time_alone_data() {
    QTest::addColumn<SensorModel>("model");
    QTest::newRow("stuck") << SensorModel{.power = false, .counter_stuck = true};
    QTest::newRow("every 30 s") << SensorModel{.counter = false, .period = Seconds(30)};
    QTest::newRow("every 5 s") << SensorModel{.power = false, .period = Seconds(5)};
  }
  void a_useless_sensor_gives_time_alone() {
    QFETCH(SensorModel, model);
    SimulatedDevice device(model);
    const Measurement result = measured(device.harness(millisecond));
    QVERIFY(near(result.time.median.count(), 0.001, 0.001));
    QVERIFY(device.elapsed() < Seconds(12));
    nlohmann::ordered_json json;
    add_json_fields(result, json);
    QVERIFY(json.at("energy_mj").is_null());
    VERIFY_CONTAINS(json["energy_absent"]["reason"].get<std::string>(), "updated too few times");
  }

  void preparation_is_left_out() {
    SimulatedDevice device;
    Harness harness = device.harness(2 * millisecond);
    Seconds preparation = millisecond;
    harness.prepare = [&] {
      device.work(preparation, Watts(300));
      return Status();
    };
    const Measurement result = measured(harness);
    QCOMPARE(result.time.median.count(), 0.002);
    QCOMPARE(result.time.batch, 1);
    QVERIFY(near(result.energy.value().per_launch.value, 1, 0.02));

    preparation = 100 * millisecond;
    VERIFY_CONTAINS(text_of(measured(harness)), "too little energy to tell it");
  }

  void doubts_are_flagged() {
    SimulatedDevice device({.lag = Seconds(1.1), .power_gain = 0.62});
    device.throttled.add(telemetry::Throttle::thermal);
    device.others = {{4242, "trainer"}};
    Measurement result = measured(device.harness(millisecond));
    VERIFY_CONTAINS(text_of(result), "40% below the energy counter");
    VERIFY_CONTAINS(text_of(result), "throttled");
    VERIFY_CONTAINS(text_of(result), "trainer (4242)");

    SimulatedDevice waiting;
    waiting.overhead = 10 * millisecond;
    VERIFY_CONTAINS(text_of(measured(waiting.harness(millisecond))), "ran for only 4");
  }

  void busy_neighbours_are_noticed() {
    const auto share = [](double busy, double idle, double own) {
      return share_of_others({}, {Seconds(busy), Seconds(idle), Seconds(own)});
    };
    QCOMPARE(share(0.2, 0, 0.1).value().value, 50.0);
    QVERIFY(!share(0.2, 0, 0.19));
    QVERIFY(!share(0.2, 6, 0.1));
    QVERIFY(!share(0, 0, 0));
  }

  void figures_are_reported() {
    SimulatedDevice device;
    Measurement result = measured(device.harness(millisecond));
    result.work = {.operations = 1e9};
    VERIFY_CONTAINS(text_of(result), "the whole board");
    VERIFY_CONTAINS(text_of(result), "GFLOP/J");
    VERIFY_CONTAINS(text_of(result), "1.00 TFLOP/s");
    nlohmann::ordered_json json;
    add_json_fields(result, json);
    QVERIFY(near(json["time_ms"]["median"], 1, 0.001) && near(json["time_ms"]["min"], 1, 0.001));
    QVERIFY(json["time_ms"]["samples"] > 50);
    QVERIFY(near(json["energy_mj"]["per_launch"], 500, 0.01) && json["energy_mj"]["error"] > 0);
    QVERIFY(near(json["rates"]["operations_per_j"], 2e9, 0.01));
    QVERIFY(json["rates"]["bytes_per_j"].is_null());
  }
};

QTEST_GUILESS_MAIN(LoopTest)
#include "loop_test.moc"
