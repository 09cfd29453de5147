#include "ui/debug/debug_view.h"
#include "ui/common/mode_switch.h"

#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QSignalSpy>
#include <QTableWidget>
#include <QToolButton>

#include "tests/support/kernels.h"
#include "tests/support/support.h"
#include "tests/ui/data/pictures.h"
#include "ui/profile/profile_view.h"
#include "ui/workbench/kernel_panel.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 60'000;

struct Bench {
  Workspace workspace;
  KernelPanel panel{workspace};
  Scratch scratch;

  Bench() {
    add_profile_view(panel);
    add_debug_view(panel);
    panel.resize(1280, 640);
    panel.show();
  }

  template <typename Widget>
  Widget* find(const char* name) const {
    return panel.findChild<Widget*>(name);
  }
  void press(const char* button) const { find<QToolButton>(button)->click(); }
  QString heading() const { return find<QLabel>("stop")->text(); }

  QPoint margin_of(int line) const {
    return {4, (line - 1 - panel.editor()->firstVisibleLine()) * panel.editor()->textHeight(0) + 4};
  }

  QModelIndex cell(const QString& name, int lane) const {
    const QAbstractItemModel* model = find<QTableView>("registers")->model();
    for (int row = 0; row < model->rowCount(); ++row) {
      if (model->headerData(row, Qt::Vertical).toString().startsWith(name + ' '))
        return model->index(row, lane);
    }
    return {};
  }

  bool run(const std::string& ptx, RunMode mode = RunMode::measure) {
    scratch.write("k.ptx", ptx);
    if (!panel.open(scratch.write("k.toml", ptx_experiment))) return false;
    QSignalSpy ran(&panel, &KernelPanel::ran);
    panel.run(mode);
    return ran.wait(timeout_ms);
  }
};

}  // namespace

#define WAIT_FOR_HEADING(part) \
  QTRY_VERIFY2_WITH_TIMEOUT(bench.heading().contains(part), qPrintable(bench.heading()), timeout_ms)

class DebugViewTest : public QObject {
  Q_OBJECT

 private slots:
  void stops_at_a_breakpoint_in_the_margin_and_steps() {
    Bench bench;
    VERIFY_OK(bench.panel.open(project_file("resources/examples/ptx/reduce.toml")));
    CodeEditor* editor = bench.panel.editor();
    editor->setFirstVisibleLine(30);
    // A blank line's breakpoint acts on the next instruction.
    QTest::mouseClick(editor->viewport(), Qt::LeftButton, {}, bench.margin_of(37));
    auto* breakpoints = bench.find<QTableWidget>("breakpoints");
    QCOMPARE(breakpoints->rowCount(), 1);
    breakpoints->item(0, 2)->setText("many");
    WAIT_FOR_HEADING("'many' is not");
    breakpoints->item(0, 2)->setText("33");
    debug(bench.panel, DebugCommand::end);
    bench.panel.panes().bring_forward(bench.find<QWidget>("debugger"));
    keep_picture(bench.panel, "breakpoints");
    bench.press("debug_go");
    WAIT_FOR_HEADING("Thread 33 of block 0 is about to run reduce.ptx:39");
    QCOMPARE(editor->cursor_line(), 39);
    QCOMPARE(bench.cell("%thread", 1).data().toString(), "33");
    QCOMPARE(bench.cell("%address", 1).data().toString(), "values+132");

    bench.press("step_line");
    WAIT_FOR_HEADING("reduce.ptx:41");
    QCOMPARE(bench.cell("%half", 0).data().toString(), "128");
    QVERIFY(bench.cell("%half", 0).data(Qt::BackgroundRole).isValid());
    QVERIFY(!bench.cell("%thread", 0).data(Qt::BackgroundRole).isValid());
    keep_picture(bench.panel, "registers");
    bench.press("step_back");
    WAIT_FOR_HEADING("reduce.ptx:39");

    dynamic_cast<ModeSwitch*>(bench.find<QWidget>("state"))->choose(1);
    QVERIFY(bench.find<QComboBox>("memories")->currentText().contains("partial"));
    const QAbstractItemModel* values = bench.find<QTableView>("memory_values")->model();
    QCOMPARE(values->index(0, 3).data().toString(), "3");
    keep_picture(bench.panel, "memory");
    QCOMPARE(bench.find<QComboBox>("memories")->count(), 3);

    bench.press("debug_go");
    WAIT_FOR_HEADING("Thread 33 of block 1");
    breakpoints->setCurrentCell(0, 0);
    QTest::keyClick(breakpoints, Qt::Key_Delete);
    bench.press("debug_go");
    WAIT_FOR_HEADING("ran to its end: ✓ matches");
  }

  void a_breakpoint_follows_its_line_and_an_edit_ends_the_session() {
    Bench bench;
    QVERIFY(bench.run(ptx_kernel(stores_index)));
    QContextMenuEvent right_click(QContextMenuEvent::Mouse, bench.margin_of(ptx_body_line), {});
    QApplication::sendEvent(bench.panel.editor()->viewport(), &right_click);
    auto* condition = bench.find<QTableWidget>("breakpoints")->findChild<QLineEdit*>();
    QVERIFY(condition != nullptr && condition->isVisible());
    QTest::keyClick(condition, Qt::Key_Escape);
    debug(bench.panel, DebugCommand::go);
    WAIT_FOR_HEADING(QString("k.ptx:%1").arg(ptx_body_line));
    bench.panel.editor()->insertAt("\n", 0, 0);
    WAIT_FOR_HEADING("Debug runs the kernel");
    debug(bench.panel, DebugCommand::go);
    WAIT_FOR_HEADING(QString("k.ptx:%1").arg(ptx_body_line + 1));
  }

  void a_fault_shows_its_state() {
    Bench bench;
    QVERIFY(bench.run(ptx_kernel("st.global.u32 [%y+4], %t;")));
    QVERIFY(bench.find<QTableView>("registers")->isVisible());
    WAIT_FOR_HEADING("Thread 3 of block 0 writes 4 bytes at offset 16");
    QCOMPARE(bench.cell("%y", 3).data().toString(), "y+12");
    QVERIFY(!bench.cell("%y", 3).data(Qt::ForegroundRole).isValid());
    QVERIFY(bench.cell("%y", 4).data(Qt::ForegroundRole).isValid());
    QCOMPARE(bench.find<QLabel>("check")->text(), "as it was when the launch stopped");
  }

  void a_click_on_a_wrong_element_stops_at_its_store() {
    Bench bench;
    QVERIFY(bench.run(ptx_kernel("min.u32 %t, %t, 2;\nst.global.u32 [%y], %t;")));
    QTableView* table = nullptr;
    for (auto* each : bench.find<QWidget>("output_data")->findChildren<QTableView*>()) {
      if (each->isVisible()) table = each;
    }
    QVERIFY(table != nullptr);
    const auto click = [&](int row) {
      table->scrollTo(table->model()->index(row, 0));
      QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                        table->visualRect(table->model()->index(row, 0)).center());
    };
    click(2);
    QVERIFY(table->isVisible());
    keep_picture(bench.panel, "wrong_element");
    click(3);
    WAIT_FOR_HEADING(QString("Thread 3 of block 0 is about to make the last store, at k.ptx:%1")
                         .arg(ptx_body_line + 1));
    QCOMPARE(bench.cell("%t", 3).data().toString(), "2");
  }

  void stops_in_the_source_beside_the_ptx() {
    Bench bench;
    bench.scratch.write("k.cu", "void k() {\n  y[t] = t;\n}\n");
    QVERIFY(bench.run(
        ptx_kernel(std::string(".loc 1 1 1\nadd.u32 %t, %t, 0;\n.loc 1 2 3\n") + stores_index) +
        ".file 1 \"k.cu\"\n"));
    auto* place = bench.find<QLineEdit>("new_breakpoint");
    QTest::keyClicks(place, "k.cu:2");
    QTest::keyClick(place, Qt::Key_Return);
    auto* breakpoints = bench.find<QTableWidget>("breakpoints");
    QCOMPARE(breakpoints->item(0, 0)->text(), "k.cu:2");
    breakpoints->item(0, 2)->setText("3");
    bench.press("debug_go");
    WAIT_FOR_HEADING("Thread 3 of block 0 is about to run k.cu:2");
    QCOMPARE(bench.panel.editor()->cursor_line(), ptx_body_line + 3);
    QVERIFY(bench.find<QLabel>("instruction")->text().contains("y[t] = t;"));
    breakpoints->setCurrentCell(0, 0);
    QTest::keyClick(breakpoints, Qt::Key_Delete);
    QCOMPARE(breakpoints->rowCount(), 0);
  }

  void the_profile_of_ptx_has_the_source_beside_it() {
    Bench bench;
    bench.scratch.write("k.cu", "void k() {\n  y[t] = t;\n}\n");
    QVERIFY(bench.run(ptx_kernel(std::string(".loc 1 2 3\n") + stores_index) + ".file 1 \"k.cu\"\n",
                      RunMode::profile));
    auto* files = bench.find<QComboBox>("profiled_file");
    QTRY_VERIFY(files->isVisible());
    const QAbstractItemModel* lines = bench.find<QTableView>("lines")->model();
    QCOMPARE(files->currentText(), "k.ptx");
    QVERIFY(lines->rowCount() > 1);
    QTest::keyClick(files, Qt::Key_Up);
    QCOMPARE(lines->rowCount(), 1);
    QCOMPARE(lines->index(0, 1).data().toString(), "y[t] = t;");
  }
};

QTEST_MAIN(DebugViewTest)
#include "debug_view_test.moc"
