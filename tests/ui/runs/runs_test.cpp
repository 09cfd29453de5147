#include "ui/runs/runs.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QSignalSpy>
#include <QTabWidget>
#include <QTableView>
#include <QTableWidget>
#include <QTreeWidget>

#include "core/base/text.h"
#include "core/measure/statistics.h"
#include "tests/support/kernels.h"
#include "tests/support/runs.h"
#include "tests/support/support.h"
#include "ui/runs/figures.h"
#include "ui/runs/line_diff.h"
#include "ui/runs/plot.h"
#include "ui/runs/runs_model.h"
#include "ui/runs/runs_tab.h"
#include "ui/runs/sweep_model.h"
#include "ui/runs/sweep_view.h"
#include "ui/workbench/kernel_panel.h"

using namespace wattlab;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120'000;

void click(const QWidget& parent, const char* name) {
  QTest::mouseClick(parent.findChild<QPushButton*>(name), Qt::LeftButton);
}

std::string all_labels(const QWidget& parent) {
  std::string text;
  for (const QLabel* label : parent.findChildren<QLabel*>())
    text += label->text().toStdString() + '\n';
  return text;
}

void click_on(Plot& plot, QPointF at) {
  plot.grab();
  QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.position_of(at));
}

/// A panel with the measuring tabs, on one of the PTX examples.
struct Desk {
  explicit Desk(const char* example) {
    add_measuring_views(panel);
    panel.choose_device("cpu");
    panel.resize(1280, 560);
    panel.show();
    VERIFY_OK(panel.open(testing::project_file("resources/examples/ptx") / example));
    panel.findChild<QCheckBox*>("energy")->setChecked(false);
  }

  /// Null if the tab is hidden.
  QWidget* open_tab(const QString& title) const {
    if (!panel.panes().offers(title)) return nullptr;
    QWidget* page = panel.panes().page(title);
    panel.panes().bring_forward(page);
    return page;
  }

  void run() {
    QSignalSpy ran(&panel, &KernelPanel::ran);
    panel.run();
    QVERIFY(ran.wait(timeout_ms));
  }

  std::string param(const char* name) const {
    return lab::to_string(panel.experiment().params.at(name));
  }

  Workspace workspace;
  KernelPanel panel{workspace};
};

/// Four points on one axis: the fastest, one between, the lowest energy, and one that all beat.
lab::Sweep sweep_with_energy() {
  lab::Sweep sweep{.axes = {{"threads"}}, .planned = 4};
  for (const auto& [time, energy] : {std::pair(1.0, 5.0), {1.5, 3.5}, {2.0, 3.0}, {2.5, 6.0}}) {
    const std::int64_t threads = 32 << sweep.points.size();
    sweep.axes[0].values.emplace_back(threads);
    sweep.points.push_back(testing::measured_point({{"threads", threads}}, Seconds(time / 1e3),
                                                   0.01, Joules(energy / 10), 0.1 / energy));
  }
  return sweep;
}

void finish_run(RunsTab& tab, const std::string& text, std::int64_t n, double seconds) {
  const lab::Job job{.experiment = {.source = "/somewhere/<b>k.ptx", .params = {{"n", n}}},
                     .text = text};
  const lab::Timing time = lab::summarize(std::vector(9, Seconds(seconds)), 1);
  const lab::Energy energy{Joules(100 * seconds), Joules(seconds)};
  session::StoredRun run = session::stored_run(
      job, {.device = "cpu", .measurement = lab::Measurement{time, energy}}, {});
  run.number = static_cast<int>(tab.records().size()) + 1;
  tab.add({run});
}

}  // namespace

class RunsTest : public QObject {
  Q_OBJECT

  testing::Scratch cache_;

 private slots:
  void initTestCase() { qputenv("XDG_CACHE_HOME", cache_.path().c_str()); }

  void timing_shows_the_run_and_takes_choices() {
    Desk desk("saxpy.toml");
    const QWidget& timing = *desk.open_tab("Timing");
    VERIFY_CONTAINS(all_labels(timing), "Press Run");
    desk.run();
    VERIFY_CONTAINS(all_labels(timing), "warm cache");
    VERIFY_CONTAINS(all_labels(timing), "no guide to a GPU");
    QVERIFY(!timing.findChild<Plot*>()->figure().bars.empty());

    QTest::keyClick(timing.findChild<QCheckBox*>("cold"), Qt::Key_Space);
    QTest::keyClick(timing.findChild<QCheckBox*>("restore"), Qt::Key_Space);
    desk.run();
    VERIFY_CONTAINS(all_labels(timing), "cold cache, inputs restored");
  }

  void a_histogram_sets_stragglers_aside() {
    std::vector<Seconds> samples{Seconds(5)};
    for (int i = 0; i < 99; ++i) samples.emplace_back(1 + i / 1000.0);
    const Figure figure = distribution_figure(lab::summarize(samples, 1));
    double shown = 0;
    for (const QPointF bar : figure.bars) shown += bar.y();
    QCOMPARE(shown, 99.0);
    VERIFY_CONTAINS(figure.x.title.toStdString(), "1.0% take longer, up to 5.00 s");
  }

  void a_sweep_stops_resumes_and_loads_a_point() {
    Desk desk("block_sweep.toml");
    const QWidget& view = *desk.open_tab("Sweep");
    auto* start = view.findChild<QPushButton*>("start");
    auto* plot = view.findChild<Plot*>();
    click(view, "start");
    QTRY_VERIFY_WITH_TIMEOUT(view.findChild<QLabel*>("status")->text().contains("left"),
                             timeout_ms);
    click(view, "start");
    QTRY_COMPARE_WITH_TIMEOUT(start->text(), "Resume", timeout_ms);
    click(view, "start");
    QTRY_COMPARE_WITH_TIMEOUT(start->text(), "Start sweep", timeout_ms);
    QVERIFY(
        static_cast<const SweepModel*>(view.findChild<QAbstractTableModel*>())->sweep().resumed >
        0);
    VERIFY_CONTAINS(all_labels(view), "13 of 13 points");
    VERIFY_CONTAINS(all_labels(view), "Fastest: threads=");
    QCOMPARE(plot->figure().cells.size(), 13U);

    click_on(*plot, {2, 0});
    QCOMPARE(desk.param("threads") + ' ' + desk.param("each"), "512 1");
    QCOMPARE(desk.param("n"), "262144");
  }

  void a_sweep_is_set_up_by_typing() {
    Desk desk("first_sum.toml");
    const QWidget& view = *desk.open_tab("Sweep");
    auto* values = view.findChild<QLineEdit*>("sweep_values");
    click(view, "start");
    VERIFY_CONTAINS(all_labels(view), "Type the values");
    QTest::keyClicks(values, "thread = 64");
    click(view, "start");
    VERIFY_CONTAINS(all_labels(view), "did you mean threads");
    values->clear();
    QTest::keyClicks(values, "threads = 64, 2 * 64; n = 1000");
    QTest::keyClick(values, Qt::Key_Return);
    QTRY_VERIFY_WITH_TIMEOUT(all_labels(view).find("2 of 2 points; click") != std::string::npos,
                             timeout_ms);
    VERIFY_CONTAINS(all_labels(view), "Fastest: threads=");
  }

  void a_sweep_can_sanitize_each_size() {
    Desk desk("saxpy.toml");
    const QWidget& view = *desk.open_tab("Sweep");
    QTest::keyClick(view.findChild<QCheckBox*>("sweep_sanitize"), Qt::Key_Space);
    auto* values = view.findChild<QLineEdit*>("sweep_values");
    QTest::keyClicks(values, "n = 1, 33");
    QTest::keyClick(values, Qt::Key_Return);
    QTRY_VERIFY_WITH_TIMEOUT(all_labels(view).find("2 of 2 points; click") != std::string::npos,
                             timeout_ms);
    const auto* table = view.findChild<QTableView*>();
    QVERIFY(table->isVisible() && table->isColumnHidden(1));
    QCOMPARE(table->model()->index(1, table->model()->columnCount() - 1).data(),
             "matches, sanitized");
    QVERIFY(all_labels(view).find("Fastest") == std::string::npos);
  }

  void variants_are_compared_against_a_chosen_baseline() {
    Desk desk("saxpy.toml");
    QVERIFY(desk.open_tab("Compare") == nullptr);
    cache_.write("k.ptx", testing::ptx_kernel(testing::stores_index));
    VERIFY_OK(desk.panel.open(cache_.write(
        "k.toml",
        "variant = [{name = 'one'}, {name = 'short', block = [3]}, {name = 'two', grid = [1]}]\n" +
            std::string(testing::ptx_experiment))));
    const QWidget& view = *desk.open_tab("Compare");
    std::size_t recorded = 0;
    connect(&desk.workspace, &Workspace::comparison_ended, this,
            [&](const std::vector<lab::NamedJob>& jobs) { recorded = jobs.size(); });
    click(view, "compare");
    QVERIFY(desk.panel.can_stop());
    desk.panel.stop();
    QTRY_VERIFY_WITH_TIMEOUT(!desk.panel.can_stop(), timeout_ms);
    QCOMPARE(recorded, 0U);

    click(view, "compare");
    QTRY_COMPARE_WITH_TIMEOUT(recorded, 3U, timeout_ms);
    const auto* table = view.findChild<QTableWidget*>();
    const auto text = [&](int row, int column) { return table->item(row, column)->text(); };
    QVERIFY(text(0, 0).startsWith("✓ matches") && text(0, 1) == "✗ does not match");
    QVERIFY(!text(1, 0).contains("×") && text(1, 1) == "–" && text(1, 2).contains("×"));
    QVERIFY(view.findChild<QLabel*>("headline")->text().endsWith("faster than one"));
    QTest::keyClick(view.findChild<QComboBox*>("baseline"), Qt::Key_End);
    QVERIFY(text(1, 0).contains("×") && !text(1, 2).contains("×"));
  }

  void the_pareto_front_is_named() {
    Desk desk("block_sweep.toml");
    auto* view = static_cast<SweepView*>(desk.open_tab("Sweep"));
    view->show_sweep(sweep_with_energy());
    auto* plot = view->findChild<Plot*>();
    const Figure figure = plot->figure();
    QCOMPARE(figure.lines.at(0).points.size(), 3);
    QCOMPARE(figure.marks.at(0).label + ' ' + figure.marks.at(2).label, "fastest lowest energy");
    VERIFY_CONTAINS(all_labels(*view), "Lowest energy: threads=128, 2.00 ms ±1.0%, 300 mJ");
    click_on(*plot, figure.marks[1].at);
    QCOMPARE(desk.param("threads"), "64");

    QTest::keyClick(view->findChild<QComboBox*>(), Qt::Key_Down);
    QCOMPARE(plot->figure().x.categories, QStringList({"32", "64", "128", "256"}));
    QCOMPARE(plot->figure().lines.at(0).points.size(), 4);
    QTest::keyClick(view->findChild<QComboBox*>(), Qt::Key_End);
    auto* table = view->findChild<QTableView*>();
    table->sortByColumn(0, Qt::DescendingOrder);
    QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                      table->visualRect(table->model()->index(0, 0)).center());
    QCOMPARE(desk.param("threads"), "256");
  }

  void the_table_names_the_best_and_shows_a_whole_remark() {
    Desk desk("block_sweep.toml");
    auto* view = static_cast<SweepView*>(desk.open_tab("Sweep"));
    lab::Sweep sweep = sweep_with_energy();
    sweep.points[1].measurement->energy->per_launch = Joules(0.31);
    sweep.points[1].measurement->caveats = {
        {lab::CaveatKind::throttled, std::string(200, 'x') + " throttled"}};
    view->show_sweep(sweep);
    VERIFY_CONTAINS(all_labels(*view), "500 mJ ±2.0%\nLowest energy");
    VERIFY_CONTAINS(all_labels(*view), "300 mJ ±3.3%; 1 tie");
    QTest::keyClick(view->findChild<QComboBox*>(), Qt::Key_End);
    auto* table = view->findChild<QTableView*>();
    QCOMPARE(table->model()->index(2, table->model()->columnCount() - 1).data(),
             "among the lowest in energy; matches");
    QCOMPARE(table->rowHeight(1), table->rowHeight(0));
    const auto* remark = view->findChild<QLabel*>("remark");
    QVERIFY(!remark->isVisible());
    table->selectRow(1);
    QVERIFY(remark->isVisible() && remark->text().endsWith("throttled"));
  }

  void the_roofline_places_a_counted_run() {
    const auto quick_run = [](const lab::Job&) {
      return lab::Run{.measurement = lab::Measurement{{.min = Seconds(1)}},
                      .report = {.facts = {{"bytes", "", 5e10}, {"operations", "", 2e11}}}};
    };
    // Without its stated work, the kernel has to be counted.
    const fs::path examples = resource_folder() / "examples/ptx";
    QString experiment = QString::fromStdString(read_source(examples / "saxpy.toml")->text);
    experiment.remove(QRegularExpression("(operations|bytes) = .*\n"));
    cache_.write("saxpy.ptx", read_source(examples / "saxpy.ptx")->text);
    Desk desk("saxpy.toml");
    VERIFY_OK(desk.panel.open(cache_.write("saxpy.toml", experiment.toStdString())));
    const QWidget& view = *desk.open_tab("Roofline");
    QCOMPARE(view.findChild<QPushButton*>("measure")->text(), "Measure the roofline");
    click(view, "measure");
    click(view, "measure");
    QTRY_VERIFY_WITH_TIMEOUT(all_labels(view).find("not measured: stopped") != std::string::npos,
                             timeout_ms);

    VERIFY_OK(lab::measure_roofs(lab::resolve_device("cpu", {}).value(), 0, quick_run));
    desk.run();
    const Plot& plot = *view.findChild<Plot*>();
    QTRY_VERIFY(!plot.figure().lines.empty());
    QVERIFY(plot.figure().marks.empty());
    click(view, "count");
    QTRY_COMPARE_WITH_TIMEOUT(plot.figure().marks.size(), 1U, timeout_ms);
    VERIFY_CONTAINS(all_labels(view), "at 0.167 FLOP/B");
    VERIFY_CONTAINS(all_labels(view), "of the memory roof");

    // The share outlasts a profile, and does not come back to life after an edit.
    const auto* share = desk.panel.findChild<QLabel*>("roofline_share");
    const QString reached = share->text();
    QVERIFY(reached.endsWith('%'));
    desk.panel.run(RunMode::profile);
    QTRY_VERIFY_WITH_TIMEOUT(!desk.panel.busy(), timeout_ms);
    QCOMPARE(share->text(), reached);
    QCOMPARE(plot.figure().marks.size(), 1U);
    desk.panel.set_params({{"n", std::int64_t{64}}});
    desk.panel.run(RunMode::profile);
    QTRY_VERIFY_WITH_TIMEOUT(!desk.panel.busy(), timeout_ms);
    QCOMPARE(share->text(), "–");
  }

  void runs_are_sorted_pinned_compared_and_restored() {
    Workspace workspace;
    const auto tab = std::make_unique<RunsTab>(workspace);
    VERIFY_CONTAINS(all_labels(*tab), "Press Run");
    finish_run(*tab, "a\nb\nc\n", 1, 0.010);
    finish_run(*tab, "a\nB\nc\n", 2, 0.009);
    finish_run(*tab, "a\nb\nc\n", 1, 0.020);
    tab->resize(1280, 560);
    tab->show();
    auto* table = tab->findChild<QTableView*>("runs");
    const auto cell = [&](int row, int column) { return table->model()->index(row, column); };
    const auto choose = [&](int row) {
      QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                        table->visualRect(cell(row, 0)).center());
    };
    QCOMPARE(cell(0, RunsModel::number).data(), "3");
    VERIFY_CONTAINS(cell(0, RunsModel::source).data(Qt::ToolTipRole).toString().toStdString(),
                    "&lt;b&gt;");

    QCOMPARE(cell(0, RunsModel::time_change).data(), "2.2× slower");
    table->sortByColumn(RunsModel::time, Qt::AscendingOrder);
    QCOMPARE(cell(0, RunsModel::params).data(), "n=2");
    choose(1);
    click(*tab, "pin");
    QCOMPARE(cell(0, RunsModel::time_change).data(), "1.11× faster");
    QCOMPARE(cell(2, RunsModel::energy_change).data(), "2.0× more");

    choose(0);
    const auto* difference = tab->findChild<QPlainTextEdit*>("difference");
    QTRY_VERIFY(difference->toPlainText().contains("  a\n- b\n+ B\n"));
    QVERIFY(difference->toPlainText().contains("+ n = 2"));
    click(*tab, "rename");
    QTest::keyClicks(table->findChild<QLineEdit*>(), "unrolled");
    QTest::keyClick(table->findChild<QLineEdit*>(), Qt::Key_Return);
    QTRY_COMPARE(tab->findChild<QTreeWidget*>("figures")->headerItem()->text(2), "#2 unrolled");

    std::optional<std::string> restored;
    connect(&workspace, &Workspace::restore_requested, this,
            [&](const lab::Job& job) { restored = job.text; });
    click(*tab, "restore");
    QCOMPARE(restored.value_or(""), "a\nB\nc\n");
    QSignalSpy band(&workspace, &Workspace::band_requested);
    click(*tab, "band");
    QCOMPARE(band.at(0).at(0), 2);
  }

  void a_diff_is_short_and_true() {
    QCOMPARE(line_diff("a\nb", "a\nb"), "");
    QCOMPARE(line_diff("1\n2\n3\n4\n5\n6\n7\n8", "0\n1\n2\n3\n4\n5\n6\n7"),
             "@ line 1\n+ 0\n  1\n  2\n@ line 7\n  6\n  7\n- 8\n");
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    for (int trial = 0; trial < 500; ++trial) {
      std::array<std::string, 2> texts;
      for (std::string& text : texts) {
        for (auto lines = random() % 9; lines > 0; --lines)
          text += {static_cast<char>('a' + random() % 3), '\n'};
      }
      std::map<char, long> gained;
      const std::string diff = line_diff(texts[0], texts[1]);
      for (const std::string_view line : split(diff, '\n')) {
        if (line.size() == 3 && line[0] != ' ') gained[line[2]] += line[0] == '+' ? 1 : -1;
      }
      for (const char letter : {'a', 'b', 'c'}) {
        QCOMPARE(std::ranges::count(texts[0], letter) + gained[letter],
                 std::ranges::count(texts[1], letter));
      }
    }
  }
};

QTEST_MAIN(RunsTest)
#include "runs_test.moc"
