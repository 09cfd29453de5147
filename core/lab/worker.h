#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/lab/runner_process.h"

namespace wattlab::lab {

struct Submission {
  Job job;
  JobEvents events;
  /// Called exactly once, on the worker's thread.
  std::function<void(Run)> done;
  std::stop_source stop;
};

/// A thread that gives jobs to one runner, in the order that they came.
class Worker {
 public:
  explicit Worker(Command runner);
  explicit Worker(Perform perform);
  /// Cancels what is running and queued.
  ~Worker();

  void submit(Submission submission);

 private:
  void work(const std::stop_token& closing);
  Run perform(const Submission& submission);

  Perform perform_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Submission> queue_;
  std::jthread thread_;
};

}  // namespace wattlab::lab
