#pragma once

#include <QWidget>

class QCheckBox;
class QLineEdit;

namespace wattlab::ui {

class CodeEditor;
class ToneLabel;

/// Find and replace for one editor. Hidden until it is opened; Escape closes it.
class FindBar : public QWidget {
 public:
  enum class Direction { here, forward, backward };

  explicit FindBar(CodeEditor* editor);

  /// Starts from the editor's selection.
  void open();
  void find(Direction direction);

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void replace_one();
  void replace_all();

  CodeEditor* editor_;
  QLineEdit* needle_;
  QLineEdit* replacement_;
  QCheckBox* match_case_;
  QCheckBox* whole_words_;
  ToneLabel* outcome_;
};

}  // namespace wattlab::ui
