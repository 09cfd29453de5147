#include "ui/runs/compare_view.h"

#include <QBoxLayout>
#include <QPushButton>
#include <random>

#include "core/experiment/resolve.h"
#include "core/lab/lab.h"
#include "ui/common/widgets.h"
#include "ui/runs/comparison_pictures.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

constexpr const char* outdated = "Edited since";

}  // namespace

CompareView::CompareView(KernelPanel& panel)
    : panel_(panel),
      pictures_(new ComparisonPictures),
      start_(new QPushButton),
      status_(new ToneLabel({}, Tone::muted)) {
  start_->setObjectName("compare");
  status_->setObjectName("status");
  status_->elide();
  pictures_->head().addWidget(start_);
  pictures_->head().addWidget(status_, 1);
  (new QVBoxLayout(this))->addWidget(pictures_);

  connect(start_, &QPushButton::clicked, this,
          [this] { running_ ? work_.request_stop() : start(); });
  connect(&panel, &KernelPanel::opened, this, &CompareView::forget);
  connect(&panel, &KernelPanel::stop_requested, this, [this] { work_.request_stop(); });
  connect(&panel, &KernelPanel::start_requested, this, [this](const QWidget* page) {
    if (page == this) start();
  });
  // Other work would disturb the timing.
  connect(&panel, &KernelPanel::busy_changed, this,
          [this] { start_->setEnabled(running_ || !panel_.can_stop()); });
  connect(&panel.document(), &KernelDocument::changed, this, [this] {
    is_outdated_ = true;
    if (!running_ && !pictures_->baseline().empty()) status_->setText(outdated);
  });
  forget();
}

Result<std::vector<lab::NamedJob>> CompareView::make_jobs() {
  panel_.commit_edit();
  std::vector<lab::NamedJob> jobs;
  for (const lab::Variant& variant : panel_.experiment().variants) {
    lab::Job job = panel_.make_job(lab::Task::run, variant.name);
    if (job.measure && job.measure->energy_window) {
      job.measure->energy_window = lab::energy_window_of_a_round;
    }
    jobs.push_back({variant.name, std::move(job)});
  }
  if (jobs.size() < 2) return fail("A comparison needs two or more variants.");
  return jobs;
}

void CompareView::start() {
  Result<std::vector<lab::NamedJob>> made = make_jobs();
  if (!made) return pictures_->show_failure(to_qt(made.error().message()));
  const auto chosen = std::ranges::find(*made, pictures_->baseline(), &lab::NamedJob::name);
  const lab::ComparisonOptions options{
      .seed = std::random_device()(),
      .baseline = chosen == made->end() ? 0 : static_cast<std::size_t>(chosen - made->begin())};
  is_outdated_ = false;
  set_running(true);
  work_.start_posting([this, options, jobs = std::move(*made), lab = panel_.workspace().lab()](
                          const std::stop_token& stop, const Background::Post& post) mutable {
    for (auto& [name, job] : jobs) job = lab::resolve(std::move(job));
    const Instant started = Clock::now();
    const auto progress = [&](const lab::KernelComparison& so_far) {
      post([this, so_far, rounds = options.rounds] {
        status_->setText(QString("Round %1 of %2").arg(so_far.rounds + 1).arg(rounds));
        pictures_->show_comparison(so_far, false);
      });
    };
    auto comparison = lab::compare_kernels(
        jobs, options, [&](const lab::Job& job) { return lab->run(job, {}, stop); }, progress);
    post([this, jobs, started, comparison = std::move(comparison)]() mutable {
      if (comparison) emit panel_.workspace().comparison_ended(jobs, *comparison, started);
      finish(std::move(comparison));
    });
  });
}

void CompareView::finish(Result<lab::KernelComparison> comparison) {
  if (!comparison) {
    forget();
    if (comparison.error().kind == FailureKind::cancelled) return status_->setText("Stopped");
    return pictures_->show_failure(to_qt(comparison.error().message()));
  }
  set_running(false);
  status_->setText(is_outdated_ ? outdated : "");
  pictures_->show_comparison(std::move(*comparison));
}

void CompareView::forget() {
  work_.cancel();
  set_running(false);
  status_->clear();
  pictures_->show_hint(
      "Compare checks each variant and measures them in turns, then shows them side by side.");
}

void CompareView::set_running(bool running) {
  running_ = running;
  start_->setText(running ? "Stop" : "Compare variants");
  panel_.set_comparing(running);
}

}  // namespace wattlab::ui
