#include "ui/workbench/finding_list.h"

#include <QPainter>
#include <QStyledItemDelegate>
#include <QTextLayout>

#include "core/base/files.h"
#include "core/kernel/layers.h"
#include "core/record/describe.h"
#include "core/record/findings.h"
#include "core/record/run_text.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr int severity_role = Qt::UserRole;
/// How many characters at the start are the link.
constexpr int link_role = Qt::UserRole + 1;

class FindingDelegate : public QStyledItemDelegate {
 public:
  explicit FindingDelegate(QListWidget* list) : QStyledItemDelegate(list), list_(list) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QTextLayout text;
    return {0, lay_out(text, option, index) + 2 * margin};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const auto severity = static_cast<Severity>(index.data(severity_role).toInt());
    const bool is_note = severity == Severity::note;
    const bool is_error = severity == Severity::error;
    painter->save();
    if (option.state.testAnyFlags(QStyle::State_MouseOver | QStyle::State_HasFocus)) {
      painter->fillRect(option.rect,
                        blend(option.palette.color(QPalette::Base), tone(Tone::accent), 0.1));
    }
    painter->setPen(tone(is_note ? Tone::muted : (is_error ? Tone::bad : Tone::warning)));
    painter->drawText(QRect(option.rect.left(), option.rect.top() + margin, indent - 4,
                            option.fontMetrics.height()),
                      Qt::AlignCenter, is_note ? "•" : (is_error ? "✗" : "⚠"));
    if (!is_note) painter->setPen(option.palette.color(QPalette::Text));
    QTextLayout text;
    lay_out(text, option, index);
    text.draw(painter, option.rect.topLeft() + QPoint(indent, margin));
    painter->restore();
  }

 private:
  /// Gives the height.
  int lay_out(QTextLayout& text, const QStyleOptionViewItem& option,
              const QModelIndex& index) const {
    QTextCharFormat link;
    link.setForeground(tone(Tone::accent));
    link.setFontUnderline(true);
    QTextOption wrapping;
    wrapping.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    text.setText(index.data().toString().replace('\n', QChar::LineSeparator));
    text.setFont(option.font);
    text.setTextOption(wrapping);
    text.setFormats({{0, index.data(link_role).toInt(), link}});
    double height = 0;
    text.beginLayout();
    for (QTextLine line = text.createLine(); line.isValid(); line = text.createLine()) {
      line.setLineWidth(std::max(list_->viewport()->width() - indent - margin, 40));
      line.setPosition({0, height});
      height += line.height();
    }
    text.endLayout();
    return qCeil(height);
  }

  static constexpr int margin = 2;
  static constexpr int indent = 20;
  QListWidget* list_;
};

void add_waste(const lab::Run& run, std::vector<SummaryLine>& findings) {
  for (const ProfileFinding& found :
       worst_lines(ProfileLevels(run.report.profile, run.source).source)) {
    const Location place{found.file.empty() ? run.source : found.file, {found.line}};
    findings.push_back({{place, Severity::warning, found.sentence}, "Profile"});
  }
}

/// The run has it only as a note, which would come after every warning.
void add_overflow(const lab::Run& run, std::vector<SummaryLine>& findings) {
  const Layer* first = run.report.layers ? run.report.layers->first_overflow() : nullptr;
  if (first == nullptr) return;
  const Diagnostics& all = run.report.diagnostics;
  const auto note = std::ranges::find(all, describe_overflow(*first), &Diagnostic::message);
  if (note != all.end())
    findings.push_back({{note->location, Severity::warning, note->message}, "Layers"});
}

}  // namespace

std::vector<SummaryLine> findings_of(const lab::Run& run) {
  std::vector<SummaryLine> findings;
  const auto add = [&](Severity severity, const std::string& text, const QString& page = {}) {
    findings.push_back({{{}, severity, text}, page});
  };
  for (const lab::Output& output : run.outputs) {
    if (output.is_wrong())
      add(Severity::error, output.name + ": " + lab::describe_check(output), "Output");
  }
  add_overflow(run, findings);
  add_waste(run, findings);
  const lab::Assessment found = lab::assess(run);
  for (const std::string& doubt : found.doubts) add(Severity::warning, doubt);
  for (const std::string& note : notes_on(found)) add(Severity::note, note);
  if (found.is_bad()) return findings;
  for (const lab::LabelledText& launch : lab::describe_launches(run))
    add(Severity::note, launch.text, "Arguments");
  return findings;
}

FindingList::FindingList() {
  setObjectName("findings");
  setAccessibleName("Findings");
  setItemDelegate(new FindingDelegate(this));
  setFrameShape(NoFrame);
  setWordWrap(true);
  setResizeMode(Adjust);
  setVerticalScrollMode(ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
  viewport()->setAttribute(Qt::WA_Hover);
  const auto choose = [this](QListWidgetItem* item) {
    emit chosen(SummaryLine(shown_.at(row(item))));
  };
  connect(this, &QListWidget::itemClicked, this, choose);
  connect(this, &QListWidget::itemActivated, this, choose);
}

void FindingList::show_findings(std::vector<SummaryLine> findings) {
  constexpr std::size_t most_rows = 100;
  constexpr qsizetype longest_message = 2000;
  const std::vector<SummaryLine> given = std::exchange(findings, {});
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    std::ranges::copy_if(given, std::back_inserter(findings), [&](const SummaryLine& line) {
      return line.diagnostic.severity == severity;
    });
  }
  if (const std::size_t all = findings.size(); all > most_rows) {
    findings.resize(most_rows);
    findings.push_back({{{}, Severity::note, fmt::format("and {} more", all - most_rows)}});
  }
  if (findings == shown_) return;
  shown_ = std::move(findings);
  clear();
  for (const auto& [diagnostic, page] : shown_) {
    const auto& [file, position] = diagnostic.location;
    const QString place = to_qt(to_string(Location{fs::path(file).filename(), position}));
    const QString message = to_qt(diagnostic.message).left(longest_message);
    auto* item = new QListWidgetItem(file.empty() ? message : place + "  " + message, this);
    qsizetype link = file.empty() ? 0 : place.size();
    if (file.empty() && !page.isEmpty()) link = std::max<qsizetype>(message.indexOf(": "), 0);
    item->setData(link_role, link);
    item->setData(severity_role, static_cast<int>(diagnostic.severity));
    item->setData(Qt::AccessibleDescriptionRole, to_qt(to_string(diagnostic.severity)));
  }
}

}  // namespace wattlab::ui
