#include "ui/profile/profile_view.h"

#include <QLabel>
#include <QPushButton>
#include <QSignalSpy>
#include <QTabWidget>
#include <QTableView>
#include <array>

#include "tests/support/support.h"
#include "ui/profile/profile_model.h"
#include "ui/workbench/kernel_panel.h"

using namespace wattlab;
using namespace wattlab::ui;

class ProfileViewTest : public QObject {
  Q_OBJECT

 private slots:
  void shows_the_conflict_and_its_cure() {
    Workspace workspace;
    KernelPanel panel(workspace);
    add_profile_view(panel);
    panel.resize(1280, 600);
    panel.show();
    const auto profile = [&](const char* example) {
      VERIFY_OK(panel.open(testing::project_file("resources/examples/ptx") / example));
      panel.panes().bring_forward(panel.panes().page("Profile"));
      QSignalSpy ran(&panel, &KernelPanel::ran);
      QTest::mouseClick(panel.findChild<QPushButton*>("profile"), Qt::LeftButton);
      QVERIFY(ran.wait(120'000));
    };
    const auto* finding = panel.findChild<QLabel*>("finding");
    const auto* table = panel.findChild<QTableView*>("lines");
    const auto cell = [&](int column) {
      return table->currentIndex().siblingAtColumn(column).data().toString();
    };
    const auto picture = [&] {
      return panel.findChild<QWidget*>("warp")->accessibleDescription().toStdString();
    };
    const auto left_of_text = [&] {
      return panel.editor()->SendScintilla(CodeEditor::SCI_POINTXFROMPOSITION, 0, 0L);
    };

    const long left_at_first = left_of_text();
    profile("transpose.toml");
    QCOMPARE(left_of_text(), left_at_first);
    QVERIFY(table->isVisible());
    VERIFY_CONTAINS(finding->text().toStdString(), "bank");
    QVERIFY(cell(ProfileModel::code).startsWith("ld.shared"));
    // 2048 warps, each with 31 extra passes.
    QCOMPARE(cell(ProfileModel::conflicts), "63,488");
    VERIFY_CONTAINS(picture(), "serves 32 words");
    const int load = panel.editor()->cursor_line();
    QCOMPARE(cell(ProfileModel::line).toInt(), load);
    // The hotter a line is, the higher is the number of its marker.
    const auto heat = [&](int line) {
      return panel.editor()->markersAtLine(line - 1) & panel.editor()->marginMarkerMask(2);
    };
    QVERIFY(heat(load) > heat(load + 5) && heat(load + 5) > 0 && heat(1) == 0);

    panel.editor()->go_to({load + 5, 1});
    QTRY_VERIFY(cell(ProfileModel::code).startsWith("st.global"));
    VERIFY_CONTAINS(picture(), "128 of the 128 bytes in 4 sectors");

    QTest::keyClick(panel.findChild<QWidget*>("warp"), Qt::Key_Right);
    VERIFY_CONTAINS(picture(), "Lane 0: 4 bytes at offset");

    profile("transpose_padded.toml");
    VERIFY_CONTAINS(finding->text().toStdString(), "loses little");
    panel.editor()->go_to({load, 1});
    QTRY_VERIFY(cell(ProfileModel::code).startsWith("ld.shared"));
    VERIFY_CONTAINS(picture(), "serves 1 word");
  }
};

QTEST_MAIN(ProfileViewTest)
#include "profile_view_test.moc"
