#include "ui/mil/output_probe.h"

#include <algorithm>

namespace wattlab::ui {
namespace {

std::optional<std::vector<lab::Output>> pick(const std::vector<lab::Output>& outputs,
                                             const std::vector<std::string>& names) {
  std::vector<lab::Output> picked;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(outputs, name, &lab::Output::name);
    if (found == outputs.end()) return std::nullopt;
    picked.push_back(*found);
  }
  return picked;
}

}  // namespace

OutputProbe::OutputProbe(std::shared_ptr<lab::Lab> lab) : tracker_(std::move(lab)) {
  connect(&tracker_, &JobTracker::finished, this, &OutputProbe::keep);
}

void OutputProbe::remember(const lab::Job& job, const lab::Run& run) {
  forget();
  if (run.outputs.empty()) return;
  job_ = job;
  job_->measure.reset();
  job_->experiment.reference.reset();
  job_->options.listings = job_->options.profile = false;
  results_ = run.outputs;
}

void OutputProbe::forget() {
  if (tracker_.busy()) tracker_.cancel();
  job_.reset();
  results_.clear();
  probed_.clear();
  failure_.reset();
}

std::optional<Result<std::vector<lab::Output>>> OutputProbe::get(
    const std::vector<std::string>& names) {
  if (auto known = pick(results_, names)) return std::move(*known);
  // Cancelling would cost the warm runner, so a probe in flight is left to finish.
  if (tracker_.busy()) return std::nullopt;
  if (job_->options.watched == names) {
    if (auto known = pick(probed_, names)) return std::move(*known);
    return Failed(failure_.value_or(Failure{}));
  }
  job_->options.watched = names;
  tracker_.start(*job_);
  return std::nullopt;
}

void OutputProbe::keep(const lab::Run& run) {
  probed_ = run.outputs;
  failure_ = Failure{.diagnostics = run.report.diagnostics};
  if (!has_errors(failure_->diagnostics)) failure_ = fail("The run did not give it.").value();
  emit answered();
  // Asking again tries again.
  if (run.status == lab::RunStatus::cancelled && job_ && !tracker_.busy())
    job_->options.watched.clear();
}

}  // namespace wattlab::ui
