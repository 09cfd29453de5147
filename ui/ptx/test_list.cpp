#include "ui/ptx/test_list.h"

#include <QEvent>

#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr int line_role = Qt::UserRole;

QTreeWidgetItem* row_for(const lab::TestOutcome& test, const std::string& source) {
  auto* row = new QTreeWidgetItem({(test.passed ? "✓ " : "✗ ") + to_qt(test.name)});
  row->setForeground(0, tone(test.passed ? Tone::good : Tone::bad));
  for (const auto& [location, severity, message] : test.diagnostics) {
    const bool is_elsewhere = !location.file.empty() && location.file != source;
    const int line = is_elsewhere ? 0 : location.position.line;
    QString text = (line > 0 ? QString("Line %1: ").arg(line) : "") + to_qt(message);
    if (is_elsewhere) {
      text.prepend(
          to_qt(to_string(Location{fs::path(location.file).filename(), location.position})) + ": ");
    }
    auto* detail = new QTreeWidgetItem(row, {text});
    detail->setToolTip(0, plain_tooltip(text));
    detail->setData(0, line_role, line);
    if (!row->data(0, line_role).isValid()) row->setData(0, line_role, line);
  }
  return row;
}

}  // namespace

TestList::TestList() {
  setObjectName("tests");
  setAccessibleName("Tests");
  setFrameShape(QFrame::NoFrame);
  setHeaderHidden(true);
  setRootIsDecorated(false);
  const auto choose = [this](const QTreeWidgetItem* item) {
    if (const int line = item->data(0, line_role).toInt(); line > 0) emit line_chosen(line);
  };
  connect(this, &QTreeWidget::itemClicked, this, choose);
  connect(this, &QTreeWidget::itemActivated, this, choose);
}

void TestList::show_tests(const std::vector<lab::TestOutcome>& tests, std::string source) {
  tests_ = tests;
  source_ = std::move(source);
  fill();
}

void TestList::fill() {
  clear();
  for (const bool passed : {false, true}) {
    for (const lab::TestOutcome& test : tests_) {
      if (test.passed == passed) addTopLevelItem(row_for(test, source_));
    }
  }
  if (tests_.empty()) {
    addTopLevelItem(
        new QTreeWidgetItem({"No test ran. A fragment lists its tests as tests = {test{…}}."}));
    topLevelItem(0)->setForeground(0, tone(Tone::muted));
  }
  expandAll();
}

void TestList::changeEvent(QEvent* event) {
  QTreeWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) fill();
}

}  // namespace wattlab::ui
