#include "ui/mlir/mlir_panel.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QTabWidget>
#include <QTreeWidget>

#include "core/language/mlir/ir_diff.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::ui;

namespace {
constexpr int patience_ms = 120000;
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
                         patience_ms)) {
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

  Workspace workspace_;
  std::unique_ptr<MlirPanel> panel_;

 private slots:
  void init() {
    panel_ = std::make_unique<MlirPanel>(workspace_);
    connect(panel_.get(), &KernelPanel::preparing, [](lab::Job& job) { job.measure.reset(); });
    VERIFY_OK(panel_->open(resource_folder() / "examples/mlir/saxpy.toml"));
    panel_->result_tabs()->setCurrentWidget(child<QLineEdit>("pipeline").parentWidget());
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
