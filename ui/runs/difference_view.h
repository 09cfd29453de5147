#pragma once

#include <QWidget>

#include "ui/common/background.h"
#include "ui/runs/run_record.h"

class QPlainTextEdit;
class QSyntaxHighlighter;
class QTreeWidget;

namespace wattlab::ui {

class CodeEditor;
class ModeSwitch;

/// One run beside another: their figures on the left, and on the right its source, its experiment
/// and how they differ.
class DifferenceView : public QWidget {
 public:
  DifferenceView();

  /// `reference` may be null.
  void show_runs(const RunRecord* reference, const RunRecord& record);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void show_figures(const RunRecord* reference, const RunRecord& record);
  void show_texts(const RunRecord* reference, const RunRecord& record);

  QTreeWidget* figures_;
  ModeSwitch* texts_;
  CodeEditor* source_;
  CodeEditor* experiment_;
  QPlainTextEdit* text_;
  QSyntaxHighlighter* highlighter_;
  /// The ids of the runs whose texts are shown; 0 for none.
  std::pair<int, int> shown_;
  Background diffing_;
};

}  // namespace wattlab::ui
