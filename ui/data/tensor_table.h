#pragma once

#include <QWidget>

#include "ui/data/tensor_model.h"

class QScrollBar;
class QTableView;

namespace wattlab::ui {

class SlowWork;

/// A sheet of any size. Its scroll bars span it all, and the model's page follows them.
class TensorTable : public QWidget {
  Q_OBJECT

 public:
  static constexpr std::size_t most_copied = 1 << 20;

  /// `name` is the object name of the QTableView within.
  TensorTable(const QString& name, const QString& title);

  void show_sheet(Sheet sheet);
  /// Makes the element current, if the sheet has it.
  void mark(std::size_t index);
  /// The selected cells, with every digit and parted by tabs.
  void copy();

 signals:
  void chosen(std::size_t index);
  /// One cell, by the mouse.
  void clicked(std::size_t index);
  /// Something to tell the user.
  void noticed(const QString& text);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  QScrollBar* inner_bar(Qt::Orientation along) const;
  QScrollBar* outer_bar(Qt::Orientation along) const;
  /// Rows or columns for each step of the outer bar, whose range is an int.
  std::size_t grain(Qt::Orientation along) const;
  void fit_sections();
  void follow_inner_bar(Qt::Orientation along);
  void scroll_to(Qt::Orientation along, std::size_t first);
  void make_current(std::size_t row, std::size_t column);
  bool handle_key(const QKeyEvent& key);

  TensorModel* model_;
  QTableView* view_;
  QScrollBar* down_;
  QScrollBar* across_;
  SlowWork* copying_;
  /// While the table moves itself, its bars' signals are no news.
  bool moving_ = false;
};

}  // namespace wattlab::ui
