#include "app/job_flags.h"

#include <algorithm>

#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"

namespace wattlab::app {

void JobFlags::declare_reading(Flags& flags) {
  flags.option("--set", "NAME=VALUE", assignments, "Change a parameter");
  flags.option("--entry", "NAME", entry, "The entry, where the source has several");
  flags.option("--variant", "NAME", variant, "The experiment's variant; by default the first");
  flags.flag("--json", json, "Print JSON");
}

void JobFlags::declare_running(Flags& flags) {
  flags.option("--device", "D", device, "cpu, cuda:N or ane; by default the best one present");
  flags.option("--target", "gpu", target, "Lower MLIR or MIL as for a GPU; cpu then runs the PTX");
  declare_reading(flags);
  flags.option("--threads", "N", threads, 1, 1024,
               "Threads on the CPU; by default one for each core");
  flags.option("--timeout", "S", timeout, 0.001, 1e7,
               "Seconds that one launch may take; by default 20");
}

Result<lab::Job> JobFlags::make_job(lab::Task task, const std::string& file) const {
  lab::Job job{.task = task, .experiment = TRY(lab::load_experiment(file)), .device = device};
  TRY(lab::choose_variant(job.experiment, variant));
  for (const std::string& assignment : assignments) TRY(lab::set_param(job.experiment, assignment));
  if (!entry.empty() && !job.experiment.launches.empty()) {
    return fail(job.experiment.location(),
                "each [[launch]] names its entry, so --entry has none to replace");
  }
  if (!entry.empty()) job.experiment.entry = entry;
  if (!target.empty() && target != "gpu" && target != "device") {
    return fail("--target is '{}'; it must be gpu, or device for whatever runs the kernel", target);
  }
  if (!target.empty()) job.experiment.mlir.for_gpu = target == "gpu";
  if (timeout) job.experiment.timeout = timeout;
  job.options.threads = threads.value_or(0);
  return job;
}

WritePlan plan_reading(std::span<const lab::Job> jobs) {
  std::vector<fs::path> inputs;
  for (const lab::Job& job : jobs) {
    std::ranges::move(lab::paths_of(job.files.empty() ? lab::list_files(job) : job.files),
                      std::back_inserter(inputs));
  }
  return WritePlan(std::move(inputs));
}

}  // namespace wattlab::app
