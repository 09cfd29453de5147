#include "core/selftest/selftest.h"

#include <algorithm>
#include <set>
#include <thread>

#include "core/backend/devices.h"
#include "core/base/sleep.h"
#include "core/lab/lab.h"
#include "core/selftest/judgement.h"
#include "core/selftest/survey.h"

namespace wattlab::selftest {
namespace {

/// The folders from which the Neural Engine's compiler reads models have hexadecimal names.
std::set<fs::path> staged_models() {
  std::set<fs::path> folders;
  std::error_code error;
  for (fs::directory_iterator entry(fs::temp_directory_path(error), error), end;
       !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::error_code ignored;
        name.find_first_not_of("0123456789ABCDEFabcdef_") == std::string::npos &&
        fs::exists(entry->path() / "model.mil", ignored)) {
      folders.insert(entry->path());
    }
  }
  return folders;
}

/// Runs one device's checks. Each stage has a Lab of its own, so that no runner of an earlier one
/// is still on the device when it is measured.
class Examiner {
 public:
  Examiner(Device& device, const Options& options) : device_(&device), options_(&options) {}

  Status prepare() {
    cases_ = TRY(cases_for(device_->id));
    loads_ = TRY(loads_for(device_->id));
    return {};
  }

  bool is_cpu() const { return lab::is_cpu(device_->id); }

  void check_answers(const std::stop_token& stop) {
    const std::set<fs::path> staged = staged_models();
    lab::Lab lab;
    for (const Case& each : cases_) {
      check_case(lab, each, stop);
    }
    if (!lab::is_native(device_->id, lab::Form::mil)) return;
    check(Group::answers, "the temporary folder is left clean", stop, [&] {
      return std::ranges::includes(staged, staged_models())
                 ? CheckResult()
                 : CheckResult{Outcome::failed, "a staged model is still there"};
    });
  }

  void check_measuring(const std::stop_token& stop) {
    lab::Lab lab;
    for (const Load& load : loads_) {
      check(Group::time, "time, " + load.title, stop, [&] { return check_time(lab, load, stop); });
      check_energy(lab, load, stop);
    }
  }

  void check_files(const std::stop_token& stop) {
    lab::Lab lab;
    for (const lab::Experiment& experiment : options_->experiments) {
      if (!lab::can_run(device_->id, experiment.language)) continue;
      check_case(lab, case_of(Group::files, experiment, device_->id), stop);
    }
  }

 private:
  bool is_wanted(Group group) const {
    return options_->groups.empty() || group == Group::files ||
           std::ranges::count(options_->groups, group) > 0;
  }

  void check(Group group, const std::string& title, const std::stop_token& stop,
             const std::function<CheckResult()>& find) {
    if (!is_wanted(group)) return;
    if (options_->progress) options_->progress(device_->id, title);
    device_->checks.push_back(
        {group, title,
         stop.stop_requested() ? CheckResult{Outcome::unfinished, "it was not begun"} : find()});
  }

  void check_case(lab::Lab& lab, const Case& tried, const std::stop_token& stop) {
    check(tried.group, tried.title, stop,
          [&] { return judge_case(tried, lab.run(tried.job, {}, stop)); });
  }

  CheckResult check_time(lab::Lab& lab, const Load& load, const std::stop_token& stop) const {
    lab::Job batch = load.job;
    batch.measure->long_batch = std::min(options_->long_run / 5, Seconds(2));
    const auto attempt = [&] {
      const lab::Run usual = lab.run(load.job, {}, stop);
      return judge_time(usual, lab.run(batch, {}, stop), load.targets.time);
    };
    // One disturbance that nothing reports is no fault. A fault is there the second time too.
    const CheckResult first = attempt();
    return first.outcome == Outcome::passed || first.figures.empty() ? first : attempt();
  }

  void check_energy(lab::Lab& lab, const Load& load, const std::stop_token& stop) {
    lab::Run usual;
    std::optional<Instant> began;
    const auto note_start = [&](lab::Progress progress) {
      if (!began && progress.stage == lab::Stage::measuring) began = Clock::now();
    };
    check(Group::energy, "energy, " + load.title, stop, [&] {
      lab::Job job = load.job;
      job.measure->energy_window = options_->long_run;
      const lab::Run long_run = lab.run(job, {}, stop);
      if (long_run.measurement && long_run.measurement->energy) {
        // The usual measurement has to be right on a device that has been idle.
        sleep_for(options_->long_run / 2, stop);
        usual = lab.run(load.job, {.progress = note_start}, stop);
      }
      return judge_energy(usual, long_run, load.targets.energy);
    });
    if (!began || !load.targets.duration) return;
    check(Group::energy, "time spent measuring, " + load.title, {},
          [&] { return judge_duration(usual, usual.finished - *began, *load.targets.duration); });
  }

  Device* device_;
  const Options* options_;
  std::vector<Case> cases_;
  std::vector<Load> loads_;
};

using Stage = void (Examiner::*)(const std::stop_token&);

/// Takes the devices through a stage side by side, so that eight GPUs take as long as one.
void run_stage(std::span<Examiner> examiners, Stage stage, Instant deadline,
               const std::stop_token& stop) {
  std::stop_source source;
  const std::stop_callback pass_on(stop, [&] { source.request_stop(); });
  const std::jthread timer([&](const std::stop_token& done) {
    sleep_for(deadline - Clock::now(), done);
    source.request_stop();
  });
  std::vector<std::jthread> threads;
  for (Examiner& examiner : examiners) threads.emplace_back(stage, &examiner, source.get_token());
}

Status keep_only(const std::vector<std::string>& wanted, Findings& found) {
  if (wanted.empty()) return {};
  for (const std::string& id : wanted) {
    const auto device = std::ranges::find(found.devices, id, &Device::id);
    if (device != found.devices.end() && device->runs_kernels) continue;
    const auto absent = std::ranges::find_if(
        found.absent, [&](const Absent& kind) { return id.starts_with(kind.name); });
    return fail(
        FailureKind::unavailable, "{} is unavailable: {}", id,
        absent != found.absent.end() ? absent->reason : "`wattlab devices` lists the devices");
  }
  std::erase_if(found.devices,
                [&](const Device& device) { return std::ranges::count(wanted, device.id) == 0; });
  found.absent.clear();
  return {};
}

}  // namespace

Result<Findings> check_devices(const Options& options, const std::stop_token& stop) {
  if (std::error_code ignored; !fs::exists(resource_folder() / "selftest", ignored)) {
    return fail(
        FailureKind::unavailable,
        "the self-test's kernels are not in {}. The tarball and the Debian package have them",
        resource_folder().string());
  }
  const Instant start = Clock::now();
  Findings found = survey(stop);
  TRY(keep_only(options.devices, found));

  std::mutex mutex;
  Options shared = options;
  shared.progress = [&](const std::string& device, const std::string& title) {
    const std::scoped_lock lock(mutex);
    if (options.progress) options.progress(device, title);
  };
  std::vector<Examiner> examiners;
  for (Device& device : found.devices) {
    if (device.runs_kernels) TRY(examiners.emplace_back(device, shared).prepare());
  }
  const std::span all(examiners);
  const std::span cpu(std::ranges::partition(all, std::not_fn(&Examiner::is_cpu)));

  // A device that hangs must leave the others time to be measured.
  constexpr double share_for_answers = 0.6;
  run_stage(all, &Examiner::check_answers, after(start, options.time_limit * share_for_answers),
            stop);
  // The processor drives the others, so it is measured alone.
  const Instant deadline = after(start, options.time_limit);
  run_stage(all.first(all.size() - cpu.size()), &Examiner::check_measuring, deadline, stop);
  run_stage(cpu, &Examiner::check_measuring, deadline, stop);
  for (Examiner& examiner : all) examiner.check_files(stop);
  found.took = elapsed_since(start);
  return found;
}

}  // namespace wattlab::selftest
