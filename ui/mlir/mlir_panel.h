#pragma once

#include "ui/workbench/kernel_panel.h"

class QComboBox;
class QLineEdit;

namespace wattlab::ui {

/// Adds the Passes tab: the choice of pipeline, and what each of its passes did.
class MlirPanel : public KernelPanel {
 public:
  explicit MlirPanel(Workspace& workspace);

 private:
  void show_settings();
  void apply_settings();

  QLineEdit* pipeline_;
  QComboBox* level_;
};

}  // namespace wattlab::ui
