#pragma once

#include <QStackedWidget>

#include "core/kernel/report.h"

class QComboBox;

namespace wattlab::ui {

class CodeEditor;

/// The Code tab: what the compilers generated.
class ListingView : public QStackedWidget {
  Q_OBJECT

 public:
  ListingView();

  CodeEditor& code() const { return *code_; }

  void show_report(const Report& report);

 signals:
  /// The editor has another text, whose lines came from these of the source.
  void shown(const std::vector<int>& source_lines);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void show_chosen();

  std::vector<Listing> listings_;
  QComboBox* chooser_;
  CodeEditor* code_;
};

}  // namespace wattlab::ui
