#pragma once

#include <QListWidget>

namespace wattlab::ui {

/// Every example, as a picture with its title and sentence.
class ExampleGrid : public QListWidget {
  Q_OBJECT

 public:
  ExampleGrid();

 signals:
  /// By one click, or by Enter.
  void chosen(const QString& path);

 protected:
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
};

}  // namespace wattlab::ui
