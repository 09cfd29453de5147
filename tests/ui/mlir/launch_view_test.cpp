#include "ui/mlir/launch_view.h"

#include <QCheckBox>
#include <QTreeWidget>

#include "tests/support/support.h"
#include "ui/mlir/mlir_panel.h"

using namespace wattlab;
using namespace wattlab::ui;

class LaunchViewTest : public QObject {
  Q_OBJECT

 private slots:
  void shows_each_kernel_and_goes_to_its_line() {
    const testing::Scratch scratch;
    Workspace workspace;
    MlirPanel panel(workspace);
    add_launch_view(panel);
    connect(&panel, &KernelPanel::preparing, [](lab::Job& job) { job.measure.reset(); });
    VERIFY_OK(panel.open(scratch.write("k.mlir", R"(!v = memref<2048xf32>
      func.func @f(%x: !v, %y: !v) {
        linalg.add ins(%x, %x : !v, !v) outs(%y : !v)
        return
      })")));
    auto& for_gpu = *panel.findChild<QCheckBox*>("target_gpu");
    auto& kernels = *panel.findChild<QTreeWidget*>("launches");
    panel.panes().bring_forward(for_gpu.parentWidget());
    panel.show();
    QVERIFY(!kernels.isVisible());

    for_gpu.click();
    QVERIFY(panel.experiment().mlir.for_gpu);
    panel.run();
    QTRY_COMPARE_WITH_TIMEOUT(kernels.topLevelItemCount(), 1, 120000);
    QTreeWidgetItem* kernel = kernels.topLevelItem(0);
    QStringList rows;
    for (int i = 0; i < kernel->childCount(); ++i) {
      rows << kernel->child(i)->text(0) + " " + kernel->child(i)->text(1);
    }
    QCOMPARE(rows, (QStringList{"Grid 2 blocks", "Block 256 threads", "Reads x: f32[2048]",
                                "Writes y: f32[2048]", "Line 3"}));

    QTest::mouseClick(kernels.viewport(), Qt::LeftButton, {},
                      kernels.visualItemRect(kernel).center());
    QCOMPARE(panel.editor()->cursor_line(), 3);
  }
};

QTEST_MAIN(LaunchViewTest)
#include "launch_view_test.moc"
