// What a panel's bar of notices tells and offers about a run.

#include "core/experiment/resolve.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {

void KernelPanel::tell_of_changes(std::vector<lab::JobFile> files) {
  hashing_.start([files = std::move(files)](
                     const std::stop_token&) mutable { return lab::changed_files(files); },
                 [this](const std::vector<fs::path>& changed) {
                   constexpr qsizetype most_named = 6;
                   if (changed.empty()) return;
                   QStringList names;
                   for (const fs::path& file : changed) names << file_name(file);
                   if (names.size() > most_named) {
                     names = names.first(most_named)
                             << QString("%1 more").arg(names.size() - most_named);
                   }
                   notice_->tell("Changed on disk since this ran: " + names.join(", ") + '.',
                                 Tone::warning, {{"&Dismiss", [] {}}});
                 });
}

void KernelPanel::offer_more_time(const lab::Run& run) {
  // Compiling and scripts have limits of their own, which an experiment cannot raise.
  if (Failure{.diagnostics = run.report.diagnostics}.message().find("`timeout`") ==
      std::string::npos) {
    return;
  }
  const Seconds longer = 5 * running_.launch_timeout();
  const auto allow = [this, longer] {
    document_->experiment().timeout = longer.count();
    document_->note_experiment_edit();
    running_.task == lab::Task::test ? start(make_job(lab::Task::test)) : run_again();
  };
  notice_->tell("If the kernel is only slow, it can have longer.", Tone::warning,
                {{"&Allow " + to_qt(to_string(longer)), allow}, {"&Dismiss", [] {}}});
  connect(this, &KernelPanel::preparing, notice_, &QWidget::hide, Qt::SingleShotConnection);
}

void KernelPanel::offer_tolerances(const lab::Run& run) {
  std::map<std::string, Tolerance> passing;
  for (const lab::Output& output : run.outputs) {
    if (output.would_pass_with && !output.unwritten && arguments_->has_row(output.name))
      passing[output.name] = *output.would_pass_with;
  }
  if (passing.empty()) return;
  const auto apply = [this, passing] {
    for (const auto& [name, tolerance] : passing) arguments_->set_tolerance(name, tolerance);
    run_again();
  };
  const auto& [name, tolerance] = *passing.begin();
  const std::string news =
      passing.size() == 1
          ? fmt::format(
                "{} differs only by rounding. It would match with rtol = {:g} and atol = {:g}.",
                name, tolerance.relative, tolerance.absolute)
          : fmt::format("{} outputs differ only by rounding, and would match with a tolerance.",
                        passing.size());
  notice_->tell(to_qt(news), Tone::warning, {{"&Use that tolerance", apply}, {"&Dismiss", [] {}}});
  connect(this, &KernelPanel::preparing, notice_, &QWidget::hide, Qt::SingleShotConnection);
}

}  // namespace wattlab::ui
