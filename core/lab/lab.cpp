#include "core/lab/lab.h"

#include <future>

#include "core/backend/devices.h"
#include "core/experiment/experiment.h"
#include "core/lab/reference/references.h"
#include "core/lab/second_opinion.h"
#include "core/lab/worker.h"
#include "core/record/target.h"

namespace wattlab::lab {
namespace {

Result<std::string> choose_device(const Job& job) {
  const Language language = job.experiment.language;
  // Reading needs no device, except that the CUDA compiler is usually where the GPU is.
  if (is_remote(job.device) && (!job.only_reads() || info_of(language).compiles_beside_device)) {
    return job.device;
  }
  if (job.task == Task::generate_ptx && language == Language::mil) return cpu_device;
  if (job.only_reads()) return needs_jit(language) ? cpu_device : std::string(no_device);
  if (job.options.profile && !runs_as_ptx(job.experiment) && language != Language::mil) {
    return fail(job.experiment.location(), "{} can be profiled only with --target gpu",
                to_string(language));
  }
  if (job.options.debug && !launches_a_grid(language)) {
    return fail(
        job.experiment.location(),
        "{} cannot be debugged: that needs PTX, or a language that compiles to it line by line",
        to_string(language));
  }
  const bool instrumented = job.options.sanitize || job.options.profile || job.options.debug;
  const bool for_gpu = job.experiment.mlir.for_gpu && !launches_a_grid(language);
  if (job.device.empty()) return instrumented || for_gpu ? cpu_device : best_device(language);
  std::string device = TRY(parse_device(job.device));
  if (!can_run(device, language)) {
    return fail(FailureKind::unavailable, "{} does not run {}; use --device cpu", device,
                to_string(language));
  }
  if (for_gpu && is_native(device, Form::mil)) {
    return fail("{} does not run what --target gpu makes; use --device cpu or cuda:N", device);
  }
  if (job.options.debug && !is_cpu(device)) return fail("debugging needs the cpu device");
  if (instrumented && !is_cpu(device)) return fail("sanitizing and profiling need the cpu device");
  return device;
}

/// Only `wattlab-jit` links LLVM.
Command runner_command(const Job& job) {
  const Language language = job.experiment.language;
  const bool lowers_a_model = form_of(language) == Form::mil && is_native(job.device, Form::ptx);
  if (is_cpu(job.device) || needs_jit(language) || lowers_a_model) {
    return {program_folder() / "wattlab-jit", job.device};
  }
  return {program_folder() / "wattlab", "runner", job.device};
}

}  // namespace

Lab::Lab() : references_(std::make_unique<References>(std::bind_front(&Lab::run, this))) {}

Lab::~Lab() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  workers_.clear();
}

std::stop_source Lab::submit(Job job, JobEvents events, std::function<void(Run)> done) {
  choose_first_variant(job.experiment);
  Submission submission{std::move(job), std::move(events), std::move(done), {}};
  std::stop_source stop = submission.stop;
  Result<std::string> device = choose_device(submission.job);
  if (!device) {
    Run refusal = failed_run(std::move(device.error()));
    label(refusal, submission.job, Clock::now());
    submission.done(std::move(refusal));
    return stop;
  }
  submission.job.device = std::move(*device);
  const DeviceKind* kind =
      is_remote(submission.job.device) ? nullptr : device_kind(submission.job.device);
  if (kind != nullptr && kind->needs_second_opinion && submission.job.task == Task::run &&
      !References::is_needed_by(submission.job))
    compare_with_cpu(submission);
  dispatch(std::move(submission));
  return stop;
}

Run Lab::run(Job job, JobEvents events, const std::stop_token& stop) {
  const auto answer = std::make_shared<std::promise<Run>>();
  std::future<Run> future = answer->get_future();
  std::stop_source ticket = submit(std::move(job), std::move(events),
                                   [answer](Run run) { answer->set_value(std::move(run)); });
  const std::stop_callback on_stop(stop, [&] { ticket.request_stop(); });
  return future.get();
}

Run Lab::run_through(const Perform& there, const Job& job, const JobEvents& events,
                     const std::stop_token& stop) {
  return References::is_needed_by(job) ? references_->perform(job, events, stop, there)
                                       : there(job, events, stop);
}

void Lab::dispatch(Submission submission) {
  std::unique_lock lock(mutex_);
  if (closing_) {
    lock.unlock();
    submission.done({.status = RunStatus::cancelled});
    return;
  }
  const Job& job = submission.job;
  Command key = runner_command(job);
  Perform perform;
  if (References::is_needed_by(job)) {
    key = {"reference", job.device};
    perform = std::bind_front(&Lab::run_through, this, Perform(std::bind_front(&Lab::run, this)));
  } else if (is_remote(job.device)) {
    key = {job.device, job.task == Task::check ? "check" : ""};
    perform = std::bind_front(&Lab::run_elsewhere, this);
  }
  std::unique_ptr<Worker>& worker = workers_[key];
  if (!worker) worker = perform ? std::make_unique<Worker>(perform) : std::make_unique<Worker>(key);
  worker->submit(std::move(submission));
}

void Lab::set_host(const std::string& name, std::shared_ptr<Host> host) {
  const std::scoped_lock lock(mutex_);
  hosts_[name].swap(host);
}

Result<std::shared_ptr<Host>> Lab::host(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = hosts_.find(name);
  if (found != hosts_.end() && found->second) return found->second;
  return fail(FailureKind::unavailable, "{} is not connected", name);
}

Run Lab::run_elsewhere(Job job, const JobEvents& events, const std::stop_token& stop) {
  auto found = host(host_of(job.device));
  if (!found) return failed_run(std::move(found.error()));
  job.device = std::string(without_host(job.device));
  return (*found)->run(job, events, stop);
}

void Lab::compare_with_cpu(Submission& submission) {
  // Nobody hears of the answer before it has been judged.
  const auto finish = [keeps_outputs = std::exchange(submission.job.keep_outputs, true),
                       checked = std::exchange(submission.events.checked, {}),
                       done = std::move(submission.done)](Run run) {
    for (Output& output : run.outputs) {
      if (!keeps_outputs) output.data = output.expected = std::nullopt;
    }
    if (checked && !run.outputs.empty() && run.status != RunStatus::cancelled) checked(run);
    done(std::move(run));
  };
  submission.done = [this, twin = cpu_twin_of(submission.job), stop = submission.stop,
                     finish](Run run) {
    if (run.outputs.empty()) return finish(std::move(run));
    dispatch({twin,
              {},
              [run = std::move(run), finish](const Run& on_cpu) mutable {
                weigh_against_cpu(run, on_cpu);
                finish(std::move(run));
              },
              stop});
  };
}

}  // namespace wattlab::lab
