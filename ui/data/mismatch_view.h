#pragma once

#include <QWidget>

#include "core/tensor/summary.h"

namespace wattlab::ui {

class SlowWork;
class TensorTable;
class ZoomCanvas;

/// Where a whole tensor is wrong: a map, above what was got and expected there.
class MismatchView : public QWidget {
  Q_OBJECT

 public:
  MismatchView();

  void show_mismatches(const Values& values, const Comparison& comparison);
  void clear();
  void mark(std::size_t index);

 signals:
  void chosen(std::size_t index);
  /// In the table.
  void clicked(std::size_t index);
  void noticed(const QString& text);

 private:
  void go_to(std::size_t index);
  void search(Direction direction);

  Values values_;
  std::size_t worst_ = 0;
  std::size_t current_ = 0;
  ZoomCanvas* map_;
  TensorTable* table_;
  SlowWork* searching_;
};

}  // namespace wattlab::ui
