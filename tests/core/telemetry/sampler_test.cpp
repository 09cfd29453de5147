#include "core/telemetry/sampler.h"

#include <rapidcheck.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "core/telemetry/alerts.h"
#include "core/telemetry/amd/amd.h"
#include "tests/core/telemetry/sensing.h"

using namespace wattlab;
using namespace wattlab::telemetry;
using namespace wattlab::testing;

namespace {

/// What a test shares with a sensor, which may outlive it.
struct Switches {
  std::atomic<bool> hangs = false;
  std::atomic<int> restarts = 0;
  std::atomic<int> reads = 0;

  void pass() const {
    while (hangs) std::this_thread::sleep_for(Seconds(0.01));
  }
};

class FakeSensor : public Sensor {
 public:
  FakeSensor(std::shared_ptr<Switches> switches, Metric metric)
      : switches_(std::move(switches)), metric_(metric) {}

  void read(Instant /*now*/, Sample& sample) override {
    ++switches_->reads;
    switches_->pass();
    sample.set(metric_, 50);
  }
  void restart() override { ++switches_->restarts; }

 private:
  std::shared_ptr<Switches> switches_;
  Metric metric_;
};

Family fake_family(const std::string& id, const std::shared_ptr<Switches>& switches,
                   const std::shared_ptr<Switches>& slow = nullptr) {
  return {id, [=](const Machine&) -> Sensed<std::vector<FoundDevice>> {
            switches->pass();
            std::vector<FoundDevice> devices;
            devices.push_back({{.id = id}, std::make_unique<FakeSensor>(switches, Metric::power)});
            if (slow) devices[0].slow_sensor = std::make_unique<FakeSensor>(slow, Metric::fan);
            return devices;
          }};
}

Sample latest(const Sampler& sampler, const std::string& id) {
  for (const DeviceReport& device : sampler.history()->devices()) {
    if (device.info.id == id) return device.sample;
  }
  return {};
}

int times_said(const Sampler& sampler, std::string_view words) {
  return static_cast<int>(std::ranges::count_if(
      sampler.history()->notices(),
      [&](const Notice& notice) { return notice.text().find(words) != std::string::npos; }));
}

/// The runs of samples, between gaps, in all that has been recorded.
int stretches(const History& history, const std::string& id) {
  const auto points = history.trace(id, Metric::power, history.extent().value(), 1 << 20);
  return static_cast<int>(std::ranges::count(points, false, &TracePoint::joined));
}

Timestamp moment(double second) { return Timestamp(Seconds(1.8e9 + second)); }

void record(History& history, double second, std::optional<double> watts) {
  Tick tick{.time = moment(second)};
  tick.devices.push_back({{.id = "gpu"}, tick.time});
  tick.devices[0].sample.set(Metric::power, watts);
  history.record(tick);
}

}  // namespace

class SamplerTest : public QObject {
  Q_OBJECT

 private slots:
  void a_hung_sensor_holds_up_neither_others_nor_the_end() {
    const auto stuck = std::make_shared<Switches>();
    const auto healthy = std::make_shared<Switches>();
    {
      const Sampler sampler({.interval = Seconds(0.02),
                             .families = {fake_family("a", stuck), fake_family("b", healthy)}});
      QTRY_COMPARE(value(latest(sampler, "a"), Metric::power), 50);
      for (int round = 0; round < 2; ++round) {
        stuck->hangs = false;
        QTRY_COMPARE(latest(sampler, "a").state, DeviceState::active);
        stuck->hangs = true;
        QTRY_COMPARE(latest(sampler, "a").state, DeviceState::unresponsive);
        QCOMPARE(value(latest(sampler, "a"), Metric::power), -1);
        const int before = healthy->reads;
        QTRY_VERIFY(healthy->reads > before + 3);
      }
      QVERIFY(stretches(*sampler.history(), "a") >= 2);
      QCOMPARE(times_said(sampler, "a: The driver does not answer"), 1);
    }
    stuck->hangs = false;
    QTRY_COMPARE(stuck.use_count(), 1);
  }

  void a_slow_search_joins_later() {
    const auto stuck = std::make_shared<Switches>();
    stuck->hangs = true;
    const Sampler sampler(
        {.interval = Seconds(0.02),
         .families = {fake_family("z", stuck), fake_family("b", std::make_shared<Switches>())}});
    QTRY_COMPARE(value(latest(sampler, "b"), Metric::power), 50);
    QCOMPARE(sampler.missing_families().at(0).name, "z");
    stuck->hangs = false;
    QTRY_COMPARE(value(latest(sampler, "z"), Metric::power), 50);
    QCOMPARE(sampler.history()->devices().front().info.id, "z");
    QVERIFY(sampler.missing_families().empty());
  }

  void slow_readings_are_held_until_their_lane_hangs() {
    const auto fast = std::make_shared<Switches>();
    const auto slow = std::make_shared<Switches>();
    const Sampler sampler({.interval = Seconds(0.02), .families = {fake_family("a", fast, slow)}});
    QTRY_COMPARE(value(latest(sampler, "a"), Metric::fan), 50);
    slow->hangs = true;
    QTRY_COMPARE_WITH_TIMEOUT(value(latest(sampler, "a"), Metric::fan), -1, 20000);
    QTRY_COMPARE(value(latest(sampler, "a"), Metric::power), 50);
    QVERIFY(fast->reads > 3 * slow->reads);
    slow->hangs = false;
  }

  void a_step_of_the_clock_is_a_gap_data() {
    QTest::addColumn<double>("step");
    QTest::addColumn<QString>("words");
    QTest::newRow("suspend") << 600.0 << "suspended";
    QTest::newRow("set back") << -600.0 << "set back by 600 s";
  }
  void a_step_of_the_clock_is_a_gap() {
    QFETCH(double, step);
    QFETCH(QString, words);
    const auto switches = std::make_shared<Switches>();
    std::atomic<double> offset = 0;
    const Sampler sampler(
        {.interval = Seconds(0.02), .families = {fake_family("a", switches)}, .wall_clock = [&] {
           return std::chrono::system_clock::now() + Seconds(offset);
         }});
    const History& history = *sampler.history();
    QTRY_COMPARE(value(latest(sampler, "a"), Metric::power), 50);
    offset = step;
    QTRY_VERIFY(switches->restarts > 0);
    QTRY_VERIFY(stretches(history, "a") >= 2);
    QCOMPARE(times_said(sampler, words.toStdString()), 1);
    QVERIFY(std::abs(history.wall_offset().count() - std::min(step, 0.0)) < 5);
    QVERIFY(std::chrono::abs(sampler.timestamp(Clock::now()) - history.extent()->end) < Seconds(5));
    const auto summary = history.summarize("a", Metric::power, *history.extent());
    QVERIFY(!summary || summary->covered < Seconds(60));
  }

  void a_gpu_that_vanishes_is_found_again() {
    const Sysroot root;
    const fs::path device = root.add_amd_gpu(1);
    const Sampler sampler({.interval = Seconds(0.02),
                           .machine = root.machine(),
                           .families = {{"AMD", discover_amd}}});
    QTRY_COMPARE(value(latest(sampler, "amd:0"), Metric::power), 49);
    fs::rename(root.path(device.parent_path()), root.path("unplugged"));
    QTRY_COMPARE(latest(sampler, "amd:0").state, DeviceState::gone);
    fs::rename(root.path("unplugged"), root.path("sys/class/drm/card7"));
    QTRY_COMPARE_WITH_TIMEOUT(value(latest(sampler, "amd:0"), Metric::power), 49, 20000);
    QCOMPARE(times_said(sampler, "gone"), 1);
    QCOMPARE(sampler.history()->devices().size(), 1);
  }

  void a_new_interval_applies_at_once() {
    const auto switches = std::make_shared<Switches>();
    Sampler sampler({.interval = Seconds(3600), .families = {fake_family("a", switches)}});
    QTRY_VERIFY(sampler.history()->extent());
    sampler.set_interval(Seconds(0));
    QCOMPARE(sampler.interval(), min_interval);
    QTRY_VERIFY(switches->reads > 5);
  }

  void any_view_keeps_the_extremes_and_the_integral() {
    QVERIFY(rc::check([] {
      const int count = *rc::gen::resize(100, rc::gen::inRange(3, 3000));
      const int spike = *rc::gen::resize(100, rc::gen::inRange(1, count - 1));
      const int gap = *rc::gen::resize(100, rc::gen::inRange(0, 2 * count));
      const int columns = *rc::gen::inRange(1, 2000);
      RC_PRE(std::abs(gap - spike) > 1);
      const auto watts = [&](int row) { return row == spike ? 900 : 100 + 50 * std::sin(row); };
      History history;
      double joules = 0;
      for (int row = 0; row < count; ++row) {
        record(history, row * 0.1, row == gap ? std::nullopt : std::optional(watts(row)));
        if (row > 0 && row != gap && row - 1 != gap) joules += (watts(row) + watts(row - 1)) * 0.05;
      }
      const TimeRange all = *history.extent();
      const auto points = history.trace("gpu", Metric::power, all, columns);
      RC_ASSERT(points.size() <= static_cast<std::size_t>(columns) + 2);
      RC_ASSERT(std::abs(std::ranges::max(points, {}, &TracePoint::high).high - 900) < 0.01);
      const Summary summary = history.summarize("gpu", Metric::power, all).value();
      RC_ASSERT(std::abs(summary.integral - joules) < 1e-3 * joules);
      RC_ASSERT(std::abs(summary.peak - 900) < 0.5);
      RC_ASSERT(history.reading_at("gpu", moment(spike * 0.1 + 0.02))[Metric::power].value() > 899);
    }));
  }

  void a_range_is_cut_between_samples_and_skips_gaps() {
    History history;
    for (int second = 0; second < 1000; ++second) {
      record(history, second, second / 100 == 5 ? std::nullopt : std::optional(second));
    }
    record(history, 3, 5000);
    const Summary ramp = *history.summarize("gpu", Metric::power, {moment(10.5), moment(20.5)});
    QVERIFY(std::abs(ramp.integral - 155) < 0.05 && std::abs(ramp.peak - 20.5) < 0.01);
    QCOMPARE(
        std::round(history.summarize("gpu", Metric::power, *history.extent())->covered.count()),
        898);
    QVERIFY(!history.summarize("gpu", Metric::power, {moment(510), moment(590)}));
    QVERIFY(!history.reading_at("gpu", moment(550))[Metric::power]);
    QCOMPARE(stretches(history, "gpu"), 2);
    const auto close = history.trace("gpu", Metric::power, {moment(255.2), moment(255.8)}, 100);
    QCOMPARE(close.size(), 2);
    QVERIFY(close[0].x < 0 && close[1].x > 100 && close[1].joined);
  }

  void history_stops_growing() {
    History by_age({.age = Seconds(1000)});
    History by_size({.bytes = 20'000});
    for (int second = 0; second < 30'000; ++second) {
      record(by_age, second, second % 700);
      record(by_size, second, second % 700);
    }
    QVERIFY(by_age.extent()->length() >= Seconds(1000) &&
            by_age.extent()->length() < Seconds(1300));
    QVERIFY(by_size.bytes() <= 20'000 && by_size.bytes() > 18'000);
    QCOMPARE(by_size.extent()->end, moment(29'999));
  }

  void energy_since_the_start_outlasts_the_samples() {
    History history({.age = Seconds(600)});
    for (int second = 0; second <= 7200; ++second) record(history, second, 500);
    QVERIFY(history.extent()->length() < Seconds(1200));
    QCOMPARE(format_watt_hours(history.energy(history.devices()[0].info.key()).value()),
             "1.00 kWh");
  }

  void processes_are_kept_once_a_second_and_summed_over_a_range() {
    History history({.process_spans = 40});
    for (int step = 0; step <= 300; ++step) {
      Tick tick{.devices = {{{.id = "gpu"}, moment(step * 0.1)}}};
      tick.devices[0].sample.processes = {{1, "steady", step, Percent(10)},
                                          {step <= 200 ? 2 : 3, "job", {}, Percent(80)}};
      history.record(tick);
    }
    QCOMPARE(history.process_spans("gpu").size(), 40U);
    const auto top = history.processes("gpu", {moment(18.5), moment(23.5)}, 100, 2);
    QCOMPARE(top.size(), 2U);
    QCOMPARE(top[0].pid, 3);
    COMPARE_NEAR(top[0].busy.value().count(), 0.8 * 3.5);
    QCOMPARE(qRound(top[0].shares.front().x), 30);
    COMPARE_NEAR(top[1].busy.value().count(), 0.8 * 1.5);
  }

  void an_alert_needs_two_bad_seconds_and_is_not_repeated() {
    AlertWatch watch;
    watch.set_rules({.power = Watts(300)});
    int second = 0;
    const auto feed = [&](Metric metric, std::initializer_list<double> values) {
      std::string said;
      for (const double amount : values) {
        DeviceReport report{{.id = "gpu"}, moment(++second)};
        report.sample.set(metric, amount);
        for (const Alert& alert : watch.update({&report, 1})) said += alert.text() + ';';
      }
      return said;
    };
    QCOMPARE(feed(Metric::temperature, {95, 95, 80, 95, 80}), "");
    QCOMPARE(feed(Metric::temperature, {90, 91, 92, 89, 93, 93, 93}), "gpu reached 92 °C;");
    QCOMPARE(watch.active().at(0).complaint, "reached 93 °C");
    QCOMPARE(feed(Metric::throttle, {1, 1, 1, 1, 1}), "");
    QVERIFY(watch.active().empty());
    QCOMPARE(feed(Metric::throttle, {3, 3, 3}), "gpu was throttled: temperature;");
    QCOMPARE(feed(Metric::power, {310, 310, 310}), "gpu reached 310.0 W;");
  }

  void bands_and_watchers() {
    History history;
    int changes = 0;
    auto watch = history.watch([&] { ++changes; });
    const BandId first = history.begin_band("first", moment(1));
    history.end_band(first, moment(2), false);
    watch.reset();
    history.begin_band("open", moment(5));
    QCOMPARE(changes, 2);
    QVERIFY(!history.band(first)->succeeded);
    QCOMPARE(history.bands({moment(0), moment(3)}).size(), 1);
    QCOMPARE(history.bands({moment(50), moment(60)}).at(0).label, "open");
  }
};

QTEST_GUILESS_MAIN(SamplerTest)
#include "sampler_test.moc"
