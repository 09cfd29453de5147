#pragma once

#include <QWidget>

#include "core/kernel/debug.h"

class QCheckBox;
class QLineEdit;
class QTableView;

namespace wattlab::ui {

/// A stopped warp's registers, with a column for each lane.
class RegisterView : public QWidget {
 public:
  RegisterView();

  /// It may be null.
  void show_warp(std::shared_ptr<const StoppedWarp> warp);

 private:
  class Model;

  void refresh();

  std::shared_ptr<const StoppedWarp> warp_;
  Model* model_;
  QLineEdit* filter_;
  QCheckBox* as_bits_;
  QTableView* table_;
};

}  // namespace wattlab::ui
