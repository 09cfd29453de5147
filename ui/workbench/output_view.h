#pragma once

#include <QStackedWidget>

#include "core/record/run.h"

class QComboBox;
class QPlainTextEdit;

namespace wattlab::ui {

class DataView;
class ToneLabel;

/// The Output tab: each buffer and result, and what the kernel printed.
class OutputView : public QStackedWidget {
 public:
  OutputView();

  void show_run(const lab::Run& run);
  /// See DataView::set_measuring.
  void set_measuring(bool measuring);

 private:
  void show_chosen();

  std::vector<lab::Output> outputs_;
  bool is_cut_short_ = false;
  ToneLabel* hint_;
  QWidget* values_;
  QComboBox* chooser_;
  ToneLabel* check_;
  DataView* data_;
  QPlainTextEdit* printed_;
};

}  // namespace wattlab::ui
