// How a panel makes its jobs, runs them and shows what came of them.

#include "core/backend/devices.h"
#include "core/experiment/resolve.h"
#include "core/record/verdict.h"
#include "core/session/shown_name.h"
#include "ui/common/theme.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/output_view.h"
#include "ui/workbench/run_summary.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

QString label_of(const lab::Experiment& experiment) {
  const fs::path source = experiment.source;
  return to_qt(session::shown_name(source.filename(), source) +
               (experiment.variant.empty() ? "" : ": " + experiment.variant));
}

}  // namespace

void KernelPanel::follow_runs() {
  connect(&runs_, &JobTracker::resolved, this, [this](const std::vector<lab::JobFile>& files) {
    running_.files = files;
    document_->watch_also(lab::paths_of(files));
  });
  connect(&runs_, &JobTracker::progressed, summary_, &RunSummary::show_progress);
  connect(&runs_, &JobTracker::answered, this, [this](const lab::Run& run) {
    summary_->show_run(run, false);
    show_answer(run);
  });
  connect(&runs_, &JobTracker::finished, this, &KernelPanel::finish_run);
}

std::string KernelPanel::device_for(lab::Language language) const {
  return lab::can_run(chosen_device_, language) && workspace_.offers(chosen_device_)
             ? chosen_device_
             : workspace_.best_device(language);
}

void KernelPanel::set_comparing(bool comparing) {
  if (std::exchange(comparing_, comparing) != comparing) emit busy_changed(busy());
}

void KernelPanel::set_sweeping(bool sweeping, const lab::Run* fastest) {
  if (std::exchange(sweeping_, sweeping) == sweeping) return;
  if (!has_run()) sweeping ? summary_->show_sweeping() : summary_->show_sweep_ended(fastest);
  emit busy_changed(busy());
}

lab::Job KernelPanel::make_job(lab::Task task) {
  return make_job(task, std::string(chosen().variant));
}

lab::Job KernelPanel::make_job(lab::Task task, std::string_view variant) {
  if (task != lab::Task::check) commit_edit();
  lab::Job job{
      .task = task, .experiment = with_variant(experiment(), variant), .keep_outputs = true};
  job.device = device_for(job.experiment.language);
  const bool packaged = lab::is_packaged_model(job.experiment.source);
  if (const SourceSetAside* edited = document_->find_set_aside(job.experiment.source)) {
    job.text = edited->file.text;
  } else if (is_same_file(job.experiment.source, chosen().source) &&
             (!packaged || source_modified())) {
    job.text = editor_->code();
  }
  job.options.listings = task == lab::Task::run || (packaged && editor_->length() == 0);
  // Without a path, a check reads the source alone and builds no arguments.
  if (task == lab::Task::check) job.experiment.path.clear();
  emit preparing(job);
  return job;
}

lab::Job KernelPanel::make_run(RunMode mode) {
  lab::Job job = make_job(lab::Task::run);
  job.options.sanitize = mode == RunMode::sanitize;
  job.options.profile = mode == RunMode::profile;
  if (mode != RunMode::measure) job.device = lab::cpu_device;
  return job;
}

void KernelPanel::run(RunMode mode) {
  last_mode_ = mode;
  start(make_run(mode));
}

void KernelPanel::run_again() {
  abandon_run();
  run(last_mode_);
}

void KernelPanel::abandon_run() {
  if (!busy()) return;
  runs_.cancel();
  finish_run({.status = lab::RunStatus::cancelled, .finished = Clock::now()});
}

void KernelPanel::start(lab::Job job) {
  if (busy()) return;
  running_ = std::move(job);
  run_revision_ = revision_;
  answer_shown_ = false;
  run_id_ = workspace_.announce_run(label_of(running_.experiment));
  summary_->show_started();
  runs_.start(running_);
  emit busy_changed(true);
}

void KernelPanel::start_page(const QString& title) {
  if (!panes_->offers(title)) return;
  panes_->bring_forward(panes_->page(title));
  if (!can_stop()) emit start_requested(panes_->page(title));
}

void KernelPanel::stop() {
  runs_.stop();
  emit stop_requested();
}

void KernelPanel::show_answer(const lab::Run& run) {
  answer_shown_ = true;
  output_->show_run(run);
  listings_->show_report(run.report);
  // The summary says all that a table of right values would.
  const auto is_worth_a_look = [](const lab::Output& output) {
    return output.is_wrong() || output.view != lab::View::table;
  };
  if (!run.printed.empty() || lab::assess(run).outcome == lab::Outcome::unchecked ||
      std::ranges::any_of(run.outputs, is_worth_a_look)) {
    panes_->suggest(output_);
  }
}

void KernelPanel::finish_run(const lab::Run& run) {
  if (!answer_shown_) show_answer(run);
  summary_->show_run(run, true);
  std::optional<lab::Run> earlier;
  if (run.measurement) emit workspace_.like_run_wanted(run, earlier);
  if (earlier) summary_->show_change(*earlier, run);
  if (run_revision_ != revision_) {
    summary_->mark_outdated();
  } else if (run.status != lab::RunStatus::cancelled) {
    Diagnostics all = run.report.diagnostics;
    for (const lab::TestOutcome& test : run.tests) {
      if (!test.passed) std::ranges::copy(test.diagnostics, std::back_inserter(all));
    }
    from_run_ = {revision_, std::move(all)};
    show_diagnostics();
    if (info_of(chosen().language).is_unconfined) learn_from(run);
    arguments_->show_run(run);
    if (run.status == lab::RunStatus::timeout) offer_more_time(run);
    if (run.status == lab::RunStatus::mismatch) offer_tolerances(run);
  }
  emit workspace_.run_finished(run_id_, running_, run);
  emit ran(running_, run);
  emit busy_changed(false);
}

}  // namespace wattlab::ui
