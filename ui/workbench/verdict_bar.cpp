#include "ui/workbench/verdict_bar.h"

#include <QBoxLayout>
#include <QProgressBar>

#include "core/base/text.h"
#include "core/lab/measure/describe.h"
#include "core/lab/run_text.h"
#include "ui/common/widgets.h"
#include "ui/workbench/output_view.h"

namespace wattlab::ui {
namespace {

QString figures_of(const lab::Run& run) {
  if (!run.measurement) {
    return run.first_launch_time ? to_qt(to_string(*run.first_launch_time) + " first launch") : "";
  }
  QStringList figures;
  for (const std::string& figure : lab::headline(*run.measurement)) figures << to_qt(figure);
  return figures.replaceInStrings(" ", QString(QChar::Nbsp)).join("     ");
}

QString mismatches_of(const lab::Run& run) {
  const auto first = std::ranges::find_if(run.outputs, is_wrong);
  if (first == run.outputs.end()) return {};
  const Comparison& found = *first->comparison;
  std::string text = found.elements == 1
                         ? lab::describe_check(*first)
                         : fmt::format("{} of {} differ; the largest error is {:.4g}",
                                       found.mismatches, found.elements, found.largest_error);
  if (const auto others = std::ranges::count_if(run.outputs, is_wrong) - 1; others > 0) {
    text += ". Also wrong: " + counted(others, "other output");
  }
  return to_qt(first->name + ": " + text);
}

QString detail_of(const lab::Run& run) {
  if (has_errors(run.report.diagnostics) && run.status != lab::RunStatus::cancelled) {
    constexpr qsizetype longest = 240;
    const QString message = to_qt(Failure{.diagnostics = run.report.diagnostics}.message());
    return message.section('\n', 0, 0).left(longest);
  }
  if (QString mismatches = mismatches_of(run); !mismatches.isEmpty()) return mismatches;
  if (run.device_name.empty()) return {};
  return to_qt(
      fmt::format("{} on {} ({}){}", lab::run_title(run), run.device, run.device_name,
                  run.compile_time ? ", compiled in " + to_string(*run.compile_time) : ""));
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
  const bool ok = run.status == lab::RunStatus::ok;
  const bool unchecked = ok && !run.was_checked() && run.tests.empty();
  const bool stopped = run.status == lab::RunStatus::cancelled;
  const QString words = unchecked ? "ran, unchecked" : to_qt(lab::verdict(run));
  verdict_->setText(stopped || unchecked ? words : (ok ? "✓ " : "✗ ") + words);
  verdict_->set_tone(stopped ? Tone::muted
                             : (unchecked ? Tone::accent : (ok ? Tone::good : Tone::bad)));
  figures_->setText(figures_of(run));
  figures_->set_tone({});
  detail_->setText(detail_of(run));
  if (run.measurement) {
    for (const auto& [kind, text] : run.measurement->caveats) {
      if (kind != lab::CaveatKind::inputs_change) add_remark("⚠ " + to_qt(text).section(':', 0, 0));
    }
  }
  progress_->setVisible(!over);
}

void VerdictBar::add_remark(const QString& remark) {
  detail_->setText(detail_->text() + '\n' + remark);
}

void VerdictBar::mark_outdated() {
  verdict_->set_tone(Tone::muted);
  figures_->set_tone(Tone::muted);
}

}  // namespace wattlab::ui
