#pragma once

#include <QTableWidget>

#include "core/kernel/debug.h"

namespace wattlab::ui {

class CodeEditor;

/// An editor's breakpoints: marks in its margin, and a row of conditions for each.
class Breakpoints : public QTableWidget {
  Q_OBJECT

 public:
  enum Column { line_column, block_column, thread_column, hit_column, column_count };

  explicit Breakpoints(CodeEditor& editor);

  std::vector<Breakpoint> all() const;
  void toggle(int line);
  /// "12", or "kernel.py:12" for a header or a source beside the PTX. False if it is neither.
  bool add(const QString& place);
  void remove_all();
  /// Points at the line in the margin, or with 0 at none.
  void mark_stop(int line, bool is_fault);

 signals:
  /// The user wants to see this table.
  void wanted();
  void refused(const QString& why);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  struct Mark {
    /// The editor's marker, which follows its line through edits.
    int handle = -1;
    /// Only one in another file has its place here, and then no marker.
    Breakpoint conditions;

    bool is_in_editor() const { return conditions.file.empty(); }
  };

  int line_of(const Mark& mark) const;
  int row_of(int line) const;
  void colour_marks();
  void edit_conditions(int line);
  void take_edit(const QTableWidgetItem* cell);
  void refresh();

  CodeEditor& editor_;
  /// By row.
  std::vector<Mark> marks_;
  bool is_at_fault_ = false;
};

}  // namespace wattlab::ui
