#pragma once

#include "app/command_line.h"
#include "core/base/write_plan.h"
#include "core/record/job.h"

namespace wattlab::app {

/// The flags that the commands which take a FILE share.
struct JobFlags {
  std::vector<std::string> assignments;
  std::string entry;
  std::string variant;
  bool json = false;
  std::string device;
  std::string target;
  std::optional<int> threads;
  std::optional<double> timeout;

  /// --set, --entry, --variant and --json.
  void declare_reading(Flags& flags);
  /// Those, and --device, --target, --threads and --timeout.
  void declare_running(Flags& flags);

  Result<lab::Job> make_job(lab::Task task, const std::string& file) const;
};

/// A plan whose inputs are the jobs' files.
WritePlan plan_reading(std::span<const lab::Job> jobs);

}  // namespace wattlab::app
