#include "core/selftest/cases.h"

#include <algorithm>

#include "core/backend/devices.h"
#include "core/experiment/experiment.h"

namespace wattlab::selftest {
namespace {

/// A shipped experiment, as a kind of device is to run it.
struct Shipped {
  /// Separated by spaces.
  std::string_view kinds;
  std::string_view title;
  std::string_view file;
  std::string_view variant;
  /// NAME=VALUE.
  std::string_view setting;

  bool is_for(const std::string& device) const {
    return kinds.find(lab::device_kind(device)->name) != std::string_view::npos;
  }
};

constexpr std::optional<lab::MeasureOptions> once;
constexpr lab::MeasureOptions timed{.energy_window = std::nullopt};
constexpr lab::MeasureOptions back_to_back{
    .energy_window = std::nullopt, .restore_when_needed = false, .each_launch = false};

struct CaseRow {
  Group group;
  Shipped shipped;
  std::optional<lab::MeasureOptions> measure;
  Expected expected = Expected::right_answer;
  std::string_view words;
};

constexpr CaseRow fault(std::string_view kinds, std::string_view title, std::string_view variant,
                        std::string_view words = {}) {
  return {Group::faults,
          {kinds, title, "selftest/ptx/faults.toml", variant},
          once,
          Expected::fault,
          words};
}

/// In the order of their groups.
constexpr auto case_rows = std::to_array<CaseRow>({
    {Group::answers, {"cpu cuda", "a first kernel", "examples/ptx/saxpy.toml"}},
    {Group::answers, {"ane", "a first model", "examples/mil/conv1x1.toml"}},
    {Group::answers, {"ane", "several inputs and outputs", "selftest/mil/ordering.toml"}},
    {Group::answers, {"ane", "small surfaces", "selftest/mil/ordering.toml", "", "channels=2"}},
    {Group::answers, {"ane", "padded rows", "selftest/mil/rows.toml"}},
    {Group::answers, {"ane", "weights as an input", "selftest/mil/weights_as_input.toml"}},
    {Group::answers, {"ane", "weights in a file", "selftest/mil/weights_in_file.toml"}},
    {Group::answers, {"ane", "a state", "selftest/mil/state.toml"}},
    {Group::examples, {"cuda", "mlir/saxpy.toml", "examples/mlir/saxpy.toml"}},
    {Group::launches,
     {"cpu cuda", "several launches in order", "selftest/ptx/launches.toml"},
     timed},
    {Group::launches,
     {"cpu cuda", "their order within a timed batch", "selftest/ptx/turns.toml"},
     back_to_back},
    {Group::launches,
     {"cpu cuda", "inputs restored between launches", "selftest/ptx/restoring.toml"},
     timed,
     Expected::restoring},
    {Group::launches, {"ane", "a timed run", "selftest/mil/weights_as_input.toml"}, timed},
    fault("cuda", "the guard zone after a buffer", "after", "past the end"),
    fault("cuda", "the guard zone before a buffer", "before", "before the start"),
    fault("cpu cuda", "a store through a null pointer", "null"),
    fault("cpu cuda", "a misaligned store", "misaligned"),
    fault("cpu cuda", "a trap", "trap"),
    {Group::faults,
     {"cpu cuda", "an endless loop", "selftest/ptx/faults.toml", "endless"},
     once,
     Expected::timeout},
    // On a GPU, measuring so short a kernel replays graphs.
    {Group::faults, {"cpu cuda", "a timed run after the faults", "examples/ptx/saxpy.toml"}, timed},
});

constexpr Targets gpu_targets{Percent(1), Percent(2), Seconds(1.5)};

constexpr auto load_rows = std::to_array<std::pair<Shipped, Targets>>({
    {{"cuda", "memory-bound", "roofline/cuda_bandwidth.toml", "", "n=33554432"}, gpu_targets},
    {{"cuda", "compute-bound", "roofline/cuda_arithmetic.toml"}, gpu_targets},
    {{"ane", "a matrix product", "selftest/mil/weights_as_input.toml", "", "n=256"}, {}},
    {{"cpu", "compute-bound", "roofline/cpu_arithmetic.toml", "", "lanes=4"}, {}},
});

Result<lab::Job> job_of(const Shipped& shipped, const std::string& device) {
  lab::Experiment experiment = TRY(lab::load_experiment(resource_folder() / shipped.file));
  TRY(lab::choose_variant(experiment, shipped.variant));
  if (!shipped.setting.empty()) TRY(lab::set_param(experiment, shipped.setting));
  return lab::Job{.experiment = std::move(experiment), .device = device};
}

Result<std::vector<lab::Experiment>> load_all(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == extension) files.push_back(entry->path());
  }
  if (error) return fail(Location{folder}, "cannot read the folder: {}", error.message());
  std::ranges::sort(files);
  std::vector<lab::Experiment> experiments;
  experiments.reserve(files.size());
  for (const fs::path& file : files) experiments.push_back(TRY(lab::load_experiment(file)));
  return experiments;
}

}  // namespace

Case case_of(Group group, const lab::Experiment& experiment, const std::string& device) {
  const fs::path file = experiment.location().file;
  return {group,
          file.parent_path().filename() / file.filename(),
          {.experiment = experiment, .device = device, .measure = std::nullopt}};
}

Result<std::vector<Case>> cases_for(const std::string& device) {
  std::vector<Case> cases;
  for (const auto& [group, shipped, measure, expected, words] : case_rows) {
    if (!shipped.is_for(device)) continue;
    lab::Job job = TRY(job_of(shipped, device));
    job.measure = measure;
    cases.push_back({group, std::string(shipped.title), std::move(job), expected, words});
  }
  const auto add_all = [&](Group group, lab::Task task, const char* folder,
                           const char* extension) -> Status {
    for (const lab::Experiment& each : TRY(load_all(resource_folder() / folder, extension))) {
      if (!lab::is_cpu(device) && !lab::is_native(device, form_of(each.language))) continue;
      // It overflows on purpose, and a device need not overflow as the CPU does.
      if (!lab::is_cpu(device) && fs::path(each.path).filename() == "overflow.toml") continue;
      const auto end_of_group = std::ranges::upper_bound(cases, group, {}, &Case::group);
      cases.insert(end_of_group, case_of(group, each, device))->job.task = task;
    }
    return {};
  };
  for (const char* folder : {"examples/ptx", "examples/mil", "examples/mlir"}) {
    TRY(add_all(Group::examples, lab::Task::run, folder, ".toml"));
  }
  TRY(add_all(Group::fragments, lab::Task::test, "lua", ".lua"));
  return cases;
}

Result<std::vector<Load>> loads_for(const std::string& device) {
  std::vector<Load> loads;
  for (const auto& [shipped, targets] : load_rows) {
    if (!shipped.is_for(device)) continue;
    loads.push_back({std::string(shipped.title), TRY(job_of(shipped, device)), targets});
    loads.back().job.sanitize_if_small = false;
  }
  return loads;
}

}  // namespace wattlab::selftest
