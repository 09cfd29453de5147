#include <QApplication>
#include <QComboBox>
#include <QHeaderView>
#include <QMenu>
#include <QPushButton>
#include <QSignalSpy>
#include <QSpinBox>
#include <QToolButton>
#include <QToolTip>
#include <QTreeWidget>

#include "tests/core/telemetry/sensing.h"
#include "tests/ui/monitor/made_up_gpus.h"
#include "ui/common/theme.h"
#include "ui/monitor/alerts.h"
#include "ui/monitor/chart.h"
#include "ui/monitor/core_bars.h"
#include "ui/monitor/device_tile.h"
#include "ui/monitor/legend_line.h"
#include "ui/monitor/monitor_tab.h"
#include "ui/monitor/timeline.h"
#include "ui/monitor/traces.h"

using namespace wattlab;
using namespace wattlab::telemetry;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

Timestamp moment(double second) { return MadeUpGpus::time_of(second); }

/// Set WATTLAB_PICTURES to a folder to see what the tests saw.
void keep_picture(QWidget& widget, const QString& name) {
  const QString folder = qEnvironmentVariable("WATTLAB_PICTURES");
  if (!folder.isEmpty()) widget.grab().save(folder + '/' + name + ".png");
}

Chart& show(QWidget& widget, QSize size = {1280, 720}) {
  widget.resize(size);
  widget.show();
  QApplication::processEvents();
  return *widget.findChild<Chart*>();
}

/// Around the pixels of `area` that have just this colour.
QRect bounds_of(Chart& chart, const QRect& area, const QColor& colour) {
  const QImage image = chart.grab(area).toImage().scaled(area.size());
  QRect bounds;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      if (image.pixel(x, y) == colour.rgb()) bounds |= QRect(x, y, 1, 1);
    }
  }
  return bounds;
}

void drag(Chart& chart, int from, int to, Qt::KeyboardModifiers keys = {}) {
  const int y = chart.height() / 2;
  QTest::mousePress(&chart, Qt::LeftButton, keys, {from, y});
  QMouseEvent move(QEvent::MouseMove, QPoint(to, y), chart.mapToGlobal(QPoint(to, y)), Qt::NoButton,
                   Qt::LeftButton, keys);
  QApplication::sendEvent(&chart, &move);
  QTest::mouseRelease(&chart, Qt::LeftButton, keys, {to, y});
}

void turn_wheel(Chart& chart, int x, int notches) {
  QWheelEvent wheel(QPoint(x, 100), {}, {}, {0, 120 * notches}, Qt::NoButton, {}, Qt::NoScrollPhase,
                    false);
  QApplication::sendEvent(&chart, &wheel);
}

/// A minute of one GPU at 200 W.
void record_steady(History& history, const std::string& name = "gpu") {
  for (int step = 0; step <= 600; ++step) {
    Tick tick{.time = moment(step * 0.1)};
    tick.devices.push_back({{.id = "cuda:0", .name = name}, tick.time});
    tick.devices[0].sample.set(Metric::power, step == 300 ? 300 : 200);
    tick.devices[0].sample.set(Metric::utilization, 50);
    history.record(tick);
  }
}

std::shared_ptr<Sampler> sampler_without_sensors() {
  return std::make_shared<Sampler>(SamplerOptions{.interval = max_interval, .families = {}});
}

class PaintCounter : public QObject {
 public:
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    paints += event->type() == QEvent::Paint ? 1 : 0;
    return false;
  }
  int paints = 0;
};

}  // namespace

class MonitorTest : public QObject {
  Q_OBJECT

 private slots:
  void without_a_power_sensor_it_says_why_and_draws_no_line() {
    const Sysroot root;
    root.fill("proc", {{"stat", "cpu 1 2 3 4"},
                       {"meminfo", "MemTotal: 8000000 kB\nMemAvailable: 6000000 kB"}});
    const auto sampler = std::make_shared<Sampler>(SamplerOptions{.machine = root.machine()});
    MonitorTab tab(sampler);
    const Chart& chart = show(tab);
    QTRY_VERIFY(chart.note().contains("load their driver"));
    QVERIFY(chart.plot_rect(Metric::power).isEmpty());
    QVERIFY(chart.plot_rect(Metric::memory_used).height() > 400);
    QTRY_VERIFY(tab.findChild<DeviceTile*>() != nullptr);
    QVERIFY(tab.findChild<DeviceTile*>()->text().startsWith("1.91 GiB of 7.6 GiB"));

    QTest::keyClick(tab.findChild<QComboBox*>("interval"), Qt::Key_Home);
    QCOMPARE(sampler->interval().count(), 0.01);
  }

  void stays_readable_data() {
    QTest::addColumn<int>("count");
    for (const int count : {1, 3, 16}) QTest::addRow("%d", count) << count;
  }
  void stays_readable() {
    QFETCH(int, count);
    const auto history = std::make_shared<History>();
    MadeUpGpus(count).record(*history, Seconds(90));
    history->end_band(history->begin_band("sgemm on cuda:0", moment(57)), moment(66), true);
    MonitorTab tab(history);
    Chart& chart = show(tab);
    QCOMPARE(tab.size(), QSize(1280, 720));
    const auto tiles = tab.findChildren<DeviceTile*>();
    QCOMPARE(tiles.size(), count);
    for (DeviceTile* tile : tiles) {
      QVERIFY(tile->width() > 200 &&
              tab.rect().contains(QRect(tile->mapTo(&tab, QPoint()), tile->size())));
    }
    for (const Metric metric : {Metric::power, Metric::utilization, Metric::memory_used,
                                Metric::temperature, Metric::clock}) {
      QVERIFY(chart.plot_rect(metric).height() >= 36 &&
              chart.rect().contains(chart.plot_rect(metric)));
    }
    keep_picture(tab, QString("gpus-%1").arg(count));

    auto* processes = tab.findChild<QTreeWidget*>("processes");
    QCOMPARE(processes->topLevelItemCount(), count);
    processes->header()->setSortIndicator(4, Qt::DescendingOrder);
    QCOMPARE(processes->topLevelItem(0)->text(2), QString::number(4000 + count - 1));
    QTest::mouseClick(tiles.back(), Qt::LeftButton);
    QCOMPARE(chart.devices().size(), 1);
    QCOMPARE(chart.devices()[0].colour, series_colour(count - 1));
    QCOMPARE(processes->topLevelItemCount(), 1);
    QTest::mouseClick(tiles.back(), Qt::LeftButton);
    QCOMPARE(chart.devices().size(), count);
  }

  void a_dragged_range_gives_joules_mean_and_peak() {
    const auto history = std::make_shared<History>();
    record_steady(*history);
    MonitorTab tab(history);
    Chart& chart = show(tab);
    drag(chart, chart.x_of(moment(20)), chart.x_of(moment(40)), Qt::ShiftModifier);
    const auto* table = tab.findChild<QTreeWidget*>("range");
    QVERIFY(table->isVisible());
    const QTreeWidgetItem* row = table->topLevelItem(0);
    QVERIFY2(std::abs(row->text(1).remove(" kJ").toDouble() - 4.01) < 0.025,
             qPrintable(row->text(1)));
    QCOMPARE(row->text(2), "200.5 W");
    QCOMPARE(row->text(3), "300.0 W");
    QApplication::processEvents();
    keep_picture(tab, "range");
    // The grid, which QCustomPlot draws, lies where the lines are scaled to.
    const QRect plot = chart.plot_rect(Metric::power);
    const QRect grid = bounds_of(chart, plot.adjusted(-3, -3, 3, 3), tone(Tone::grid));
    QVERIFY(std::abs(grid.left() - 3) <= 1 && std::abs(grid.width() - plot.width()) <= 2);
    QVERIFY(std::abs(grid.top() - 3) <= 1 && std::abs(grid.height() - plot.height()) <= 2);
    chart.select(TimeRange{moment(10.01), moment(10.05)});
    QCOMPARE(row->text(1), "–");
    QTest::keyClick(&chart, Qt::Key_Escape);
    QVERIFY(!table->isVisible());
  }

  void stored_readings_are_shown_whole_and_chosen_by_keyboard() {
    const auto history = std::make_shared<History>();
    MadeUpGpus tiles(2);
    for (int step = 0; step < 3000; ++step) {
      Tick& tick = tiles.next();
      tick.devices[1].info.id = "gpu-box-17/cuda:0";
      history->record(tick);
    }
    MonitorTab tab(history);
    tab.set_stored();
    Chart& chart = show(tab, {1024, 560});
    QCOMPARE(tab.size(), QSize(1024, 560));
    QVERIFY(chart.devices()[0].symbol != chart.devices()[1].symbol);
    QVERIFY(chart.viewport().span() > Seconds(299));
    QTest::keyClick(&chart, Qt::Key_Plus);
    QTest::keyClick(&chart, Qt::Key_Return);
    QVERIFY(tab.selected_range() && tab.selected_range()->length() < Seconds(250));
    const auto* table = tab.findChild<QTreeWidget*>("range");
    QVERIFY(table->columnWidth(0) > table->fontMetrics().horizontalAdvance("gpu-box-17/cuda:0"));
    QApplication::processEvents();
    keep_picture(tab, "stored");
    QTest::mouseClick(tab.findChild<QPushButton*>("live"), Qt::LeftButton);
    QVERIFY(chart.viewport().span() > Seconds(299));
    QTest::keyClick(tab.findChild<DeviceTile*>(), Qt::Key_Space);
    QCOMPARE(chart.devices().size(), 1);
  }

  void zooms_pans_pauses_and_returns() {
    const auto history = std::make_shared<History>();
    MadeUpGpus tiles(1);
    tiles.record(*history, Seconds(300));
    MonitorTab tab(history);
    Chart& chart = show(tab);
    const Viewport& view = chart.viewport();
    turn_wheel(chart, 400, 2);
    QVERIFY(view.is_live() && view.span() < Seconds(40));
    const Timestamp followed = view.range().begin + view.span() / 4;
    const int x = chart.x_of(followed);
    drag(chart, x, x + 200);
    QVERIFY(std::abs(chart.x_of(followed) - (x + 200)) <= 1);
    turn_wheel(chart, x + 200, 3);
    QVERIFY(std::abs(chart.x_of(followed) - (x + 200)) <= 2);

    const TimeRange paused = view.range();
    QSignalSpy changes(&chart, &Chart::changed);
    tiles.record(*history, Seconds(5));
    QVERIFY(changes.wait());
    QVERIFY(view.range() == paused);
    QTest::mouseClick(tab.findChild<QPushButton*>("live"), Qt::LeftButton);
    QVERIFY(view.range().end == history->extent()->end);
  }

  void hovering_shows_values_and_names_stay_text() {
    const auto history = std::make_shared<History>();
    record_steady(*history, "<img src=x>");
    history->end_band(history->begin_band("<b>run", moment(10)), moment(20), true);
    MonitorTab tab(history);
    Chart& chart = show(tab);
    const QPoint place(chart.x_of(moment(15)), 100);
    QMouseEvent move(QEvent::MouseMove, place, chart.mapToGlobal(place), Qt::NoButton, Qt::NoButton,
                     {});
    QApplication::sendEvent(&chart, &move);
    VERIFY_CONTAINS(QToolTip::text().toStdString(), "200.0 W");
    VERIFY_CONTAINS(QToolTip::text().toStdString(), "&lt;b&gt;run: 10.0 s");
    VERIFY_CONTAINS(device_tooltip(chart.devices()[0]).toStdString(), "&lt;img");
  }

  void a_spike_of_one_sample_shows_and_a_gap_stays_empty() {
    const auto history = std::make_shared<History>();
    for (int step = 0; step < 300'000; ++step) {
      Tick tick{.time = moment(step * 0.1)};
      tick.devices.push_back({{.id = "gpu"}, tick.time});
      if (step / 10'000 != 25)
        tick.devices[0].sample.set(Metric::power, step == 123'456 ? 400 : 100);
      history->record(tick);
    }
    MonitorTab tab(history);
    Chart& chart = show(tab);
    for (const double span : {20.0, 500.0, 5000.0, 30'000.0}) {
      chart.show_range({moment(12'345.6 - 0.4 * span), moment(12'345.6 + 0.6 * span)});
      QRect upper = chart.plot_rect(Metric::power);
      upper.setHeight(upper.height() / 2);
      const QRect spike = bounds_of(chart, upper, series_colour(0));
      QVERIFY(!spike.isEmpty() && spike.top() < 3 && spike.width() < 12);
      QVERIFY(std::abs(upper.left() + spike.center().x() - chart.x_of(moment(12'345.6))) <= 2);
    }
    QRect gap = chart.plot_rect(Metric::power);
    gap.setLeft(chart.x_of(moment(25'100)));
    gap.setRight(chart.x_of(moment(25'900)));
    QVERIFY(bounds_of(chart, gap, series_colour(0)).isEmpty());
  }

  void a_ribbon_hides_no_other_line() {
    const auto spanning = [](float low, float high, const QColor& colour) {
      return Trace{{{0, low, high, false}, {40, low, high, true}}, colour};
    };
    QImage picture(40, 100, QImage::Format_RGB32);
    picture.fill(Qt::white);
    QPainter painter(&picture);
    draw_traces(painter, picture.rect(), 100,
                std::array{spanning(50, 50, Qt::red), spanning(10, 90, Qt::blue)});
    const auto colour_at = [&](float value) {
      return picture.pixelColor(20, static_cast<int>(place_in(picture.rect(), 100, 0, value).y()));
    };
    QVERIFY(colour_at(50).red() > 2 * colour_at(50).blue());
    for (const float edge : {10.0F, 90.0F}) QVERIFY(colour_at(edge).red() < 64);
    QVERIFY(colour_at(70).red() > 128 && colour_at(70).red() < 224);
    QCOMPARE(colour_at(3), Qt::white);
  }

  void an_envelope_joins_near_peaks_and_keeps_steps() {
    const std::vector<float> values{1, 9, 1, 9, 1, 9, 1, 1, 1, 1, 1, 1, 5, 5, 5, 5, 5, 5};
    std::vector<TracePoint> points;
    points.reserve(values.size());
    for (const float value : values)
      points.push_back({static_cast<float>(points.size()), value, value, !points.empty()});
    const auto edge = [&](float TracePoint::* which) {
      std::string digits;
      for (const TracePoint& point : envelope_of(points)) digits += fmt::format("{}", point.*which);
      return digits;
    };
    // With no more than a sample in each column, it is a plain line.
    QCOMPARE(edge(&TracePoint::high), "191919111111555555");
    points[1].low = 1;
    QCOMPARE(edge(&TracePoint::high), "999999111111555555");
    QCOMPARE(edge(&TracePoint::low), "111111111111555555");
  }

  void a_low_window_names_the_charts_that_do_not_fit() {
    const auto history = std::make_shared<History>();
    MadeUpGpus(8).record(*history, Seconds(30));
    MonitorTab tab(history);
    Chart& chart = show(tab, {960, 440});
    QTRY_VERIFY(chart.plot_rect(Metric::power).height() > 40);
    QVERIFY(chart.plot_rect(Metric::clock).isNull());
    tab.resize(1280, 720);
    QTRY_VERIFY(!chart.plot_rect(Metric::clock).isNull());
  }

  void runs_are_bands_on_both_charts() {
    const auto sampler = sampler_without_sensors();
    const Instant now = Clock::now();
    MadeUpGpus tiles(2);
    for (int step = 0; step < 600; ++step) {
      Tick& tick = tiles.next();
      for (DeviceReport& device : tick.devices)
        device.time = sampler->timestamp(after(now, Seconds(step * 0.1 - 60)));
      sampler->history()->record(tick);
    }
    Timeline timeline(sampler);
    timeline.set_folded(false);
    Chart& chart = show(timeline, {1280, 150});
    QCOMPARE(timeline.height(), 150);
    const auto run = [&](const QString& label, double start, double length, bool succeeded) {
      const BandId band = timeline.begin_band(label, after(now, Seconds(start)));
      timeline.end_band(band, after(now, Seconds(start + length)), succeeded);
      return band;
    };
    const BandId long_run = run("sgemm", -50, 8, true);
    run("brief", -35, 1e-6, false);
    for (int index = 0; index < 40; ++index) run("saxpy", -20 + index * 0.4, 0.01, true);
    timeline.begin_band("running", now);
    QTRY_COMPARE(chart.bands().marks().size(), 43);
    QVERIFY(chart.bands().marks()[1].right - chart.bands().marks()[1].left >= 2);
    const auto& labels = chart.bands().labels();
    QVERIFY(labels.size() < 12 && labels.front().text.startsWith("running"));
    QCOMPARE(labels[labels.size() - 2].text, "✗ brief");
    for (std::size_t index = 1; index < labels.size(); ++index) {
      QVERIFY(labels[index].rect.right() < labels[index - 1].rect.left());
    }
    keep_picture(timeline, "timeline");

    const auto* readout = timeline.findChild<LegendLine*>();
    drag(chart, 300, 600);
    VERIFY_CONTAINS(readout->text().toStdString(), "kJ, mean");
    timeline.show_band(long_run);
    QVERIFY(!chart.viewport().is_live());
    VERIFY_CONTAINS(readout->text().toStdString(), "8.00 s");
    keep_picture(timeline, "timeline-band");
    MonitorTab tab(sampler);
    QCOMPARE(show(tab).bands().marks().size(), 43);
  }

  void the_timeline_folds_and_names_a_band_by_its_kernel() {
    const auto sampler = sampler_without_sensors();
    const Instant now = Clock::now();
    for (const double ago : {2, 1}) {
      Tick tick{.devices = {{{.id = "cpu"}, sampler->timestamp(after(now, Seconds(-ago)))}}};
      tick.devices[0].sample.set(Metric::utilization, 50);
      tick.devices[0].sample.lack(Metric::power, {"there is no sensor"});
      sampler->history()->record(tick);
    }
    Timeline timeline(sampler);
    const Chart& chart = show(timeline, {1280, 150});
    QVERIFY(timeline.is_folded() && timeline.height() < 40);
    timeline.end_band(timeline.begin_band("study.cu", after(now, Seconds(-2))), now, true, "tiled");
    QTRY_VERIFY(!chart.bands().labels().empty() && chart.bands().labels()[0].text == "tiled");
    QTest::mouseClick(timeline.findChild<QToolButton*>("fold"), Qt::LeftButton);
    QTRY_VERIFY(chart.plot_rect(Metric::utilization).height() > 40);
    QCOMPARE(chart.note(), "");
  }

  void level_charts_take_little_room_and_the_user_chooses_which_are_shown() {
    const auto history = std::make_shared<History>();
    MadeUpGpus gpus(1);
    for (int step = 0; step < 600; ++step) {
      Tick& tick = gpus.next();
      tick.devices[0].sample.set(Metric::clock, 1980);
      history->record(tick);
    }
    MonitorTab tab(history);
    const Chart& chart = show(tab);
    QVERIFY(2 * chart.plot_rect(Metric::clock).height() <
            chart.plot_rect(Metric::temperature).height());
    QMenu& menu = *tab.findChild<QPushButton*>("charts")->menu();
    emit menu.aboutToShow();
    for (QAction* action : menu.actions()) {
      if (action->text() == "Clock" || action->text() == "Fan") action->trigger();
    }
    MonitorTab later(history);
    later.restore(tab.choices());
    const Chart& restored = show(later);
    QVERIFY(restored.plot_rect(Metric::clock).isEmpty());
    QVERIFY(!restored.plot_rect(Metric::fan).isEmpty());
  }

  void details_show_cores_temperatures_and_the_processes_of_a_range() {
    const auto history = std::make_shared<History>();
    for (int second = 0; second <= 36; ++second) {
      Tick tick{.devices = {{{.id = "cpu"}, moment(second)}}};
      Sample& sample = tick.devices[0].sample;
      sample.set(Metric::power, 100);
      sample.set(Metric::power_limit, 125);
      sample.core_loads = {Percent(25), std::nullopt};
      sample.temperatures = {{"Tctl", 61}, {"Tccd1", 55}};
      sample.processes = {{7, second <= 20 ? "make" : "train", 1 << 20, Percent(second)}};
      history->record(tick);
    }
    MonitorTab tab(history);
    Chart& chart = show(tab);
    QCOMPARE(tab.findChild<DeviceTile*>()->text(), "100 W of 125 W, 1.00 Wh");
    QCOMPARE(tab.findChild<CoreBars*>()->text(), "0: 25%, 1: –");
    QCOMPARE(tab.findChild<QTreeWidget*>("temperatures")->topLevelItem(1)->text(1), "Tccd1");
    const auto& processes = *tab.findChild<QTreeWidget*>("processes");
    QCOMPARE(processes.topLevelItem(0)->text(3), "36%");
    QCOMPARE(processes.topLevelItem(1)->text(3), "–");
    chart.select(TimeRange{moment(10), moment(13)});
    QCOMPARE(processes.topLevelItemCount(), 1);
    QCOMPARE(processes.topLevelItem(0)->text(1), "make");
    QCOMPARE(processes.topLevelItem(0)->text(3), "12%");
  }

  void an_alert_reaches_the_compact_window_while_the_tab_is_hidden() {
    const auto sampler = sampler_without_sensors();
    MonitorTab tab(sampler);
    const QSignalSpy raised(&tab, &MonitorTab::alert_raised);
    tab.findChild<QPushButton*>("alerts")->click();
    tab.findChild<QSpinBox*>()->setValue(70);
    tab.findChild<QSpinBox*>()->window()->close();
    QCOMPARE(tab.choices()["alert_celsius"].toInt(), 70);
    for (int second = 0; second < 6; ++second) {
      Tick tick{.devices = {{{.id = "cuda:0"}, moment(second)}}};
      tick.devices[0].sample.set(Metric::temperature, 75);
      sampler->history()->record(tick);
      tab.findChild<Alerts*>()->check();
    }
    QCOMPARE(raised.size(), 1);
    VERIFY_CONTAINS(raised[0][0].toString().toStdString(), "cuda:0 reached 75 °C.");
    tab.findChild<QPushButton*>("compact")->click();
    const QWidgetList windows = QApplication::topLevelWidgets();
    const auto compact = std::ranges::find(windows, "compact_monitor", &QWidget::objectName);
    QVERIFY(compact != windows.end() && (*compact)->isVisible());
    QVERIFY((*compact)->windowFlags().testFlag(Qt::WindowStaysOnTopHint));
    VERIFY_CONTAINS((*compact)->findChild<DeviceTile*>()->text().toStdString(), "reached 75 °C");
    keep_picture(**compact, "compact");
  }

  void the_charts_fill_the_tab_and_the_tiles_do_not_hold_it_open() {
    const auto history = std::make_shared<History>();
    for (int second = 0; second < 3; ++second) {
      Tick tick{.time = moment(second)};
      for (int device = 0; device < 9; ++device) {
        tick.devices.push_back({{.id = fmt::format("device:{}", device)}, tick.time});
        tick.devices.back().sample.set(Metric::utilization, 50);
      }
      tick.devices[0].sample.core_loads = {Percent(10), Percent(90)};
      history->record(tick);
    }
    MonitorTab tab(history);
    tab.resize(900, 1000);
    tab.show();
    QTRY_VERIFY(tab.findChild<CoreBars*>()->isVisible());
    QTRY_VERIFY(tab.findChild<Chart*>()->height() > 500);
    const int least = tab.minimumSizeHint().height();
    tab.resize(900, 400);
    QTRY_COMPARE(tab.minimumSizeHint().height(), least);
  }

  void sleep_and_faults_are_shown_in_either_theme() {
    const auto history = std::make_shared<History>();
    MadeUpGpus tiles(4);
    tiles.record(*history, Seconds(40));
    MonitorTab tab(history);
    Chart& chart = show(tab);
    for (int step = 0; step < 200; ++step) {
      Tick tick = tiles.next();
      tick.devices[1].sample.lack_all(DeviceState::asleep, {"it is asleep"});
      tick.devices[2].sample.lack_all(DeviceState::gone, {"it is gone"});
      if (step == 0) tick.notices.push_back({"cuda:2", {"it is gone"}, true});
      history->record(tick);
    }
    QTRY_VERIFY(tab.findChildren<DeviceTile*>().at(1)->text().contains("Asleep"));
    QCOMPARE(tab.findChild<LegendLine*>()->text(), "cuda:2: It is gone.");

    const QPalette light = QApplication::palette();
    QPalette dark(QColor(0x30, 0x32, 0x36));
    dark.setColor(QPalette::Base, QColor(0x1E, 0x20, 0x24));
    QApplication::setPalette(dark);
    QApplication::processEvents();
    QCOMPARE(chart.grab().toImage().pixel(1, 1), dark.color(QPalette::Base).rgb());
    QVERIFY(!bounds_of(chart, chart.plot_rect(Metric::power), series_colour(0)).isEmpty());
    keep_picture(tab, "dark");
    QApplication::setPalette(light);
  }

  void a_hidden_window_does_nothing() {
    const auto history = std::make_shared<History>();
    MadeUpGpus tiles(1);
    MonitorTab tab(history);
    Chart& chart = show(tab);
    QSignalSpy changes(&chart, &Chart::changed);
    PaintCounter counter;
    chart.installEventFilter(&counter);
    for (const auto conceal : {&QWidget::hide, &QWidget::showMinimized}) {
      (tab.*conceal)();
      QTest::qWait(50);
      changes.clear();
      counter.paints = 0;
      tiles.record(*history, Seconds(1));
      QTest::qWait(250);
      QCOMPARE(changes.size() + counter.paints, 0);
      tab.showNormal();
      QTRY_VERIFY(chart.viewport().range().end == history->extent()->end && counter.paints > 0);
    }
  }
};

QTEST_MAIN(MonitorTest)
#include "monitor_test.moc"
