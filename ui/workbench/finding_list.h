#pragma once

#include <QListWidget>

#include "core/record/run.h"

namespace wattlab::ui {

/// A line of the summary, which leads to a place in a file or else to a page.
struct SummaryLine {
  Diagnostic diagnostic;
  QString page;

  bool operator==(const SummaryLine&) const = default;
};

/// What a run says besides its diagnostics: wrong outputs, the profile's waste with the greatest
/// first, doubts about the figures, and what was not checked.
std::vector<SummaryLine> findings_of(const lab::Run& run);

/// Errors, then warnings, then notes. Each begins with a link to its place.
class FindingList : public QListWidget {
  Q_OBJECT

 public:
  FindingList();

  void show_findings(std::vector<SummaryLine> findings);

 signals:
  void chosen(const wattlab::ui::SummaryLine& finding);

 private:
  std::vector<SummaryLine> shown_;
};

}  // namespace wattlab::ui
