#include "ui/mlir/mlir_panel.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTreeWidget>

#include "core/language/mlir/ir_diff.h"
#include "tests/support/support.h"
#include "ui/workbench/kernel_document.h"

using namespace wattlab;
using namespace wattlab::ui;

namespace {
constexpr int timeout_ms = 120000;
}

class MlirPanelTest : public QObject {
  Q_OBJECT

  template <typename Widget>
  Widget& child(const char* name) const {
    return *panel_->findChild<Widget*>(name);
  }

  /// Waits for the pass to be listed, and chooses it.
  bool choose(const QString& pass) const {
    auto& list = child<QTreeWidget>("passes");
    if (!QTest::qWaitFor([&] { return !list.findItems(pass, Qt::MatchExactly).empty(); },
                         timeout_ms)) {
      return false;
    }
    list.setCurrentItem(list.findItems(pass, Qt::MatchExactly).front());
    return true;
  }

  std::string_view shown_ir() const { return child<CodeEditor>("pass_ir").code(); }

  void run_pipeline(const QString& pipeline) const {
    QTest::keyClicks(&child<QLineEdit>("pipeline"), pipeline);
    QTest::keyClick(&child<QLineEdit>("pipeline"), Qt::Key_Return);
  }

  /// Puts the cursor on the first line that has `part`, and gives that line.
  static int point_at(CodeEditor& editor, std::string_view part) {
    const std::string_view before = editor.code().substr(0, editor.code().find(part));
    const int line = static_cast<int>(std::ranges::count(before, '\n')) + 1;
    editor.setFocus();
    editor.go_to({line, 1});
    return line;
  }

  static QString lit_text(const CodeEditor& editor) {
    QString text;
    for (const int line : editor.highlighted_lines()) text += editor.text(line - 1);
    return text;
  }

  Workspace workspace_;
  std::unique_ptr<MlirPanel> panel_;

 private slots:
  void init() {
    panel_ = std::make_unique<MlirPanel>(workspace_);
    connect(panel_.get(), &KernelPanel::preparing, [](lab::Job& job) { job.measure.reset(); });
    VERIFY_OK(panel_->open(resource_folder() / "examples/mlir/saxpy.toml"));
    panel_->panes().bring_forward(child<QLineEdit>("pipeline").parentWidget());
    panel_->show();
  }

  void cleanup() { panel_.reset(); }

  void shows_what_a_pass_changed() {
    panel_->run();
    QVERIFY(choose("wattlab-write-loops"));
    VERIFY_CONTAINS(shown_ir(), "linalg.generic");
    VERIFY_CONTAINS(shown_ir(), "scf.for");
    child<QTreeWidget>("passes").parentWidget()->findChild<QCheckBox*>()->click();
    QCOMPARE(shown_ir().find("linalg.generic"), std::string::npos);
  }

  void follows_a_line_both_ways() {
    QVERIFY(QTest::qWaitForWindowActive(panel_.get()));
    panel_->run();
    QVERIFY(choose("convert-to-llvm"));
    VERIFY_CONTAINS(child<QLabel>("what_ran").text().toStdString(), "the tuned pipeline at -O3");
    CodeEditor& source = *panel_->editor();
    const int product = point_at(source, "arith.mulf");
    QTRY_VERIFY(lit_text(child<CodeEditor>("pass_ir")).contains("llvm.fmul"));
    QVERIFY(!lit_text(child<CodeEditor>("pass_ir")).contains("llvm.fadd"));

    auto& listing = child<CodeEditor>("listing");
    panel_->panes().bring_forward(panel_->panes().page("Code"));
    auto& chooser = *listing.parentWidget()->findChild<QComboBox*>();
    QTest::keyClick(&chooser, Qt::Key_End);
    QCOMPARE(chooser.currentText(), "Assembly");
    QVERIFY(lit_text(listing).contains("mul"));
    point_at(source, "return");
    QTRY_VERIFY(!lit_text(listing).contains("mul"));
    QTest::keyClick(&chooser, Qt::Key_Up);
    point_at(listing, " = fmul <");
    QTRY_COMPARE(source.highlighted_lines(), std::vector{product});

    QTest::keyClick(&source, Qt::Key_Return);
    QVERIFY(source.highlighted_lines().empty() && listing.highlighted_lines().empty());
  }

  void edits_a_script_beside_its_source() {
    QVERIFY(!child<CodeEditor>("script").isVisible());
    const testing::Scratch scratch;
    const fs::path file =
        scratch.write("plan.mlir", R"(module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        transform.yield } })");
    scratch.write("k.mlir", "func.func @main() { return }");
    VERIFY_OK(panel_->open(
        scratch.write("k.toml", "source = 'k.mlir'\n[mlir]\ntransform = 'plan.mlir'")));
    auto& script = child<CodeEditor>("script");
    QVERIFY(script.isVisible() && !panel_->document().modified());
    VERIFY_CONTAINS(script.code(), "@__transform_main");
    panel_->run();
    QTRY_VERIFY_WITH_TIMEOUT(!panel_->busy(), timeout_ms);
    VERIFY_CONTAINS(child<QLabel>("what_ran").text().toStdString(),
                    "the script plan.mlir, then the plain");

    script.go_to({2, 1});
    QTest::keyClicks(&script, "oops");
    QVERIFY(panel_->document().modified());
    panel_->run();
    QTRY_COMPARE_WITH_TIMEOUT(script.error_lines(), std::vector{2}, timeout_ms);
    QVERIFY(!panel_->document().modified());
    VERIFY_CONTAINS(read_source(file)->text, "oops");
  }

  void runs_a_typed_pipeline() {
    run_pipeline("convert-linalg-to-affine-loops");
    QVERIFY(choose("convert-linalg-to-affine-loops"));
    VERIFY_CONTAINS(shown_ir(), "affine.for");
    QCOMPARE(panel_->experiment().mlir.pipeline, "convert-linalg-to-affine-loops");
  }

  void shows_the_ir_that_a_pass_failed_on() {
    run_pipeline("transform-interpreter");
    QVERIFY(choose("transform-interpreter (failed)"));
    VERIFY_CONTAINS(shown_ir(), "func.func @saxpy");
  }

  void differences_ignore_renumbering() {
    const auto difference = [](std::string_view before, std::string_view after) {
      return lab::format_diff(lab::diff_ir(before, after));
    };
    QCOMPARE(difference("%0 = a\n%1 = b %0\n", "  %5 = a\n  %6 = b %5\n"), "");
    QCOMPARE(difference("", "a\n"), "+a\n");
    QCOMPARE(difference("a\nb\nc\nd\ne\n", "b\nx\nd\ne\ny\n"), "-a\n b\n-c\n+x\n d\n e\n+y\n");
    QCOMPARE(difference("a\nb\nc\nd\ne\n", "a\nb\nc\nd\n"), "…\n c\n d\n-e\n");
  }
};

QTEST_MAIN(MlirPanelTest)
#include "mlir_panel_test.moc"
