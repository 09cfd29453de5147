#include "core/base/source.h"
#include "core/base/text.h"
#include "core/measure/draw.h"
#include "tests/core/measure/simulation.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::lab;
using namespace wattlab::testing;

namespace {

Instant moment(double seconds) { return after(Instant(), Seconds(seconds)); }

const telemetry::ProbeInfo nvml{.device = {.source = "NVML"},
                                .has_energy = true,
                                .has_power = true,
                                .update_period = Seconds(0.1),
                                .power_lag = Seconds(0.13)};

/// The recording of an H200.
struct Trace {
  std::vector<SensorReading> readings;
  std::vector<LaunchMark> marks;

  static Trace read() {
    Trace trace;
    const Source csv = read_source(corpus("nvidia/sensor-trace.csv").value()).value();
    for (const std::string_view line : split(csv.text, '\n')) {
      const auto cells = split(line, ',');
      if (!parse_double(cells[0])) continue;
      const auto number = [&](int column) { return parse_double(cells.at(column)).value(); };
      const Instant time = moment(number(0));
      trace.readings.push_back({time, time, Joules(number(5) / 1e3), Watts(number(4) / 1e3)});
      trace.marks.push_back({time, number(2)});
    }
    return trace;
  }
};

/// Plays the recording to the measuring loop, from `start`.
class Replay final : public SimulatedTime, public telemetry::EnergyProbe {
 public:
  Replay(const Trace& trace, double start)
      : rest_(between(trace.readings, moment(start), moment(99))) {
    wait(rest_.front().asked.time_since_epoch());
  }

  const telemetry::ProbeInfo& info() const override { return nvml; }
  std::optional<Joules> energy() override { return rest_.front().energy; }
  std::optional<Watts> power() override { return rest_.front().power; }

 private:
  Seconds poll_after(Seconds /*time*/, Seconds /*pause*/) override {
    rest_ = rest_.subspan(1);
    return rest_.front().asked.time_since_epoch();
  }

  std::span<const SensorReading> rest_;
};

}  // namespace

class TraceTest : public QObject {
  Q_OBJECT

 private slots:
  void init() { SKIP_WITHOUT_CORPUS(); }

  void every_steady_second_is_right_data() {
    QTest::addColumn<double>("begin");
    QTest::addColumn<double>("end");
    QTest::addColumn<double>("truth");
    QTest::addColumn<bool>("counter");
    QTest::newRow("triad, counter") << 2.26 << 8.0 << 0.4785 << true;
    QTest::newRow("fma, counter") << 10.76 << 16.5 << 0.3894 << true;
    QTest::newRow("triad, power") << 2.26 << 8.0 << 0.4785 << false;
    QTest::newRow("fma, power") << 10.76 << 16.5 << 0.3894 << false;
  }
  void every_steady_second_is_right() {
    QFETCH(double, begin);
    QFETCH(double, end);
    QFETCH(double, truth);
    QFETCH(bool, counter);
    const Trace trace = Trace::read();
    double worst = 0;
    for (int step = 0; begin + step * 0.01 + 1 <= end; ++step) {
      const double from = begin + step * 0.01;
      const auto window = between(trace.readings, moment(from), moment(from + 1));
      const auto draw = counter ? draw_from_counter(window, nvml) : draw_from_power(window, nvml);
      const LaunchCost cost = cost_of_launch(draw.value(), trace.marks).value();
      const double miss = std::abs(cost.energy.value - truth);
      const std::string place =
          fmt::format("at {} s: {} ± {}", from, cost.energy.value, cost.error.value);
      QVERIFY2(miss <= cost.error.value, place.c_str());
      QVERIFY2(cost.error.value <= 0.07 * truth, place.c_str());
      worst = std::max(worst, miss / truth);
    }
    qInfo("worst window: %.2f%%", 100 * worst);
    QVERIFY(worst <= 0.03);
  }

  void bursts_data() {
    QTest::addColumn<double>("begin");
    QTest::addColumn<double>("end");
    QTest::addColumn<bool>("measurable");
    QTest::newRow("50 ms") << 19.0107 << 19.061 << false;
    QTest::newRow("0.3 s") << 21.5645 << 21.8714 << false;
    QTest::newRow("1 s") << 24.3712 << 25.3721 << true;
  }
  void bursts() {
    QFETCH(double, begin);
    QFETCH(double, end);
    QFETCH(bool, measurable);
    const Trace trace = Trace::read();
    const auto draw =
        draw_from_counter(between(trace.readings, moment(begin + 0.25), moment(end)), nvml);
    QCOMPARE(draw && draw->updates >= least_updates, measurable);
    if (!measurable) return;
    QVERIFY(std::abs(cost_of_launch(*draw, trace.marks).value().energy.value / 0.4785 - 1) <= 0.02);
  }

  void the_whole_loop_from_idle_data() {
    QTest::addColumn<double>("load_begins");
    QTest::addColumn<double>("each");
    QTest::addColumn<double>("truth");
    QTest::newRow("triad") << 2.0012 << (8.011 - 2.0012) / 7984 << 0.4785;
    QTest::newRow("fma") << 10.506 << (16.5106 - 10.506) / (16592 - 7984) << 0.3894;
  }
  void the_whole_loop_from_idle() {
    QFETCH(double, load_begins);
    QFETCH(double, each);
    QFETCH(double, truth);
    const Trace trace = Trace::read();
    const double start = load_begins - 0.225;
    Replay replay(trace, start);
    const auto launch = [&](int count) {
      replay.wait(Seconds(each * count));
      return Seconds(each * count);
    };
    const Measurement result = run_loop({replay, launch, {}, &replay, [](double) {}}, {}).value();
    const Energy energy = result.energy.value();
    qInfo("%+.2f%% ± %.2f%% in %.2f s", 100 * (energy.per_launch.value / truth - 1),
          100 * energy.error.value / truth, replay.elapsed().count() - start);
    QVERIFY(std::abs(energy.per_launch.value - truth) <=
            std::min(energy.error.value, 0.03 * truth));
    QVERIFY(std::abs(energy.above_idle.value().idle_power.value - 121) < 8);
    QVERIFY(replay.elapsed().count() - start <= 1.51);
    QVERIFY(result.caveats.empty());
  }
};

QTEST_GUILESS_MAIN(TraceTest)
#include "trace_test.moc"
