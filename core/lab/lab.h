#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/backend/backend.h"
#include "core/lab/runner_process.h"

namespace wattlab::lab {

class References;
class Worker;
struct Submission;

/// Another machine that takes jobs. Its devices have their plain ids, such as "cuda:0".
class Host {
 public:
  virtual ~Host() = default;

  /// Waits for the job.
  virtual Run run(const Job& job, const JobEvents& events, const std::stop_token& stop) = 0;
  virtual Result<std::vector<ComputeDevice>> devices(const std::stop_token& stop) = 0;
};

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

  /// Has `there` perform the job, once its reference, if it has one, has run on this machine.
  Run run_through(const Perform& there, const Job& job, const JobEvents& events,
                  const std::stop_token& stop);

  /// Jobs for the device "NAME/cuda:0" go to `host` from now on, or with null are refused.
  void set_host(const std::string& name, std::shared_ptr<Host> host);
  Result<std::shared_ptr<Host>> host(std::string_view name);

 private:
  Run run_elsewhere(Job job, const JobEvents& events, const std::stop_token& stop);
  void dispatch(Submission submission);
  void compare_with_cpu(Submission& submission);

  std::mutex mutex_;
  bool closing_ = false;
  std::map<std::string, std::shared_ptr<Host>, std::less<>> hosts_;
  std::unique_ptr<References> references_;
  std::map<Command, std::unique_ptr<Worker>> workers_;
};

}  // namespace wattlab::lab
