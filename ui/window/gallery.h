#pragma once

#include <QDialog>

#include "ui/window/examples.h"

class QLineEdit;
class QListWidget;

namespace wattlab::ui {

class CodeEditor;
class ToneLabel;

/// The examples, each with a sentence and a look at its source.
class Gallery : public QDialog {
  Q_OBJECT

 public:
  explicit Gallery(QWidget* parent);

 signals:
  void chosen(const QString& path);

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void lay_out();
  void filter();
  void show_source();
  void choose();

  std::vector<Example> examples_;
  QLineEdit* search_;
  QListWidget* list_;
  ToneLabel* no_match_;
  CodeEditor* preview_;
  QPushButton* open_ = nullptr;
};

}  // namespace wattlab::ui
