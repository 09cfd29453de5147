#include <QComboBox>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>
#include <QSignalSpy>
#include <QTabBar>
#include <QToolBar>

#include "tests/support/support.h"
#include "ui/window/examples.h"
#include "ui/window/main_window.h"
#include "ui/window/style.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/run_summary.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120'000;

fs::path example(const char* name) { return resource_folder() / "examples" / name; }

/// How many bars of tabs lead to the deepest one that is shown.
int depth_of_tabs(const QWidget& window) {
  int deepest = 0;
  const auto bars = window.findChildren<QTabBar*>();
  for (const QTabBar* bar : bars) {
    const auto leads_to_it = [bar](const QTabBar* other) {
      return other->isVisible() && other->parentWidget()->isAncestorOf(bar);
    };
    if (bar->isVisible())
      deepest = std::max(deepest, static_cast<int>(std::ranges::count_if(bars, leads_to_it)));
  }
  return deepest;
}

}  // namespace

class WorkbenchTest : public QObject {
  Q_OBJECT

  Scratch scratch_;
  std::unique_ptr<MainWindow> window_;

  KernelPanel& panel() const { return *window_->current_panel(); }
  QWidget* page(const char* title) const { return panel().panes().page(title); }
  QString label(const char* name) const { return panel().findChild<QLabel*>(name)->text(); }
  QListWidget& findings() const { return *panel().findChild<QListWidget*>("findings"); }

  void trigger(const char* name) const {
    auto* action = window_->findChild<QAction*>(name);
    QVERIFY(action->isEnabled());
    action->trigger();
  }

  void wait_for(const char* source) const {
    QTRY_VERIFY_WITH_TIMEOUT(window_->current_panel() != nullptr &&
                                 panel().chosen().source.ends_with(source) && !panel().can_stop(),
                             timeout_ms);
  }

  void run(RunMode mode = RunMode::measure) const {
    panel().run(mode);
    QTRY_VERIFY_WITH_TIMEOUT(!panel().busy(), timeout_ms);
  }

  static void click_row(QListWidget& list, int row) {
    QTest::mouseClick(list.viewport(), Qt::LeftButton, {},
                      list.visualItemRect(list.item(row)).topLeft() + QPoint(30, 8));
  }

  void drag_tab(const QString& title, QWidget* onto, QPoint at) const {
    for (QTabBar* bar : panel().findChildren<QTabBar*>()) {
      for (int i = 0; i < bar->count(); ++i) {
        if (bar->tabText(i) != title) continue;
        const QPoint end = bar->mapFromGlobal(onto->mapToGlobal(at));
        QTest::mousePress(bar, Qt::LeftButton, {}, bar->tabRect(i).center());
        QTest::mouseRelease(bar, Qt::LeftButton, {}, end);
        return QTest::qWait(20);
      }
    }
    QFAIL("there is no such tab");
  }

  QList<QRect> places() const {
    QTest::qWait(20);
    QList<QRect> all;
    std::vector<QWidget*> parts = panel().panes().parts();
    parts.insert(parts.end(), {panel().editor(), &findings()});
    for (const QWidget* part : parts) all << QRect(part->mapToGlobal(QPoint()), part->size());
    return all;
  }

 private slots:
  void initTestCase() {
    qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so");
    install_style();
  }

  void init() {
    window_ = std::make_unique<MainWindow>();
    window_->show();
    QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
  }

  void cleanup() { window_.reset(); }

  void one_click_on_the_first_screen_runs_an_example() {
    auto& grid = *window_->findChild<QListWidget*>("example_grid");
    QVERIFY(grid.isVisible());
    QVERIFY(window_->findChild<QAction*>("run")->isEnabled());
    click_row(grid, 2);
    wait_for("reduce.ptx");
    QCOMPARE(label("verdict"), "✓ matches, sanitized");
    QVERIFY2(label("detail").startsWith("“total” matches exactly"), qPrintable(label("detail")));
    QVERIFY(!page("Output")->isVisible());
  }

  void every_example_has_a_title_and_a_picture() {
    for (const Example& each : all_examples()) {
      const auto has = [&](const char* ending) {
        return fs::exists(fs::path(each.path).replace_extension(ending));
      };
      QVERIFY2(has("svg") || has("png"), each.path.c_str());
      QVERIFY2(!each.title.endsWith(".toml"), each.path.c_str());
    }
  }

  void the_first_screen_opens_a_recent_file() {
    const fs::path file = scratch_.write("a&b.mlir", "func.func @f() { return }");
    window_->apply({.recent_files = {file.c_str()}});
    window_->findChild<QAbstractButton*>("recent_file")->click();
    wait_for("a&b.mlir");
    QVERIFY(!panel().has_run());
  }

  void the_tour_finds_a_race_and_sweeps() {
    const auto next = [this] { panel().notice()->findChildren<QPushButton*>().back()->click(); };
    window_->findChild<QPushButton*>("tour")->click();
    wait_for("saxpy.ptx");
    QVERIFY(label("verdict").startsWith("✓"));
    next();
    wait_for("race.ptx");
    QVERIFY(label("verdict").startsWith("✗"));
    VERIFY_CONTAINS(findings().item(0)->text().toStdString(), "race");
    click_row(findings(), 0);
    VERIFY_CONTAINS(panel().editor()->text(panel().editor()->cursor_line() - 1).toStdString(),
                    ".shared");
    panel().editor()->setText(panel().editor()->text().replace("// bar.sync", "bar.sync"));
    run(RunMode::sanitize);
    QCOMPARE(label("verdict"), "✓ matches, sanitized");
    const QSignalSpy swept(&window_->workspace(), &Workspace::sweep_ended);
    next();
    wait_for("block_sweep.ptx");
    QVERIFY(page("Sweep")->isVisible());
    QVERIFY(!swept.empty());
  }

  void the_summary_tells_the_change_from_the_last_like_run() {
    VERIFY_OK(window_->open(example("ptx/saxpy.toml")));
    run();
    QCOMPARE(label("time_remark"), "median per launch");
    run();
    QVERIFY2(label("time_remark").contains(QRegularExpression("× (faster|slower)|no clear change")),
             qPrintable(label("time_remark")));

    const auto taking = [](double seconds) {
      const lab::TimeInterval close{Seconds(seconds * 0.99), Seconds(seconds * 1.01)};
      return lab::Run{.measurement = lab::Measurement{
                          .time = {.median = Seconds(seconds), .samples = 9, .interval = close}}};
    };
    panel().summary().show_change(taking(6.5), taking(1));
    QCOMPARE(label("time_remark"), "6.5× faster");
  }

  void a_profile_keeps_the_figures_of_the_same_text() {
    VERIFY_OK(window_->open(example("ptx/saxpy.toml")));
    run();
    const QString time = label("time");
    const QString rate = label("rate");
    QVERIFY(rate.endsWith("B/s"));
    run(RunMode::profile);
    QCOMPARE(label("time"), time);
    QCOMPARE(label("time_remark"), "last Run, on cpu");
    QCOMPARE(label("rate"), rate);
    panel().editor()->insertAt("\n", 0, 0);
    run(RunMode::profile);
    QCOMPARE(label("time_remark"), "slowed by profiling");
    QCOMPARE(label("rate_remark"), "not measured");
  }

  void the_worst_finding_is_first_and_leads_to_its_line() {
    VERIFY_OK(window_->open(example("ptx/transpose.toml")));
    run(RunMode::profile);
    VERIFY_CONTAINS(findings().item(0)->text().toStdString(), "bank");
    QCOMPARE(findings().findItems("bank", Qt::MatchContains).size(), 1);
    panel().editor()->go_to({1});
    click_row(findings(), 0);
    VERIFY_CONTAINS(panel().editor()->text(panel().editor()->cursor_line() - 1).toStdString(),
                    "ld.shared");
  }

  void an_overflow_comes_before_a_models_notes() {
    VERIFY_OK(window_->open(example("mil/overflow.toml")));
    QVERIFY(!window_->focusWidget()->inherits("QLineEdit"));
    run(RunMode::profile);
    VERIFY_CONTAINS(findings().item(0)->text().toStdString(), "first op to overflow");
    QCOMPARE(findings().findItems("first op to overflow", Qt::MatchContains).size(), 1);
  }

  void nothing_moves_when_a_run_ends_or_a_notice_appears() {
    VERIFY_OK(window_->open(example("ptx/reduce.toml")));
    const QList<QRect> before = places();
    run();
    QCOMPARE(places(), before);
    panel().notice()->tell(QString("word ").repeated(60), Tone::warning);
    window_->notice()->tell(QString("word ").repeated(60), Tone::warning);
    QCOMPARE(places(), before);
    panel().editor()->insertAt("nonsense;", 20, 0);
    run();
    QVERIFY(findings().count() > 0);
    QCOMPARE(places(), before);
  }

  void tabs_go_two_deep() {
    VERIFY_OK(window_->open(example("ptx/saxpy.toml")));
    run();
    VERIFY_OK(window_->open(example("ptx/reduce.toml")));
    run();
    for (const char* title : {"Output", "Debug", "Profile", "Runs"}) {
      QVERIFY(window_->show_tab(title));
      QCOMPARE(depth_of_tabs(*window_), window_->current_panel() != nullptr ? 2 : 1);
    }
  }

  void a_dragged_tab_splits_a_pane_and_is_remembered() {
    VERIFY_OK(window_->open(example("ptx/reduce.toml")));
    QTest::qWait(20);
    drag_tab("Output", page("Text"), {page("Text")->width() / 2, page("Text")->height() - 9});
    QVERIFY(window_->show_tab("Profile"));
    const auto shows_all_three = [this] {
      return page("Text")->isVisible() && page("Output")->isVisible() &&
             page("Profile")->isVisible();
    };
    QVERIFY(shows_all_three());
    QCOMPARE(page("Output")->mapToGlobal(QPoint()).x(), page("Text")->mapToGlobal(QPoint()).x());

    VERIFY_OK(write_settings(scratch_.path("window.json"), window_->settings()));
    init();
    window_->apply(read_settings(scratch_.path("window.json")));
    VERIFY_OK(window_->open(example("ptx/saxpy.toml")));
    QVERIFY(window_->show_tab("Profile"));
    QTRY_VERIFY(shows_all_three());

    drag_tab("Output", page("Profile"), page("Profile")->rect().center());
    QVERIFY(page("Output")->isVisible() && !page("Profile")->isVisible());
    trigger("profiling_layout");
    QVERIFY(shows_all_three());
    trigger("tall_results_layout");
    QVERIFY(window_->show_tab("Profile"));
    QTRY_VERIFY(page("Summary")->isVisible() && page("Profile")->height() > page("Text")->height());
  }

  void stored_settings_lose_no_page_data() {
    QTest::addColumn<QString>("keys");
    QTest::addColumn<double>("source_share");
    QTest::newRow("from before there were panes") << R"("source_share": 0.3, "tab": "PTX")" << 0.3;
    QTest::newRow("not a layout") << R"("panes": {"PTX": [7, {"panes": "x"}]})" << 0.5;
    QTest::newRow("unknown and repeated pages") << R"("panes": {"PTX": [
      {"width": -4, "panes": [{"pages": ["Gone"]}]}, {"panes": [{"pages": ["Text", "Text"]}]},
      {"panes": [{"pages": ["Text", "Code"], "height": 1e99}]}]})"
                                                << 0.5;
  }

  void stored_settings_lose_no_page() {
    QFETCH(QString, keys);
    QFETCH(double, source_share);
    window_->apply(
        read_settings(scratch_.write("old.json", "{\"version\": 1, " + keys.toStdString() + "}")));
    VERIFY_OK(window_->open(example("ptx/reduce.toml")));
    for (const char* title : {"Text", "Summary", "Arguments", "Output", "Code", "Profile"}) {
      QVERIFY(window_->show_tab(title));
      QTRY_VERIFY2(page(title)->isVisible(), title);
    }
    QTRY_VERIFY(std::abs(page("Text")->width() - source_share * panel().width()) < 4);
  }

  void the_tool_bar_fits_and_offers_what_the_experiment_has() {
    VERIFY_OK(window_->open(example("ptx/block_sweep.toml")));
    QVERIFY(window_->findChild<QAction*>("sweep")->isEnabled());
    QVERIFY(!window_->findChild<QAction*>("compare_variants")->isEnabled());
    const auto& bar = *window_->findChild<QToolBar*>();
    QStringList words;
    for (QAction* action : bar.actions()) {
      QVERIFY2(bar.widgetForAction(action)->isVisible(), qPrintable(action->text()));
      if (!action->icon().pixmap(18).isNull()) words << action->iconText();
    }
    QVERIFY(words.join(' ').startsWith("Run Stop Sanitize Profile Debug Sweep Compare"));
  }
};

QTEST_MAIN(WorkbenchTest)
#include "workbench_test.moc"
