#pragma once

#include <QWidget>

#include "core/record/run.h"

class QComboBox;

namespace wattlab::ui {

class DataView;

/// The stopped block's shared variables and the buffers, in the data viewer.
class MemoryView : public QWidget {
 public:
  MemoryView();

  /// For a run that has stopped, or an empty one.
  void show_run(const lab::Run& run);

 private:
  void choose_memory();
  void show_chosen();

  std::shared_ptr<const StoppedWarp> warp_;
  std::vector<lab::Output> buffers_;
  QComboBox* memories_;
  QComboBox* types_;
  DataView* data_;
};

}  // namespace wattlab::ui
