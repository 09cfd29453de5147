#pragma once

#include "ui/workbench/kernel_panel.h"

class QComboBox;
class QLineEdit;

namespace wattlab::ui {

class ScriptPane;

/// Adds the transform script, and the Passes tab: the choice of pipeline, and what each of its
/// passes did.
class MlirPanel : public KernelPanel {
 public:
  explicit MlirPanel(Workspace& workspace);
  ~MlirPanel() override;

 private:
  void show_settings();
  void apply_settings();
  void label_levels();
  void prepare(lab::Job& job);
  void show_pipeline(const Report& report);

  QLineEdit* pipeline_;
  QComboBox* level_;
  ToneLabel* what_ran_;
  ScriptPane* script_;
};

}  // namespace wattlab::ui
