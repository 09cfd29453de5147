#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/lab/runner/runner_process.h"

namespace wattlab::lab {

class Worker;
struct Submission;

/// Takes jobs and hands each to the worker for its device. Safe to use from any thread.
class Lab {
 public:
  Lab();
  /// Cancels the jobs that remain.
  ~Lab();

  /// Returns at once, unless the job names no device and drivers must be asked for the best one.
  /// `done` is called exactly once. A stop request on the result cancels the job.
  std::stop_source submit(Job job, JobEvents events, std::function<void(Run)> done);

  /// Waits for the job.
  Run run(Job job, JobEvents events = {}, const std::stop_token& stop = {});

 private:
  void dispatch(Submission submission);
  void compare_with_cpu(Submission& submission);

  std::mutex mutex_;
  bool closing_ = false;
  std::map<Command, std::unique_ptr<Worker>> workers_;
};

}  // namespace wattlab::lab
