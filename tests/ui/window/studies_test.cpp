// Variants, several launches, variables, structs and references, as the window shows them.

#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QListWidget>
#include <QMenu>
#include <QSignalSpy>
#include <QTableView>
#include <QToolButton>

#include "tests/support/support.h"
#include "tests/ui/window/answers.h"
#include "ui/window/documents.h"
#include "ui/window/main_window.h"
#include "ui/window/memory.h"
#include "ui/workbench/argument_model.h"
#include "ui/workbench/launch_table.h"
#include "ui/workbench/variants.h"

using namespace wattlab;
using namespace wattlab::testing;
using namespace wattlab::ui;

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, 120'000)

namespace {

/// `fill` sets y[i] to ${K}, `add` adds `by` to it, and `scale` sets it to bias * span.size.
constexpr std::string_view kernels = R"(.version 8.0
.target sm_75
.address_size 64
.const .align 4 .f32 bias[1];
.visible .entry fill(.param .u64 y) {
  .reg .u64 %p, %o; .reg .u32 %i; .reg .f32 %v;
  ld.param.u64 %p, [y]; mov.u32 %i, %tid.x; mul.wide.u32 %o, %i, 4; add.u64 %p, %p, %o;
  mov.u32 %i, ${K}; cvt.rn.f32.u32 %v, %i; st.global.f32 [%p], %v; ret;
}
.visible .entry add(.param .f32 by, .param .u64 y) {
  .reg .u64 %p, %o; .reg .u32 %i; .reg .f32 %v, %w;
  ld.param.u64 %p, [y]; mov.u32 %i, %tid.x; mul.wide.u32 %o, %i, 4; add.u64 %p, %p, %o;
  ld.param.f32 %w, [by]; ld.global.f32 %v, [%p]; add.f32 %v, %v, %w; st.global.f32 [%p], %v; ret;
}
.visible .entry scale(.param .align 8 .b8 span[16]) {
  .reg .u64 %p; .reg .f32 %v, %w;
  ld.param.u64 %p, [span]; ld.param.f32 %v, [span+8]; ld.const.f32 %w, [bias];
  mul.f32 %v, %v, %w; st.global.f32 [%p], %v; ret;
}
)";

constexpr std::string_view study = R"(# A study
source = 'k.ptx'
entry = 'fill'
block = 4 # threads
arg = [{ name = 'y', type = 'f32', shape = [4], expect = 'K' }]
params = { K = 1 }
variant = [
  { name = 'plain' },
  { name = 'own', block = 4, params = { K = 2 } }, # its own
  { name = 'apart', source = 'other.ptx' },
]
)";

constexpr std::string_view with_a_reference =
    "source = 'k.ptx'\nentry = 'fill'\nblock = 4\nreference = 'ref.py'\nparams.K = 3\n"
    "arg = [{ name = 'y', type = 'f32', shape = [4] }]\n";

std::string text_of(const fs::path& file) {
  return read_file(file, 1 << 20).value_or("unreadable");
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

bool has_numpy() { return qEnvironmentVariableIsSet("WATTLAB_PYTHON"); }

}  // namespace

class StudiesTest : public QObject {
  Q_OBJECT

  std::unique_ptr<Scratch> scratch_;
  std::unique_ptr<MainWindow> window_;

  fs::path file(const char* name) const { return scratch_->path(name); }
  KernelPanel& panel() const { return *window_->current_panel(); }
  template <typename Widget>
  Widget& part(const char* name) const {
    return *panel().findChild<Widget*>(name);
  }
  void trigger(const char* action) const { window_->findChild<QAction*>(action)->trigger(); }
  QString verdict() const { return part<QLabel>("verdict").text(); }
  void await_check() const { QVERIFY(QSignalSpy(&panel(), &KernelPanel::checked).wait(120'000)); }

  void open(std::string_view toml) const {
    VERIFY_OK(window_->open(scratch_->write("k.toml", toml)));
    await_check();
  }

  void run(const char* wanted) const {
    trigger("run");
    finish(wanted);
  }

  void finish(const char* wanted) const {
    EVENTUALLY(!panel().busy());
    QVERIFY2(verdict().startsWith(wanted), qPrintable(verdict() + part<QLabel>("detail").text()));
    window_->show_tab("Arguments");
  }

  void choose(int variant) const {
    auto& box = part<QComboBox>("variant");
    for (int steps = variant - box.currentIndex(); steps != 0; steps += steps > 0 ? -1 : 1)
      QTest::keyClick(&box, steps > 0 ? Qt::Key_Down : Qt::Key_Up);
  }

  void type_over(const char* field, const QString& text) const {
    part<QLineEdit>(field).selectAll();
    QTest::keyClick(&part<QLineEdit>(field), Qt::Key_Delete);
    QTest::keyClicks(&part<QLineEdit>(field), text);
  }

  void type_comment() const {
    panel().editor()->go_to({1, 1});
    QTest::keyClicks(panel().editor(), "/*!*/");
  }

  QString cell(const char* table, int row, int column) const {
    return part<QTableView>(table).model()->index(row, column).data().toString();
  }

  void type_in_cell(const char* name, int row, int column, const QString& text) const {
    auto& table = part<QTableView>(name);
    table.setFocus();
    table.setCurrentIndex(table.model()->index(row, column));
    QTest::keyClick(&table, Qt::Key_F2);
    QWidget* editor = table.indexWidget(table.currentIndex());
    QVERIFY(editor != nullptr);
    QTest::keyClick(editor, Qt::Key_Delete);
    QTest::keyClicks(editor, text);
    QTest::keyClick(editor, Qt::Key_Return);
    QCoreApplication::processEvents();
  }

  void add(const QString& label) const {
    QMenu& menu = *part<QToolButton>("add").menu();
    menu.popup({});
    const QList<QAction*> offered = menu.actions();
    const auto found = std::ranges::find(offered, label, &QAction::text);
    QVERIFY2(found != offered.end(), qPrintable(label));
    menu.setActiveAction(*found);
    QTest::keyClick(&menu, Qt::Key_Return);
    window_->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(window_.get()));
  }

  void start_window() {
    window_.reset();
    window_ = std::make_unique<MainWindow>();
    connect(&window_->documents(), &Documents::added, this, [](KernelPanel* added) {
      connect(added, &KernelPanel::preparing, [](lab::Job& job) { job.measure.reset(); });
    });
    window_->show();
  }

 private slots:
  void initTestCase() { qputenv("WATTLAB_CUDA_LIBRARY", "no-such-driver.so"); }

  void init() {
    scratch_ = std::make_unique<Scratch>();
    scratch_->write("k.ptx", kernels);
    scratch_->write("other.ptx", "// other\n" + std::string(kernels));
    start_window();
    QVERIFY(QTest::qWaitForWindowActive(window_.get()));
  }

  void cleanup() { window_.reset(); }

  void an_edit_goes_to_the_variant_that_has_the_key() {
    open(study);
    QVERIFY(part<QComboBox>("variant").isVisible());
    choose(1);
    QCOMPARE(part<QLineEdit>("K").text(), "2");
    QVERIFY(!panel().document().modified());
    type_over("K", "7");
    type_over("Block", "2 * 2");
    type_over("Grid", "2");
    run("✓ matches");
    QVERIFY(part<QLabel>("where").text().startsWith("own on cpu"));
    trigger("save");
    QCOMPARE(text_of(file("k.toml")), replaced(study, "block = 4, params = { K = 2 }",
                                               "block = [\"2 * 2\"], params = { K = 7 }") +
                                          "grid = [2]\n");
    trigger("copy_command");
    VERIFY_CONTAINS(QApplication::clipboard()->text().toStdString(), "--variant own");
    choose(0);
    QCOMPARE(part<QLineEdit>("K").text() + part<QLineEdit>("Block").text(), "14");
  }

  void each_source_keeps_its_unsaved_text() {
    open(study);
    type_comment();
    choose(2);
    QVERIFY(panel().editor()->code().starts_with("// other") && panel().document().modified());
    QVERIFY(panel().make_job(lab::Task::run, "own").text.value_or("").starts_with("/*!*/.version"));
    type_comment();
    choose(1);
    QVERIFY(panel().editor()->code().starts_with("/*!*/.version"));
    QCOMPARE(part<QComboBox>("variant").itemText(2), "apart •");
    trigger("save");
    QVERIFY(text_of(file("k.ptx")).starts_with("/*!*/.version"));
    QVERIFY(text_of(file("other.ptx")).starts_with("/*!*/// other"));
    QVERIFY(!panel().document().modified());
  }

  void text_set_aside_does_not_overwrite_another_programs() {
    open(study);
    type_comment();
    choose(2);
    scratch_->write("k.ptx", "// theirs\n");
    const Answers answers{QMessageBox::Cancel};
    trigger("save");
    QVERIFY(answers.all_given());
    QCOMPARE(text_of(file("k.ptx")), "// theirs\n");
    choose(0);
    EVENTUALLY(part<QWidget>("disk_notice").isVisible());
    QVERIFY(panel().editor()->code().starts_with("/*!*/"));
  }

  void a_variant_without_its_source_is_not_chosen() {
    fs::remove(file("other.ptx"));
    open(study);
    choose(2);
    QCOMPARE(part<QComboBox>("variant").currentText(), "own");
    QVERIFY(part<QWidget>("notice").isVisible());
  }

  void the_variant_stays_chosen_when_the_file_changes() {
    open(study);
    type_comment();
    choose(1);
    scratch_->write("k.toml",
                    replaced(study, "name = 'own'", "name = 'own', source = 'other.ptx'"));
    EVENTUALLY(panel().editor()->code().starts_with("// other"));
    QCOMPARE(part<QComboBox>("variant").currentText(), "own");
    choose(0);
    QVERIFY(panel().editor()->code().starts_with("/*!*/"));
  }

  void recovery_brings_back_every_source() {
    {
      const Memory memory(*window_, {file(""), file("")});
      open(study);
      type_comment();
      choose(2);
      type_over("K", "5");
    }
    start_window();
    const Memory memory(*window_, {file(""), file("")});
    EVENTUALLY(!window_->documents().loading());
    QCOMPARE(part<QComboBox>("variant").currentText(), "apart");
    QVERIFY(!panel().source_modified());
    trigger("save");
    QCOMPARE(text_of(file("k.toml")), replaced(study, "K = 1", "K = 5"));
    QVERIFY(text_of(file("k.ptx")).starts_with("/*!*/.version"));
  }

  void restoring_a_run_keeps_the_other_variants() {
    open(study);
    choose(1);
    const lab::Job as_stored = panel().make_job(lab::Task::run);
    lab::Job edited = as_stored;
    edited.experiment.params["K"] = std::int64_t{9};
    choose(2);
    emit window_->workspace().restore_requested(as_stored);
    QCOMPARE(part<QComboBox>("variant").currentText(), "own");
    QVERIFY(!panel().document().modified());
    emit window_->workspace().restore_requested(edited);
    trigger("save");
    QCOMPARE(text_of(file("k.toml")), replaced(study, "K = 2", "K = 9"));
    edited.experiment.variant = "gone";
    emit window_->workspace().restore_requested(edited);
    QCOMPARE(part<QComboBox>("variant").count(), 4);
    QCOMPARE(part<QLineEdit>("K").text(), "9");
  }

  void a_copy_of_an_example_has_its_reference() {
    VERIFY_OK(window_->open(resource_folder() / "examples/ptx/sgemm.toml"));
    choose(3);
    type_over("R", "2");
    const Answers answers{file("mine.toml")};
    trigger("save");
    QVERIFY(answers.all_given());
    const lab::Experiment copy = lab::load_experiment(file("mine.toml")).value();
    QCOMPARE(files_of_all_variants(copy),
             (std::vector{file("mine/sgemm.cu"), file("mine/sgemm.py"), file("mine.toml")}));
    VERIFY_CONTAINS(text_of(file("mine/sgemm.py")), "def reference");
    VERIFY_CONTAINS(text_of(file("mine.toml")), "\"tiled<${R}>\", params = { R = 2 } },\n");
  }

  void launches_share_arguments_that_follow_no_signature() {
    open(
        "source = 'k.ptx'\nblock = 4\nparams.K = 1\n"
        "arg = [{ name = 'y', type = 'f32', shape = [4], expect = 3 }, { name = 'by', value = 2 "
        "}]\n"
        "[[launch]]\nentry = 'fill'\n[[launch]]\nentry = 'add'\n");
    QCOMPARE(cell("launches", 1, LaunchTable::block), "4");
    QCOMPARE(cell("arguments", 1, ArgumentModel::type), "f32");
    run("✓ matches");
    QVERIFY(!part<QTableView>("launches").isColumnHidden(LaunchTable::time));
    QVERIFY(cell("launches", 1, LaunchTable::time).endsWith('s'));
    QCOMPARE(part<QListWidget>("findings").findItems("add:", Qt::MatchStartsWith).size(), 1);

    panel().editor()->edit_to(replaced(kernels, ".u64 y)", ".u64 y, .param .u32 more)"));
    await_check();
    QVERIFY(!panel().experiment_modified());
    add("Argument more");
    add("Launch");
    type_in_cell("launches", 2, LaunchTable::arguments, "5, y");
    type_in_cell("launches", 2, LaunchTable::grid, "1, 1, 1, 1");
    type_in_cell("arguments", 0, ArgumentModel::expect, "8");
    run("✓ matches");
    trigger("save");
    QVERIFY(text_of(file("k.toml")).ends_with("[[launch]]\nentry = \"add\"\nargs = [5, \"y\"]\n"));
  }

  void variables_and_fields_are_rows() {
    open(
        "source = 'k.ptx'\nentry = 'scale'\nparams.K = 1\n[[arg]]\nname = 'span'\n"
        "fields = [{ name = 'data', type = 'f32', shape = [1], expect = 6 }]\n");
    QCOMPARE(cell("arguments", 1, ArgumentModel::name), "span.data");
    QCOMPARE(cell("arguments", 1, ArgumentModel::contents), "output");
    add("Field of span");
    type_in_cell("arguments", 2, ArgumentModel::name, "size");
    type_in_cell("arguments", 2, ArgumentModel::type, "f32");
    type_in_cell("arguments", 2, ArgumentModel::contents, "3");
    add("Variable bias");
    QCOMPARE(cell("arguments", 3, ArgumentModel::shape), "1");
    type_in_cell("arguments", 3, ArgumentModel::contents, "2");
    run("✓ matches");
    trigger("save");
    VERIFY_CONTAINS(text_of(file("k.toml")),
                    "{ name = \"size\", type = \"f32\", value = 3 }]\n\n"
                    "[[global]]\nname = \"bias\"\nfill = 2\n");
  }

  void a_mismatch_by_rounding_offers_its_tolerance() {
    open(replaced(study, "expect = 'K'", "expect = 1.0000002"));
    run("✗ does not match");
    QTest::mouseClick(part<QWidget>("notice").findChild<QAbstractButton*>(), Qt::LeftButton);
    finish("✓ matches");
    QVERIFY(panel().experiment().arguments.front().tolerance.has_value());
  }

  void a_reference_is_chosen_followed_and_cleared() {
    if (!has_numpy()) QSKIP("NumPy is not installed");
    scratch_->write("ref.py",
                    "open(__file__ + '.ran', 'w')\ndef reference(y, K):\n"
                    "    return {'y': y + K}\ndef broken():\n    return 1 / 0\n");
    open(with_a_reference);
    QVERIFY(!fs::exists(file("ref.py.ran")));
    run("✓ matches");
    QCOMPARE(cell("arguments", 0, ArgumentModel::expect), "ref.py");
    QVERIFY(cell("arguments", 0, ArgumentModel::tolerance).contains("e-0"));

    type_over("reference", "ref.py:broken");
    run("✗");
    QVERIFY(part<QListWidget>("findings").item(0)->text().startsWith("ref.py:5"));
    QVERIFY(panel().editor()->error_lines().empty());
    type_over("reference", "ref.txt");
    QTest::keyClick(&part<QLineEdit>("reference"), Qt::Key_Return);
    QCOMPARE(part<QLineEdit>("reference").text(), "ref.py:broken");

    QSignalSpy reloads(&panel().document(), &KernelDocument::reloaded);
    scratch_->write("ref.py", "");
    QVERIFY(reloads.wait(120'000));

    QTest::mouseClick(&part<QToolButton>("clear_reference"), Qt::LeftButton);
    run("ran, unchecked");
    const Answers answers{file("ref.py")};
    QTest::mouseClick(&part<QToolButton>("choose_reference"), Qt::LeftButton);
    EVENTUALLY(part<QLineEdit>("reference").text() == "ref.py");
  }

  void stop_ends_a_reference() {
    if (!has_numpy()) QSKIP("NumPy is not installed");
    scratch_->write("ref.py",
                    "def reference():\n    open(__file__ + '.ran', 'w')\n"
                    "    while True: pass\n");
    open("timeout = 1000\n" + std::string(with_a_reference));
    trigger("run");
    EVENTUALLY(fs::exists(file("ref.py.ran")));
    trigger("stop");
    finish("stopped");
  }

  void a_header_is_followed() {
    scratch_->write("h.cuh", "#define K 2\n");
    VERIFY_OK(window_->open(scratch_->write("k.cu", "#include \"h.cuh\"\n")));
    QSignalSpy reloads(&panel().document(), &KernelDocument::reloaded);
    int edits = 0;
    const auto edit_and_look = [&] {
      scratch_->write("h.cuh", fmt::format("#define K {}\n", ++edits));
      return reloads.wait(2000);
    };
    QVERIFY(edit_and_look() || edit_and_look() || edit_and_look() || edit_and_look());
  }
};

QTEST_MAIN(StudiesTest)
#include "studies_test.moc"
