#include "app/dashboard.h"

#include <QTest>

using namespace wattlab;
using telemetry::Metric;

namespace {

telemetry::Tick tick_of(int gpus, double second, std::optional<double> watts) {
  telemetry::Tick tick;
  for (int index = 0; index < gpus; ++index) {
    telemetry::DeviceReport& device = tick.devices.emplace_back();
    device.info = {.id = fmt::format("cuda:{}", index), .name = "H200\x1b[2J"};
    device.time = telemetry::Timestamp() + Seconds(second);
    device.sample.set(Metric::power, watts);
    device.sample.set(Metric::power_limit, 700);
  }
  return tick;
}

}  // namespace

class DashboardTest : public QObject {
  Q_OBJECT

 private slots:
  void power_is_drawn_against_its_limit_and_summed_without_gaps() {
    app::Dashboard dashboard;
    double second = 0;
    for (const std::optional<double> watts : {std::optional(0.0), {400}, {}, {700}, {700}})
      dashboard.add(tick_of(1, second += 3600, watts));
    const std::vector<std::string> lines = dashboard.lines({40, 24});
    QCOMPARE(lines.size(), 3U);
    QCOMPARE(lines[0].c_str(), "cuda:0  H200 [2J  900 Wh so far");
    QCOMPARE(lines[1].c_str(), "  power   ▁▅ ██   700.0 W of 700.0 W");
  }

  void with_room_it_shows_cores_temperatures_and_processes() {
    telemetry::Tick tick = tick_of(1, 0, 100);
    telemetry::Sample& sample = tick.devices[0].sample;
    sample.core_loads = {Percent(0), std::nullopt, Percent(100)};
    sample.temperatures = {{"edge", 50}, {"junction", 61}};
    sample.processes = {{7, "idle", {}, Percent(0.5)}, {9, "train", 1 << 30, Percent(80)}};
    app::Dashboard dashboard;
    dashboard.add(tick);
    const std::vector<std::string> lines = dashboard.lines({80, 24});
    QCOMPARE(lines.at(2).c_str(), "  cores  ▁ █");
    QCOMPARE(lines.at(3).c_str(), "  temp   edge 50 °C  junction 61 °C");
    QCOMPARE(lines.at(4).c_str(), "  top    train[9] 80% 1.00 GiB  idle[7] 0.5%");
  }

  void it_fits_any_terminal() {
    app::Dashboard dashboard;
    for (int second = 0; second < 500; ++second) dashboard.add(tick_of(8, second, second));
    QCOMPARE(dashboard.lines({80, 17}).size(), 16U);
    QCOMPARE(dashboard.lines({80, 16}).size(), 8U);
    QCOMPARE(dashboard.lines({80, 5}).back().c_str(), "and 5 more");
    for (const int columns : {2, 30, 80, 600}) {
      for (const std::string& line : dashboard.lines({columns, 24}))
        QVERIFY(QString::fromStdString(line).size() < columns);
    }
  }
};

QTEST_APPLESS_MAIN(DashboardTest)
#include "dashboard_test.moc"
