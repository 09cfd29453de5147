#include "ui/ptx/ptx_panel.h"

#include <QAction>
#include <QLabel>
#include <QSignalSpy>
#include <QTabWidget>

#include "core/language/cuda_cpp/compile.h"
#include "tests/support/support.h"
#include "ui/ptx/stream_map.h"
#include "ui/ptx/test_list.h"

using namespace wattlab;
using namespace wattlab::ui;

namespace {

constexpr int timeout_ms = 120'000;

/// The panel on a small Lua kernel, whose line 5 is left empty for typing.
struct Desk {
  Desk() {
    panel.resize(1280, 600);
    panel.show();
    open("k.lua",
         "local function double() op.add.u32(count, count, count) end\n"
         "return entry{name = 'k', deps = {stream('ctl'), require('grid_stride')}, body = "
         "function()\n"
         "reg.u32('count') reg.u64('base')\n"
         "double()\n"
         "\n"
         "end}\n");
  }

  void open(const fs::path& name, std::string_view text) {
    VERIFY_OK(panel.open(scratch.write(name, text)));
    if (name.extension() != ".ptx") settle();
  }
  void settle() { QVERIFY(QSignalSpy(&panel, &PtxPanel::previewed).wait(timeout_ms)); }
  void type(int line, const QString& text) {
    source->go_to({line, 1000});
    QTest::keyClicks(source, text);
  }
  QString status() const { return panel.findChild<QLabel*>("generated_status")->text(); }
  bool shows(const QString& title) const {
    return panel.panes().is_in_front(panel.panes().page(title));
  }
  int line_with(const std::string& part) const {
    const std::string_view code = generated->code();
    return static_cast<int>(std::ranges::count(code.substr(0, code.find(part)), '\n')) + 1;
  }

  testing::Scratch scratch;
  Workspace workspace;
  PtxPanel panel{workspace};
  CodeEditor* source = panel.editor();
  CodeEditor* generated = panel.findChild<CodeEditor*>("generated");
};

}  // namespace

class PtxPanelTest : public QObject {
  Q_OBJECT

 private slots:
  void a_python_file_runs_only_on_run() {
    Desk desk;
    // Whatever the file holds, it is run by this.
    const fs::path started = desk.scratch.path("started");
    const fs::path python = desk.scratch.write("python", "#!/bin/sh\ntouch " + started.string());
    fs::permissions(python, fs::perms::owner_all);
    const QByteArray usual = qgetenv("WATTLAB_PYTHON");
    qputenv("WATTLAB_PYTHON", python.c_str());
    const auto restore = qScopeGuard([&] { qputenv("WATTLAB_PYTHON", usual); });
    Workspace workspace;
    PtxPanel panel(workspace);
    panel.show();
    VERIFY_OK(panel.open(desk.scratch.write("k.py", "import triton\n")));
    QSignalSpy checked(&panel, &KernelPanel::checked);
    QTest::keyClicks(panel.editor(), "x = 1; ");
    QVERIFY(checked.wait(timeout_ms));
    QVERIFY(!fs::exists(started));
    QSignalSpy ran(&panel, &KernelPanel::ran);
    panel.run(RunMode::sanitize);
    QVERIFY(ran.wait(timeout_ms));
    QVERIFY(fs::exists(started));
  }

  void the_ptx_follows_the_typing() {
    Desk desk;
    QVERIFY(desk.shows("PTX"));
    desk.type(5, "op.mov.u32(count, 1234");
    desk.settle();
    QVERIFY2(desk.status().startsWith("Out of date. Line 6"), qPrintable(desk.status()));
    VERIFY_CONTAINS(desk.generated->code(), "add.u32");
    desk.type(5, ")");
    desk.settle();
    VERIFY_CONTAINS(desk.generated->code(), "%count, 1234;");
  }

  void the_checker_marks_the_lua_line() {
    Desk desk;
    desk.type(5, "op.add.u32(count, base, 1)");
    QTRY_COMPARE_WITH_TIMEOUT(desk.source->error_lines(), std::vector{5}, timeout_ms);
  }

  void an_endless_script_does_not_hold_up_the_next_edit() {
    Desk desk;
    desk.type(5, "while true do end");
    QTest::qWait(20);
    desk.source->undo();
    desk.type(5, "comment('again')");
    desk.settle();
    VERIFY_CONTAINS(desk.generated->code(), "// again");
  }

  void each_cursor_lights_the_other_side() {
    Desk desk;
    const int add = desk.line_with("add.u32");
    desk.source->go_to({3, 1});
    QTRY_COMPARE(desk.generated->highlighted_lines(), (std::vector{add - 2, add - 1}));
    desk.source->go_to({4, 1});
    QTRY_COMPARE(desk.generated->highlighted_lines(), std::vector{add});
    desk.panel.activateWindow();
    desk.generated->setFocus();
    QTRY_VERIFY(desk.generated->hasFocus());
    for (int line = 1; line < add; ++line) QTest::keyClick(desk.generated, Qt::Key_Down);
    QTRY_COMPARE(desk.source->highlighted_lines(), std::vector{1});
  }

  void completes_and_explains_lua() {
    Desk desk;
    for (const char* start : {"op.popc.b3", "(cou", ", ctl_s"}) {
      desk.type(5, start);
      QVERIFY2(desk.source->isListActive(), start);
      QTest::keyClick(desk.source, Qt::Key_Tab);
    }
    QCOMPARE(desk.source->text(4), "op.popc.b32(count, ctl_size\n");
    QCOMPARE(desk.source->help_at(desk.source->code().find("count")),
             "Register .u32, declared at line 3");
  }

  void completes_and_explains_ptx() {
    Desk desk;
    desk.open("k.ptx", ".version 8.0\n.target sm_75\n.entry k() {\n.reg .u32 %count;\n\n}\n");
    QVERIFY(desk.shows("Arguments"));
    for (const char* start : {"activem", ".b3", " %cou"}) {
      desk.type(5, start);
      QTest::keyClick(desk.source, Qt::Key_Tab);
    }
    QCOMPARE(desk.source->text(4), "activemask.b32 %count\n");
    QVERIFY(desk.source->help_at(desk.source->code().find("activemask")).contains("lane"));
  }

  void draws_a_stream() {
    Desk desk;
    desk.type(5, "ctl_get(base, count, '6 * 7') ctl_get(base, base, '1')");
    desk.settle();
    auto* map = desk.panel.findChild<StreamMap*>();
    desk.panel.panes().bring_forward(desk.panel.panes().page("Streams"));
    QVERIFY(desk.shows("Streams"));
    const auto boxes = map->boxes_in(map->rect());
    QCOMPARE(boxes.size(), 2U);
    QCOMPARE(boxes[0].values, QStringList{"42"});
    QVERIFY(std::abs(boxes[1].area.width() - 2 * boxes[0].area.width()) <= 2);
    QVERIFY(boxes[1].area.left() > boxes[0].area.right() + 10);
    desk.source->go_to({1, 1});
    QTest::mouseClick(map, Qt::LeftButton, {}, boxes[1].area.center());
    QCOMPARE(desk.source->cursor_line(), 5);
    desk.source->go_to({1, 1});
    for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Right, Qt::Key_Return})
      QTest::keyClick(map, key);
    QCOMPARE(desk.source->cursor_line(), 5);
  }

  void runs_the_tests() {
    Desk desk;
    desk.open("t.lua",
              "local fails = \n"
              "test{name = 'fails', body = function() end, call = function() return false end}\n"
              "return entry{name = 'k', deps = {require('grid_stride')}, tests = {fails}, body = "
              "function() end}");
    desk.panel.choose_device("cpu");
    desk.panel.findChild<QAction*>("run_tests")->trigger();
    QTRY_VERIFY_WITH_TIMEOUT(desk.shows("Tests"), timeout_ms);
    auto* tests = desk.panel.findChild<TestList*>();
    QCOMPARE(tests->topLevelItemCount(), 3);
    QCOMPARE(tests->topLevelItem(0)->text(0), "✗ fails");
    QVERIFY(tests->topLevelItem(1)->text(0).startsWith("✓ grid_stride"));
    QTest::mouseClick(tests->viewport(), Qt::LeftButton, {},
                      tests->visualItemRect(tests->topLevelItem(0)).center());
    QCOMPARE(desk.source->cursor_line(), 2);
  }

  void a_wrong_answer_is_shown_until_the_next_edit() {
    Desk desk;
    VERIFY_OK(desk.panel.open(testing::project_file("resources/examples/ptx/sum_of_squares.toml")));
    desk.panel.choose_device("cpu");
    std::optional<lab::RunStatus> status;
    connect(&desk.panel, &KernelPanel::preparing, [](lab::Job& job) { job.measure.reset(); });
    connect(&desk.panel, &KernelPanel::ran,
            [&](const lab::Job&, const lab::Run& run) { status = run.status; });
    desk.panel.run();
    QTRY_VERIFY_WITH_TIMEOUT(status, timeout_ms);
    QCOMPARE(*status, lab::RunStatus::ok);
    QVERIFY(desk.shows("PTX"));
    status.reset();
    desk.panel.set_params({{"n", std::int64_t{10}}});
    desk.panel.run();
    QTRY_VERIFY_WITH_TIMEOUT(status, timeout_ms);
    QCOMPARE(*status, lab::RunStatus::mismatch);
    QVERIFY(desk.shows("Output"));
    desk.type(1, " ");
    QVERIFY(desk.shows("PTX"));
  }

  void shows_the_ptx_of_cuda_cpp() {
    const std::string text = "__global__ void k(float* x) {\n  x[0] = 1;\n\n}\n";
    if (!lab::compile_cuda_cpp({.source = {"k.cu", text}})) QSKIP("there is no CUDA compiler here");
    Desk desk;
    desk.open("k.cu", text);
    desk.type(3, "x[1] = sqrtf(x[2]);");
    desk.settle();
    QTRY_VERIFY(std::ranges::count(desk.generated->highlighted_lines(), desk.line_with("sqrt.")) ==
                1);
  }
};

QTEST_MAIN(PtxPanelTest)
#include "ptx_panel_test.moc"
