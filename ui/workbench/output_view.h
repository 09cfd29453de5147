#pragma once

#include <QStackedWidget>

#include "ui/common/jobs.h"
#include "ui/workbench/tensor_model.h"

class QComboBox;
class QPlainTextEdit;
class QTableView;

namespace wattlab::ui {

class PictureView;
class ToneLabel;

/// The Output tab: each buffer and result as a table or a picture, and what the kernel printed.
class OutputView : public QStackedWidget {
 public:
  OutputView();

  void show_run(const lab::Run& run);

 private:
  void choose_output();
  void show_chosen();

  std::vector<lab::Output> outputs_;
  TensorModel model_;
  QWidget* values_;
  QComboBox* chooser_;
  QComboBox* view_chooser_;
  ToneLabel* check_;
  QTableView* table_;
  PictureView* picture_;
  QPlainTextEdit* printed_;
  Background drawing_;
};

}  // namespace wattlab::ui
