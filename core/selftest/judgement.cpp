#include "core/selftest/judgement.h"

#include <algorithm>
#include <cmath>

#include "core/record/verdict.h"

namespace wattlab::selftest {
namespace {

using lab::RunStatus;

CheckResult unfinished() { return {Outcome::unfinished, "it was not finished"}; }

/// With the warnings and notes, which often hold the cause.
CheckResult finding_for_failed(const lab::Run& run) {
  if (run.status == RunStatus::cancelled) return unfinished();
  CheckResult finding{Outcome::failed, lab::assess(run).complaint};
  for (const Diagnostic& each : run.report.diagnostics) {
    if (finding.detail.find(each.message) == std::string::npos)
      finding.detail += '\n' + each.message;
  }
  for (const auto& test : run.tests) {
    if (!test.passed) finding.detail += "\nfailed: " + test.name;
  }
  return finding;
}

/// A compiler or an interpreter that a machine need not have.
bool needs_more_than_the_device(const lab::Experiment& experiment) {
  return info_of(experiment.language).compiles_beside_device || needs_jit(experiment.language) ||
         experiment.reference.has_value();
}

CheckResult judge_fault(const Case& tried, const lab::Run& run) {
  if (run.status == RunStatus::ok) return {Outcome::failed, "it went unnoticed"};
  const bool is_noticed = run.status == RunStatus::fault ||
                          (run.status == RunStatus::timeout && tried.expected == Expected::timeout);
  if (is_noticed && lab::assess(run).complaint.find(tried.words) != std::string::npos) return {};
  return finding_for_failed(run);
}

const lab::Caveat* find_caveat(const lab::Run& run, lab::CaveatKind kind) {
  const auto& caveats = run.measurement->caveats;
  const auto found = std::ranges::find(caveats, kind, &lab::Caveat::kind);
  return found == caveats.end() ? nullptr : &*found;
}

/// A target that is missed on a disturbed device says nothing about Wattlab.
CheckResult missed(CheckResult finding, const lab::Run& a, const lab::Run& b) {
  const auto either_has = [&](lab::CaveatKind kind) {
    return find_caveat(a, kind) != nullptr || find_caveat(b, kind) != nullptr;
  };
  finding.outcome = Outcome::not_checked;
  // The caveat's own text would name other people's programs.
  if (either_has(lab::CaveatKind::shared_device)) {
    finding.detail += ", but other processes were using the device";
  } else if (either_has(lab::CaveatKind::throttled)) {
    finding.detail += ", but the device was throttled";
  } else {
    finding.outcome = Outcome::failed;
  }
  return finding;
}

std::optional<CheckResult> lack_of_energy(const lab::Run& run) {
  if (lab::figures_of(run) == nullptr) return finding_for_failed(run);
  if (run.measurement->energy) return std::nullopt;
  const auto& [reason, remedy] = run.measurement->no_energy;
  return CheckResult{Outcome::not_checked, remedy.empty() ? reason : reason + '\n' + remedy};
}

}  // namespace

CheckResult judge_case(const Case& tried, const lab::Run& run) {
  if (tried.expected == Expected::fault || tried.expected == Expected::timeout) {
    return judge_fault(tried, run);
  }
  if (run.status == RunStatus::unavailable && needs_more_than_the_device(tried.job.experiment)) {
    return {Outcome::not_checked, lab::assess(run).complaint};
  }
  if (run.status != RunStatus::ok) return finding_for_failed(run);
  if (tried.expected == Expected::restoring &&
      !(run.measurement && run.measurement->conditions.restore_inputs)) {
    return {Outcome::failed, "the inputs were not restored"};
  }
  const bool has_second_opinion = std::ranges::any_of(
      run.outputs, [](const lab::Output& output) { return output.error_against_cpu.has_value(); });
  if (lab::assess(run).outcome == lab::Outcome::unchecked && !has_second_opinion) {
    return {Outcome::not_checked, "it ran, but there is nothing to check its answer against"};
  }
  CheckResult finding;
  if (const auto version = run.fact("mil_version")) finding.figures = {{"mil_version", *version}};
  return finding;
}

CheckResult judge_time(const lab::Run& usual, const lab::Run& long_batch, Percent limit) {
  for (const lab::Run* run : {&usual, &long_batch}) {
    if (lab::figures_of(*run) == nullptr) return finding_for_failed(*run);
  }
  const Seconds median = usual.measurement->time.median;
  const Seconds truth = long_batch.measurement->time.median;
  const double off = 100 * (median / truth - 1);
  CheckResult finding{
      Outcome::passed,
      fmt::format("{} against {} in a batch of {}: {:+.1f}%, where {:g}% is allowed",
                  to_string(median), to_string(truth), long_batch.measurement->time.batch, off,
                  limit.value),
      {{"time_ms", to_milliseconds(median)},
       {"long_batch_ms", to_milliseconds(truth)},
       {"off_percent", off}}};
  return std::abs(off) <= limit.value ? finding : missed(finding, usual, long_batch);
}

CheckResult judge_energy(const lab::Run& usual, const lab::Run& long_run, Percent limit) {
  for (const lab::Run* run : {&long_run, &usual}) {
    if (const auto lack = lack_of_energy(*run)) return *lack;
  }
  const lab::Energy& energy = *usual.measurement->energy;
  const lab::Energy& truth = *long_run.measurement->energy;
  const double off = 100 * (energy.per_launch / truth.per_launch - 1);
  const double stated = 100 * (energy.error / truth.per_launch);
  CheckResult finding{
      Outcome::passed,
      fmt::format("{} against {} over {}: {:+.1f}%, where {:g}% is allowed and {:.1f}% is stated",
                  to_string(energy.per_launch), to_string(truth.per_launch),
                  to_string(truth.window), off, limit.value, stated),
      {{"energy_mj", energy.per_launch.value * 1e3},
       {"long_run_mj", truth.per_launch.value * 1e3},
       {"off_percent", off},
       {"stated_error_percent", stated},
       {"power_w", truth.mean_power.value},
       {"sensor_updates", energy.updates}}};
  if (const lab::Caveat* caveat = find_caveat(long_run, lab::CaveatKind::sensors_disagree)) {
    return {Outcome::failed, caveat->text, finding.figures};
  }
  return std::abs(off) <= std::min(limit.value, stated) ? finding
                                                        : missed(finding, usual, long_run);
}

CheckResult judge_duration(const lab::Run& usual, Seconds took, Seconds limit) {
  if (const auto lack = lack_of_energy(usual)) return *lack;
  CheckResult finding{Outcome::passed,
                      fmt::format("{}, where {} is allowed", to_string(took), to_string(limit)),
                      {{"measuring_s", took.count()}}};
  if (usual.measurement->energy->method != lab::EnergyMethod::counter_edges) {
    return {Outcome::not_checked, "the target is for a sensor with an energy counter",
            finding.figures};
  }
  return took <= limit ? finding : missed(finding, usual, usual);
}

}  // namespace wattlab::selftest
