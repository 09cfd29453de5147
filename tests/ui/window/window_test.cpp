#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMessageBox>
#include <QPointer>
#include <QPushButton>
#include <QSignalSpy>
#include <QTableView>
#include <QThreadPool>
#include <QToolBar>
#include <csignal>

#include "core/base/text.h"
#include "core/tensor/npy.h"
#include "tests/support/kernels.h"
#include "tests/support/support.h"
#include "tests/ui/window/answers.h"
#include "ui/window/main_window.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/notice_bar.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120'000;

/// The ids of this process's children, which are the runners.
std::vector<int> runners() {
  std::vector<int> ids;
  std::error_code ignored;
  for (const auto& thread : fs::directory_iterator("/proc/self/task", ignored)) {
    const std::string children = read_file(thread.path() / "children", 1 << 16).value_or("");
    for (const std::string_view word : split(trim(children), ' ')) {
      if (const auto id = parse_integer<int>(word)) ids.push_back(*id);
    }
  }
  return ids;
}

}  // namespace

class WindowTest : public QObject {
  Q_OBJECT

  Scratch scratch_;
  std::unique_ptr<MainWindow> window_;

  KernelPanel& panel() const { return *window_->current_panel(); }
  template <typename T>
  T& part(const char* name) const {
    return *panel().findChild<T*>(name);
  }
  QString verdict() const { return part<QLabel>("verdict").text(); }
  QString detail() const { return part<QLabel>("detail").text(); }
  QString shown_value(int column) const {
    return part<QTableView>("values").model()->index(0, column).data().toString();
  }

  void click(const char* action) const {
    QWidget* button =
        window_->findChild<QToolBar*>()->widgetForAction(window_->findChild<QAction*>(action));
    QVERIFY(button->isEnabled());
    QTest::mouseClick(button, Qt::LeftButton, {}, QPoint(10, 10));
  }

  void wait_for_the_run() const { QTRY_VERIFY_WITH_TIMEOUT(!panel().busy(), timeout_ms); }

  void wait_for_the_check() const {
    QVERIFY(QSignalSpy(&panel(), &KernelPanel::checked).wait(timeout_ms));
  }

  void run() const {
    click("run");
    wait_for_the_run();
  }

  void open(const fs::path& file) const {
    VERIFY_OK(window_->open(file));
    wait_for_the_check();
  }

  void open_ptx(const std::string& body) const {
    scratch_.write("k.ptx", ptx_kernel(body));
    open(scratch_.write("k.toml", ptx_experiment));
  }

  /// Selects the first `old` and types over it.
  void retype(const QString& old, const QString& typed) const {
    panel().find();
    QVERIFY(panel().editor()->findFirst(old, false, true, false, true, true, 0, 0));
    QTest::keyClicks(panel().editor(), typed);
    panel().editor()->cancelList();
  }

  void start_an_endless_run() const {
    open_ptx(loops_forever);
    click("run");
    QTRY_COMPARE_WITH_TIMEOUT(verdict(), "Running…", timeout_ms);
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so"); }

  void init() {
    window_ = std::make_unique<MainWindow>();
    window_->show();
    QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
  }

  void cleanup() {
    window_.reset();
    // A check that was just cancelled may still start a runner, and end it.
    QTRY_COMPARE(QThreadPool::globalInstance()->activeThreadCount(), 0);
    QTRY_VERIFY(runners().empty());
  }

  void each_panel_starts_on_an_example_that_matches() {
    const QSignalSpy bands(&window_->workspace(), &Workspace::run_finished);
    for (const char* title : {"PTX", "MIL", "MLIR"}) {
      QVERIFY(window_->show_tab(title));
      QCOMPARE(window_->findChild<QComboBox*>("device")->currentData().toString(), "cpu");
      run();
      QVERIFY(verdict().startsWith("✓ matches"));
      QVERIFY(part<QLabel>("time").text().contains('s'));
      QVERIFY(!shown_value(0).isEmpty());
    }
    QCOMPARE(bands.size(), 3);
  }

  void typed_ptx_changes_the_answer() {
    open_ptx(stores_index);
    retype("[%y], %t", "[%y], 7");
    run();
    QCOMPARE(verdict(), "✗ does not match");
    QCOMPARE(shown_value(2), "7");
    QCOMPARE(part<QLabel>("check").text(), "4 of 4 differ; the worst at [0] is 7, expected 0");
  }

  void typed_mil_changes_the_answer() {
    scratch_.write("m.mil", R"(program(1.3) { func main<ios18>(tensor<fp32, [2]> x) {
      tensor<fp32, [2]> y = add(x = x, y = x)[name = string("y")];
    } -> (y); })");
    open(scratch_.write("m.toml", "source = 'm.mil'\n[[arg]]\nname = 'x'\nfill = [3, 4]"));
    retype("add", "mul");
    run();
    QCOMPARE(verdict(), "ran, unchecked");
    QCOMPARE(shown_value(1), "16");
  }

  void typed_mlir_and_edited_arguments_change_the_answer() {
    open(scratch_.write("f.mlir", R"(func.func @f(%a: i32) -> i32 {
      %b = arith.addi %a, %a : i32
      return %b : i32
    })"));
    retype("addi", "muli");
    QAbstractItemModel& arguments = *part<QTableView>("arguments").model();
    QVERIFY(arguments.setData(arguments.index(0, 3), "9"));
    QVERIFY(arguments.setData(arguments.index(1, 4), "81"));
    QVERIFY(!arguments.setData(arguments.index(0, 1), "f33"));
    QVERIFY(!arguments.setData(arguments.index(1, 5), "0,001"));
    QVERIFY(!arguments.setData(arguments.index(0, 3), "0,5"));
    QVERIFY(arguments.setData(arguments.index(1, 5), "atol=0.5"));
    QCOMPARE(arguments.index(1, 5).data().toString(), "0, 0.5");
    QVERIFY(arguments.setData(arguments.index(1, 5), ""));
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
    QCOMPARE(shown_value(0), "81");

    VERIFY_OK(panel().document().save_source(scratch_.path("square.mlir")));
    VERIFY_OK(panel().document().save_experiment(scratch_.path("square.toml")));
    VERIFY_CONTAINS(testing::wattlab({"run", scratch_.path("square.toml"), "--once"}).output,
                    "matches exactly");
  }

  void a_new_parameter_gets_a_row() {
    open_ptx(stores_index);
    retype(".param .u64 y", ".param .f32 gain, .param .u64 y");
    const QAbstractItemModel& arguments = *part<QTableView>("arguments").model();
    QTRY_COMPARE_WITH_TIMEOUT(arguments.rowCount(), 2, timeout_ms);
    QCOMPARE(arguments.index(0, 0).data().toString(), "gain");
    QVERIFY(panel().experiment_modified());
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
  }

  void a_bare_sum_needs_only_its_expected_answer() {
    open(scratch_.write("sum.ptx", R"(.version 7.0
      .target sm_75
      .address_size 64
      .entry sum(.param .u64 out, .param .u64 in, .param .u32 n) {
        .reg .u64 %a, %b;
        .reg .f32 %v;
        ld.param.u64 %a, [in];
        ld.param.u64 %b, [out];
        ld.global.f32 %v, [%a];
        red.global.add.f32 [%b], %v;
      })"));
    QCOMPARE(part<QLineEdit>("Grid").text() + ' ' + part<QLineEdit>("Block").text(), "4 256");
    auto& table = part<QTableView>("arguments");
    QAbstractItemModel& arguments = *table.model();
    QCOMPARE(arguments.index(2, 3).data().toString(), "1024");
    QTest::keyClicks(&part<QLineEdit>("new_param"), "each = 1 << 1");
    QTest::keyClick(&part<QLineEdit>("new_param"), Qt::Key_Return);
    QCOMPARE(part<QLineEdit>("each").text(), "2");
    QVERIFY(arguments.setData(arguments.index(0, 2), "1"));
    QVERIFY(arguments.setData(arguments.index(1, 3), "each"));
    QVERIFY(arguments.setData(arguments.index(0, 4), "1024"));
    run();
    QCOMPARE(detail(), "“out” is wrong");
    QVERIFY(
        part<QListWidget>("findings").item(0)->text().startsWith("out: it is 2048, expected 1024"));
    QVERIFY(arguments.setData(arguments.index(0, 4), "1024 * each"));
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
    table.setCurrentIndex(arguments.index(0, 4));
    table.actions().back()->trigger();
    QVERIFY(!panel().experiment().arguments.front().expect);
  }

  void a_chosen_file_brings_its_shape_and_is_converted() {
    open(scratch_.write("f.mlir", R"(func.func @f(%a: tensor<?xf32>) -> tensor<?xf32> {
      return %a : tensor<?xf32>
    })"));
    VERIFY_OK(write_npy(scratch_.path("a.npy"), tensor_of(ElementType::f64, {3}, {1, 2, 3})));
    auto& table = part<QTableView>("arguments");
    table.setCurrentIndex(table.model()->index(0, 0));
    const Answers answers{scratch_.path("a.npy")};
    table.actions().front()->trigger();
    QTRY_VERIFY_WITH_TIMEOUT(answers.all_given(), timeout_ms);
    run();
    QCOMPARE(shown_value(2), "3");
  }

  void a_slow_kernel_is_offered_more_time() {
    scratch_.write("k.ptx", ptx_kernel(loops_forever));
    open(scratch_.write("k.toml", "timeout = 0.1\n" + std::string(ptx_experiment)));
    run();
    panel().notice()->findChild<QPushButton*>()->click();
    QCOMPARE(panel().experiment().timeout, 0.5);
    QVERIFY(panel().busy());
  }

  void a_signature_that_catches_up_keeps_the_arguments() {
    scratch_.write("k.ptx", ptx_kernel(stores_index));
    open(scratch_.write("k.toml", std::string(ptx_experiment) + "[[arg]]\nvalue = 1"));
    retype(".param .u64 y", ".param .u64 y, .param .u32 v");
    wait_for_the_check();
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
  }

  void inferred_shapes_follow_a_parameter_as_it_is_typed() {
    scratch_.write("f.mlir", "func.func @f(%m: memref<${n}xf32>) { return }");
    open(scratch_.write("f.toml", "source = 'f.mlir'\n[params]\nn = 1"));
    const QPointer field = &part<QLineEdit>("n");
    QTest::keyClick(field, Qt::Key_End);
    QTest::keyClicks(field, "2");
    wait_for_the_check();
    QVERIFY(field && field == &part<QLineEdit>("n"));
    run();
    QCOMPARE(part<QTableView>("values").model()->rowCount(), 3);
  }

  void a_change_on_disk_is_noticed() {
    open_ptx(stores_index);
    QVERIFY(!panel().document().source_changed_on_disk(panel().chosen().source));
    scratch_.write("k.ptx", "// from elsewhere");
    QVERIFY(panel().document().source_changed_on_disk(panel().chosen().source));
  }

  void an_error_shows_in_the_margin_while_typing() {
    open_ptx(stores_index);
    retype("st.global", "sd.global");
    QTRY_COMPARE_WITH_TIMEOUT(panel().editor()->error_lines(), std::vector{ptx_body_line},
                              timeout_ms);
    QVERIFY(part<QListWidget>("findings").item(0)->text().startsWith("k.ptx:11:1  "));
    retype("sd.global", "st.global");
    QTRY_VERIFY_WITH_TIMEOUT(panel().editor()->error_lines().empty(), timeout_ms);
  }

  void a_fault_keeps_the_text_and_the_next_run_works() {
    open_ptx(stores_index);
    retype("st.global", "mov.u64 %y, 0; st.global");
    run();
    QCOMPARE(verdict(), "✗ faulted");
    QCOMPARE(panel().editor()->error_lines(), std::vector{ptx_body_line});
    retype("mov.u64 %y, 0;", " ");
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
  }

  void stop_ends_an_endless_loop() {
    start_an_endless_run();
    click("stop");
    wait_for_the_run();
    QCOMPARE(verdict(), "stopped");
    retype("bra again;", " ");
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
  }

  void a_killed_runner_is_replaced() {
    start_an_endless_run();
    if (runners().empty()) QSKIP("this system does not list a process's children");
    for (const int id : runners()) ::kill(id, SIGKILL);
    wait_for_the_run();
    QCOMPARE(verdict(), "✗ faulted");
    QVERIFY2(detail().contains("killed"), qPrintable(detail()));
    retype("bra again;", " ");
    run();
    QCOMPARE(verdict(), "✓ matches, sanitized");
  }

  void closing_during_a_run_leaves_no_runner() { start_an_endless_run(); }

  void replace_all_is_one_edit() {
    open_ptx(stores_index);
    const std::string before(panel().editor()->code());
    panel().find();
    QTest::keyClicks(&part<QLineEdit>("Find"), "%y");
    QTest::keyClicks(&part<QLineEdit>("Replace with"), "%address");
    part<QPushButton>("Replace all").click();
    QCOMPARE(panel().editor()->text(), QString::fromStdString(before).replace("%y", "%address"));
    panel().editor()->undo();
    QCOMPARE(std::string(panel().editor()->code()), before);
  }

  void unsaved_text_is_not_dropped_without_asking() {
    open_ptx(stores_index);
    retype("ret;", "exit;");
    QTimer::singleShot(0, [] {
      qobject_cast<QMessageBox*>(QApplication::activeModalWidget())
          ->button(QMessageBox::Save)
          ->click();
    });
    QVERIFY(window_->close());
    VERIFY_CONTAINS(read_source(scratch_.path("k.ptx")).value().text, "exit;");
  }

  void a_file_that_cannot_be_opened_changes_nothing() {
    open_ptx(stores_index);
    VERIFY_FAILS(window_->open(scratch_.write("bad.toml", "source = 'gone.ptx'")), "gone.ptx");
    QCOMPARE(std::string(panel().editor()->code()), ptx_kernel(stores_index));
  }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
