#include "ui/session/session_pages.h"

#include <QTabBar>

#include "ui/monitor/monitor_tab.h"
#include "ui/runs/runs_tab.h"
#include "ui/session/sections.h"
#include "ui/session/study_pages.h"

namespace wattlab::ui {

SessionPages::SessionPages(const std::shared_ptr<telemetry::History>& history)
    : history_(history), charts_(new MonitorTab(history)) {
  setDocumentMode(true);
  setAccessibleName("Parts of the session");
  tabBar()->setAccessibleName(accessibleName());
  charts_->set_stored();
  pages_[Page::charts] = charts_;
  addTab(charts_, "Charts");
}

template <typename Widget>
Widget& SessionPages::page(Page which, const QString& title,
                           const std::function<void(Widget&)>& wire) {
  const auto [entry, is_new] = pages_.try_emplace(which);
  if (is_new) {
    auto* widget = new Widget;
    widget->setAccessibleName(title);
    if (wire) wire(*widget);
    entry->second = widget;
    insertTab(static_cast<int>(std::distance(pages_.begin(), entry)), widget, title);
  }
  return static_cast<Widget&>(*entry->second);
}

void SessionPages::show_session(const std::shared_ptr<const session::Session>& session) {
  show_runs(*session);
  if (!session->sweeps.empty()) {
    page<SweepsPage>(Page::sweeps, "Sweeps", [this](SweepsPage& sweeps) {
      connect(&sweeps, &SweepsPage::restore_requested, this, &SessionPages::restore_requested);
    }).show_session(session);
  }
  if (!session->roofs.empty())
    page<RooflinePage>(Page::roofs, "Roofline", {}).show_session(session);
  if (!session->comparisons.empty()) {
    page<ComparisonsPage>(Page::comparisons, "Comparisons", {}).show_session(session);
  }
  const auto marked = std::find_if(
      session->programs.rbegin(), session->programs.rend(),
      [](const session::StoredProgram& program) { return !program.usage.phases.totals.empty(); });
  if (marked != session->programs.rend()) charts_->show_phases(marked->usage.phases.totals);
  show_sections(Page::programs, "Programs", program_sections(*session));
  show_sections(Page::notes, "Notes", note_sections(*session));
  show_sections(Page::machine, "Machine", machine_sections(*session));
}

void SessionPages::show_runs(const session::Session& session) {
  std::vector<session::StoredRun> fresh;
  for (const session::StoredRun& run : session.runs) {
    if (run_times_.try_emplace(run.number, run.time).second) fresh.push_back(run);
  }
  if (fresh.empty()) return;
  runs_ = &page<RunsTab>(Page::runs, "Runs", [this](RunsTab& runs) {
    connect(&runs, &RunsTab::restore_requested, this, &SessionPages::restore_requested);
    connect(&runs, &RunsTab::band_requested, this,
            [this](int number) { show_time(run_times_.at(number)); });
  });
  runs_->add(std::move(fresh));
}

void SessionPages::show_sections(Page which, const QString& title,
                                 const std::vector<Section>& sections) {
  if (sections.empty()) return;
  page<SectionsPage>(which, title, [this](SectionsPage& text) {
    connect(&text, &SectionsPage::time_requested, this, &SessionPages::show_time);
  }).show_sections(sections);
}

void SessionPages::show_time(session::TimeRange time) {
  setCurrentWidget(charts_);
  for (const telemetry::Band& band : history_->bands(time)) {
    if (band.begin == time.begin && band.end == time.end) return charts_->show_band(band.id);
  }
}

std::optional<session::TimeRange> SessionPages::selected_range() const {
  return charts_->selected_range();
}

std::vector<int> SessionPages::selected_runs() const {
  return runs_ == nullptr ? std::vector<int>() : runs_->selected_runs();
}

}  // namespace wattlab::ui
