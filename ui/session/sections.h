#pragma once

#include <QTextBrowser>

#include "core/record/describe.h"
#include "core/session/session.h"

namespace wattlab::ui {

/// A title, and labelled lines under it.
struct Section {
  std::string title;
  std::optional<session::TimeRange> time;
  std::vector<lab::LabelledText> lines;
};

/// "lab-3 · 2026-03-14 09:26 · 12 min 5 s · 2 devices · 3 runs"
QString summary_of(const session::Session& session);

std::vector<Section> program_sections(const session::Session& session);
std::vector<Section> note_sections(const session::Session& session);
/// The origin, then each device and its driver.
std::vector<Section> machine_sections(const session::Session& session);

/// Sections as text that can be selected and copied. A section's time is a link.
class SectionsPage : public QTextBrowser {
  Q_OBJECT

 public:
  SectionsPage();

  void show_sections(const std::vector<Section>& sections);

 signals:
  void time_requested(wattlab::session::TimeRange time);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void lay_out();

  QString html_;
  std::vector<session::TimeRange> times_;
};

}  // namespace wattlab::ui
