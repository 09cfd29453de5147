#include "ui/workbench/verdict_bar.h"

#include <QBoxLayout>
#include <QProgressBar>

#include "core/record/describe.h"
#include "core/record/run_text.h"
#include "ui/common/verdict_text.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

QString figures_text(const lab::Run& run) {
  QStringList figures;
  for (const std::string& figure : lab::headline(run)) figures << to_qt(figure);
  return figures.replaceInStrings(" ", QString(QChar::Nbsp)).join("     ");
}

QString detail_of(const lab::Run& run, const lab::Assessment& found) {
  constexpr qsizetype longest = 240;
  if (found.is_bad() && found.complaint != found.verdict)
    return to_qt(found.complaint).left(longest);
  if (run.device_name.empty()) return {};
  return to_qt(
      fmt::format("{} on {} ({}){}", lab::run_title(run), run.device, run.device_name,
                  run.compile_time ? ", compiled in " + to_string(*run.compile_time) : ""));
}

QString launches_text(const lab::Run& run) {
  constexpr std::size_t most_named = 4;
  QStringList parts;
  for (const lab::LabelledText& launch : lab::describe_launches(run)) {
    if (std::cmp_equal(parts.size(), most_named)) {
      parts << QString("and %1 more in Arguments").arg(run.launches.size() - most_named);
      break;
    }
    parts << to_qt(launch.text).replace(' ', QChar::Nbsp);
  }
  return parts.join("  ·  ");
}

}  // namespace

VerdictBar::VerdictBar()
    : verdict_(new ToneLabel),
      figures_(new ToneLabel),
      detail_(new ToneLabel({}, Tone::muted)),
      progress_(new QProgressBar) {
  verdict_->setObjectName("verdict");
  figures_->setObjectName("figures");
  detail_->setObjectName("detail");
  QFont large = font();
  large.setPointSizeF(large.pointSizeF() * 1.3);
  figures_->setFont(large);
  large.setBold(true);
  verdict_->setFont(large);
  for (ToneLabel* label : {figures_, detail_}) {
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  }
  detail_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
  progress_->setTextVisible(false);
  progress_->setFixedHeight(4);
  QSizePolicy steady = progress_->sizePolicy();
  steady.setRetainSizeWhenHidden(true);
  progress_->setSizePolicy(steady);

  auto* line = new QHBoxLayout;
  line->setSpacing(18);
  line->addWidget(verdict_, 0, Qt::AlignTop);
  line->addWidget(figures_, 1);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(10, 8, 10, 0);
  column->setSpacing(3);
  column->addLayout(line);
  column->addWidget(detail_);
  column->addWidget(progress_);
}

void VerdictBar::show_ready(const QString& description) {
  answered_ = false;
  verdict_->setText("Press Run");
  verdict_->set_tone(Tone::muted);
  figures_->clear();
  detail_->setText(description);
  detail_->setMinimumHeight(0);
  progress_->hide();
}

void VerdictBar::show_sweep(bool going_on) {
  show_ready(going_on ? "" : "Choose a point in the Sweep tab, and press Run to see its output.");
  verdict_->setText(going_on ? "Sweeping…" : "Sweep ended");
}

void VerdictBar::show_started() {
  // Warnings come and go from run to run, and the tabs below should not move with them.
  constexpr int most_lines_kept = 3;
  const int kept = answered_ ? detail_->height() : 0;
  show_ready(answered_ ? QString() : detail_->text());
  detail_->setMinimumHeight(std::min(kept, most_lines_kept * fontMetrics().lineSpacing()));
  show_progress({});
}

void VerdictBar::show_progress(lab::Progress progress) {
  (answered_ ? figures_ : verdict_)->setText(to_qt(to_string(progress.stage)) + "…");
  progress_->setMaximum(progress.fraction ? 100 : 0);
  progress_->setValue(qRound(100 * std::min(1.0, progress.fraction.value_or(0))));
  progress_->show();
}

void VerdictBar::show_run(const lab::Run& run, bool over) {
  answered_ = true;
  const lab::Assessment found = lab::assess(run);
  verdict_->setText(marked_verdict(found));
  verdict_->set_tone(tone_of(found));
  figures_->setText(figures_text(run));
  figures_->set_tone({});
  QStringList lines{detail_of(run, found)};
  if (over && !found.is_bad() && !run.launches.empty()) lines << launches_text(run);
  for (const std::string& note : notes_on(found)) lines << "• " + to_qt(note);
  for (const std::string& doubt : found.doubts) lines << "⚠ " + to_qt(doubt);
  detail_->setText(lines.join('\n'));
  progress_->setVisible(!over);
}

void VerdictBar::mark_outdated() {
  verdict_->set_tone(Tone::muted);
  figures_->set_tone(Tone::muted);
}

}  // namespace wattlab::ui
