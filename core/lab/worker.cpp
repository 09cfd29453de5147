#include "core/lab/worker.h"

namespace wattlab::lab {

void label(Run& run, const Job& job, Instant started) {
  run.source = job.experiment.source;
  run.device = job.device;
  run.params = job.experiment.params;
  run.variant = job.experiment.variant;
  run.started = started;
  run.finished = Clock::now();
}

Worker::Worker(Command runner)
    : Worker(std::bind_front(&RunnerProcess::perform,
                             std::make_shared<RunnerProcess>(std::move(runner)))) {}

Worker::Worker(Perform perform)
    : perform_(std::move(perform)),
      thread_([this](const std::stop_token& closing) { work(closing); }) {}

Worker::~Worker() = default;

void Worker::submit(Submission submission) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(submission));
  wake_.notify_one();
}

void Worker::work(const std::stop_token& closing) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait(lock, closing, [this] { return !queue_.empty(); })) return;
    Submission submission = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    const std::stop_callback on_closing(closing, [&] { submission.stop.request_stop(); });
    submission.done(perform(submission));
  }
}

Run Worker::perform(const Submission& submission) {
  const Instant started = Clock::now();
  JobEvents events = submission.events;
  if (events.checked) {
    events.checked = [&](Run run) {
      label(run, submission.job, started);
      submission.events.checked(run);
    };
  }
  Run run;
  if (submission.stop.stop_requested()) {
    run.fail(fail(FailureKind::cancelled, "stopped").value());
  } else {
    run = perform_(submission.job, events, submission.stop.get_token());
  }
  label(run, submission.job, started);
  return run;
}

}  // namespace wattlab::lab
