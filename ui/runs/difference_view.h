#pragma once

#include <QWidget>

#include "ui/common/jobs.h"
#include "ui/runs/run_record.h"

class QPlainTextEdit;
class QSyntaxHighlighter;
class QTreeWidget;

namespace wattlab::ui {

/// One run beside another: their figures on the left, and how their texts differ on the right.
class DifferenceView : public QWidget {
 public:
  DifferenceView();

  /// `reference` may be null.
  void show_runs(const RunRecord* reference, const RunRecord& record);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void show_figures(const RunRecord* reference, const RunRecord& record);

  QTreeWidget* figures_;
  QPlainTextEdit* text_;
  QSyntaxHighlighter* highlighter_;
  Background diffing_;
};

}  // namespace wattlab::ui
