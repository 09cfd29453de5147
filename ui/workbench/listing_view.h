#pragma once

#include <QStackedWidget>

#include "core/kernel/report.h"

class QComboBox;

namespace wattlab::ui {

class CodeEditor;
class ToneLabel;

/// The Code tab: what the compilers generated, and the figures that they report.
class ListingView : public QStackedWidget {
  Q_OBJECT

 public:
  ListingView();

  CodeEditor& code() const { return *code_; }

  void show_report(const Report& report);
  /// What a check found. A run's facts are shown beside them, and win where both have one.
  void show_checked_facts(std::vector<Fact> facts);

 signals:
  /// The editor has another text, whose lines came from these of the source.
  void shown(const std::vector<int>& source_lines);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void show_chosen();
  void show_facts();

  std::vector<Listing> listings_;
  std::vector<Fact> checked_facts_;
  std::vector<Fact> run_facts_;
  QComboBox* chooser_;
  ToneLabel* facts_;
  CodeEditor* code_;
};

}  // namespace wattlab::ui
