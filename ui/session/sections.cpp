#include "ui/session/sections.h"

#include <fmt/ranges.h>

#include <QEvent>
#include <QScrollBar>

#include "core/base/text.h"
#include "core/lab/phases/phase_text.h"
#include "core/record/run_text.h"
#include "core/session/comparison.h"
#include "core/session/timeline.h"
#include "ui/common/theme.h"
#include "ui/monitor/time_text.h"

namespace wattlab::ui {
namespace {

void add(Section& section, std::string label, std::string text) {
  if (!text.empty()) section.lines.push_back({std::move(label), std::move(text)});
}

QString escaped(const std::string& text) {
  return to_qt(text).toHtmlEscaped().replace('\n', "<br>");
}

Section section_of(const session::StoredProgram& program) {
  Section section{fmt::format("{}", fmt::join(program.command, " ")), program.time};
  if (program.only_phases) {
    add(section, "Marked phases", "for " + duration_text(program.usage.wall_time));
  } else {
    add(section, "Ended",
        fmt::format("with {} {} after {}", program.exit.signal != 0 ? "signal" : "exit code",
                    program.exit.signal != 0 ? program.exit.signal : program.exit.code,
                    duration_text(program.usage.wall_time)));
  }
  for (const auto& [device, use, no_energy] : program.usage.devices) {
    add(section, device.id,
        use ? fmt::format("{}, {} mean, {} peak", lab::with_error(use->energy, use->error),
                          to_string(use->mean_power), to_string(use->peak_power))
            : "not measured: " + no_energy.reason);
  }
  for (const lab::Phase& phase : program.usage.phases.totals) {
    std::string text = fmt::format("{}, {}", counted(phase.count, "time"), to_string(phase.time));
    for (const lab::PhaseEnergy& energy : phase.devices)
      text += fmt::format("; {}: {}", energy.device, energy_text(energy));
    add(section, phase.name, text);
  }
  for (const std::string& note : notes_on(program.usage.phases)) add(section, "Note", note);
  return section;
}

Section section_of(const session::Note& note) {
  return {note.text, session::TimeRange{note.time, note.time}};
}

Section section_of(const session::DeviceLog& log) {
  const telemetry::DeviceInfo& info = log.info;
  Section section{info.name.empty() ? info.id : info.id + ": " + info.name};
  add(section, "Driver", info.driver_version);
  add(section, "Read from", info.source);
  add(section, "PCI address", info.pci_address);
  add(section, "UUID", info.uuid);
  if (log.columns.contains(telemetry::Metric::power)) {
    add(section, "Power covers", std::string(to_string(info.coverage)));
  }
  add(section, "Readings",
      counted(log.times.size(), "sample") +
          (log.gaps.empty() ? "" : ", " + counted(log.gaps.size(), "gap")));
  for (const auto& [metric, absence] : log.absences) {
    add(section, std::string(telemetry::describe(metric).label), "not read: " + absence.reason);
  }
  return section;
}

template <typename T>
std::vector<Section> sections_of(const std::vector<T>& items) {
  std::vector<Section> sections;
  sections.reserve(items.size());
  for (const T& item : items) sections.push_back(section_of(item));
  return sections;
}

}  // namespace

QString summary_of(const session::Session& session) {
  QStringList parts;
  if (!session.origin.host.empty()) parts << to_qt(session.origin.host);
  if (const std::optional<session::TimeRange> all = extent(session)) {
    parts << clock_text(all->begin, "yyyy-MM-dd HH:mm") << to_qt(duration_text(all->length()));
  }
  parts << to_qt(counted(session.devices.size(), "device"));
  if (!session.runs.empty()) parts << to_qt(counted(session.runs.size(), "run"));
  if (!session.sweeps.empty()) parts << to_qt(counted(session.sweeps.size(), "sweep"));
  if (!session.comparisons.empty())
    parts << to_qt(counted(session.comparisons.size(), "comparison"));
  constexpr qsizetype most_parts = 7;
  for (const session::DeviceLog& log : session.devices) {
    if (parts.size() >= most_parts) break;
    if (const auto power = summarize(log, telemetry::Metric::power)) {
      parts << to_qt(fmt::format("{}: {}, {} mean, {} peak", log.info.id,
                                 to_string(Joules(power->integral)),
                                 to_string(Watts(power->mean())), to_string(Watts(power->peak))));
    }
  }
  return parts.join(" · ");
}

std::vector<Section> program_sections(const session::Session& session) {
  return sections_of(session.programs);
}

std::vector<Section> note_sections(const session::Session& session) {
  return sections_of(session.notes);
}

std::vector<Section> machine_sections(const session::Session& session) {
  Section origin{"This session"};
  add(origin, "Host", session.origin.host);
  add(origin, "System", session.origin.system);
  add(origin, "From", session.origin.description);
  add(origin, "Wattlab", session.origin.wattlab_version);
  std::vector<Section> sections = sections_of(session.devices);
  sections.insert(sections.begin(), std::move(origin));
  return sections;
}

SectionsPage::SectionsPage() {
  setOpenLinks(false);
  setFrameShape(QFrame::NoFrame);
  document()->setDocumentMargin(14);
  connect(this, &QTextBrowser::anchorClicked, this,
          [this](const QUrl& link) { emit time_requested(times_.at(link.fragment().toUInt())); });
}

void SectionsPage::show_sections(const std::vector<Section>& sections) {
  times_.clear();
  QString html;
  for (const auto& [title, time, lines] : sections) {
    html += "<p>";
    if (time) {
      html += QString("<a href='#%1'>%2</a>&nbsp;&nbsp;")
                  .arg(times_.size())
                  .arg(clock_text(time->begin, "HH:mm:ss"));
      times_.push_back(*time);
    }
    html += lines.empty() ? escaped(title) + "</p>" : "<b>" + escaped(title) + "</b></p><table>";
    for (const auto& [label, text] : lines) {
      html += "<tr><td width='130'>" + escaped(label) + "</td><td>" + escaped(text) + "</td></tr>";
    }
    if (!lines.empty()) html += "</table>";
  }
  if (html != std::exchange(html_, html)) lay_out();
}

void SectionsPage::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  // Links keep the colour that they had when the text was set.
  if (event->type() == QEvent::PaletteChange) lay_out();
}

void SectionsPage::lay_out() {
  const int scrolled = verticalScrollBar()->value();
  setHtml(html_);
  verticalScrollBar()->setValue(scrolled);
}

}  // namespace wattlab::ui
