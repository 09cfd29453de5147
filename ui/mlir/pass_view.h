#pragma once

#include <QStackedWidget>
#include <vector>

#include "core/kernel/report.h"

class QCheckBox;
class QTreeWidget;

namespace wattlab {
struct Watch;
}

namespace wattlab::ui {

class CodeEditor;
class LineLink;
class SlowWork;

/// Lists the passes of a compile with their times, and shows what the chosen one changed.
class PassView : public QStackedWidget {
 public:
  /// `comparing` is shown elsewhere, since it must be seen over either page.
  PassView(SlowWork& comparing, CodeEditor& source);

  LineLink& link() const { return *link_; }

  /// Takes the listings that have a pass's time, and the IR that a failed pass left.
  void show_report(const Report& report);

 protected:
  void showEvent(QShowEvent* event) override;
  void changeEvent(QEvent* event) override;

 private:
  struct Pass {
    Listing listing;
    /// Both versions in one text, and its lines that are only in one of them.
    std::string merged;
    std::vector<int> removed;
    std::vector<int> added;
    std::vector<int> merged_origins;
  };

  static std::vector<Pass> compare(std::vector<Listing> listings, const Watch& watch);
  void compare_pending();
  void list(std::vector<Pass> passes);
  void show_chosen();
  void apply_theme();

  QTreeWidget* list_;
  QCheckBox* show_difference_;
  CodeEditor* code_;
  LineLink* link_;
  /// Comparing waits until the view is seen.
  std::vector<Listing> pending_;
  std::vector<Pass> passes_;
  SlowWork& comparing_;
};

}  // namespace wattlab::ui
