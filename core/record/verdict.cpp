#include "core/record/verdict.h"

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/record/run_text.h"

namespace wattlab::lab {
namespace {

bool is_at_breakpoint(const Run& run) { return run.status == RunStatus::ok && run.report.stopped; }

Outcome outcome_of(const Run& run) {
  if (run.status == RunStatus::cancelled || is_at_breakpoint(run)) return Outcome::stopped;
  if (run.status == RunStatus::mismatch) return Outcome::wrong;
  if (run.status != RunStatus::ok) return Outcome::failed;
  return run.was_checked() || !run.tests.empty() ? Outcome::right : Outcome::unchecked;
}

std::string verdict_of(const Run& run) {
  if (is_at_breakpoint(run)) return "stopped in the debugger";
  if (!run.tests.empty()) {
    return fmt::format("{} of {} passed", std::ranges::count(run.tests, true, &TestOutcome::passed),
                       counted(run.tests.size(), "test"));
  }
  constexpr std::array by_status{"matches",   "does not match",  "cannot run", "faulted",
                                 "timed out", "cannot run here", "stopped"};
  std::string words = outcome_of(run) == Outcome::unchecked
                          ? "ran, unchecked"
                          : by_status.at(static_cast<std::size_t>(run.status));
  if (run.status != RunStatus::ok || run.sanitized == Sanitized::not_applicable) return words;
  return words + (run.sanitized == Sanitized::yes ? ", sanitized" : ", not sanitized");
}

std::string complaint_of(const Run& run) {
  for (const Diagnostic& diagnostic : run.report.diagnostics) {
    if (diagnostic.severity != Severity::error) continue;
    std::string line = diagnostic.message.substr(0, diagnostic.message.find('\n'));
    const auto& [file, position] = diagnostic.location;
    if (position.line == 0) return line;
    return fmt::format("{}: {}", to_string(Location{fs::path(file).filename(), position}), line);
  }
  const auto first = std::ranges::find_if(run.outputs, &Output::is_wrong);
  if (first == run.outputs.end()) return verdict_of(run);
  const auto others = std::ranges::count_if(run.outputs, &Output::is_wrong) - 1;
  return fmt::format("{}: {}{}", first->name, describe_check(*first),
                     others > 0 ? ". Also wrong: " + counted(others, "other output") : "");
}

std::vector<std::string> limits_of(const Run& run) {
  constexpr std::size_t most_named = 8;
  if (is_at_breakpoint(run)) return {"the launch stopped before its end, so no answer was checked"};
  std::vector<std::string> limits;
  std::vector<std::string> names;
  for (const Output& output : run.outputs) {
    if (output.written && !output.comparison && !output.error_against_cpu) {
      names.push_back(output.name);
    }
  }
  const std::size_t count = names.size();
  if (count > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("{} more", count - most_named));
  }
  if (outcome_of(run) == Outcome::unchecked) {
    const bool has_second_opinion = std::ranges::any_of(
        run.outputs, [](const Output& output) { return output.error_against_cpu.has_value(); });
    limits.emplace_back(has_second_opinion
                            ? "nothing is expected, so the answer was only compared with the CPU's"
                            : "there is nothing to check against, so no answer was checked");
  }
  if (run.was_checked() && std::ranges::none_of(run.outputs, &Output::written)) {
    limits.emplace_back("the launch changed no buffer, so a kernel that does nothing matches too");
  }
  if (count > 0) {
    limits.push_back(fmt::format("the {} {} {} written but not checked",
                                 count == 1 ? "output" : "outputs", fmt::join(names, ", "),
                                 count == 1 ? "was" : "were"));
  }
  if (run.sanitized == Sanitized::too_large) {
    limits.emplace_back("the launch is too large to sanitize automatically; use --sanitize, or F6");
  }
  return limits;
}

std::vector<std::string> conditions_of(const Run& run) {
  const Conditions measured = run.measurement ? run.measurement->conditions : Conditions();
  std::vector<std::string> words;
  if (run.report.emulated) words.emplace_back("emulated");
  if (run.report.untuned) words.emplace_back("untuned");
  if (measured.cold_cache) words.emplace_back("cold cache");
  if (measured.restore_inputs) words.emplace_back("inputs restored");
  return words;
}

/// Where the time could lie in another run. Two runs differ by more than their intervals suggest,
/// so the middle half of the samples counts too, or all of them if they are few.
std::optional<TimeInterval> range_of(const Timing& time) {
  if (time.interval) {
    const TimeInterval middle = time.quartiles.value_or(*time.interval);
    return TimeInterval{std::min(middle.low, time.interval->low),
                        std::max(middle.high, time.interval->high)};
  }
  if (time.samples < 2 || !time.min || !time.max) return std::nullopt;
  return TimeInterval{*time.min, *time.max};
}

/// The most that `b` over `a` can be, where a difference may have made `a` negative.
double bound(double b, double a) { return a > 0 ? b / a : HUGE_VAL; }

}  // namespace

std::string_view Assessment::mark() const {
  return is_bad() ? "✗" : (outcome == Outcome::right ? "✓" : "–");
}

std::string Assessment::remark() const {
  return complaint.empty() ? fmt::to_string(fmt::join(doubts, "; ")) : complaint;
}

Assessment assess(const Run& run) {
  Assessment found{
      .outcome = outcome_of(run), .verdict = verdict_of(run), .conditions = conditions_of(run)};
  if (run.status == RunStatus::ok) {
    found.limits = limits_of(run);
  } else {
    found.complaint = complaint_of(run);
  }
  if (run.report.emulated && found.outcome != Outcome::failed &&
      (run.measurement || run.first_launch_time)) {
    found.basis = "this time comes from emulation on the CPU, and is no guide to a GPU's";
  }
  if (!run.measurement) return found;
  if (run.report.untuned) found.doubts.emplace_back("the code is untuned, as tuning it failed");
  for (const Caveat& caveat : run.measurement->caveats) found.doubts.push_back(caveat.text);
  for (const LaunchRecord& launch : run.launches) {
    if (!launch.measurement) continue;
    for (const Caveat& caveat : launch.measurement->caveats) {
      if (std::ranges::count(run.measurement->caveats, caveat.kind, &Caveat::kind) > 0) continue;
      found.doubts.push_back(fmt::format("for {}, {}", launch.entry, caveat.text));
    }
  }
  return found;
}

std::vector<std::string> notes_on(const Assessment& assessment) {
  std::vector<std::string> notes = assessment.limits;
  if (!assessment.basis.empty()) notes.push_back(assessment.basis);
  return notes;
}

Failure failure_of(const Run& run) {
  constexpr std::array by_status{
      FailureKind::bad_input, FailureKind::bad_input,   FailureKind::bad_input, FailureKind::fault,
      FailureKind::timeout,   FailureKind::unavailable, FailureKind::cancelled};
  Failure failure{by_status.at(static_cast<std::size_t>(run.status)), run.report.diagnostics};
  if (!has_errors(failure.diagnostics)) {
    failure.diagnostics.push_back({{run.source}, Severity::error, complaint_of(run)});
  }
  return failure;
}

const Measurement* figures_of(const Run& run) {
  return run.status == RunStatus::ok && run.measurement ? &*run.measurement : nullptr;
}

std::string why_not_comparable(const Run& a, const Run& b) {
  for (const auto& [letter, run] : {std::pair('A', &a), {'B', &b}}) {
    if (run->status != RunStatus::ok) return fmt::format("{}: {}", letter, verdict_of(*run));
    if (!run->measurement) return fmt::format("{} was not measured", letter);
  }
  const std::array conditions{conditions_of(a), conditions_of(b)};
  for (const std::size_t side : {0, 1}) {
    for (const std::string& word : conditions[side]) {
      if (std::ranges::count(conditions[1 - side], word) > 0) continue;
      return fmt::format("they were measured differently ({} for {} only)", word, "AB"[side]);
    }
  }
  return {};
}

std::optional<Ratio> time_ratio(const Run& a, const Run& b) {
  if (!why_not_comparable(a, b).empty()) return std::nullopt;
  const Timing& before = a.measurement->time;
  const Timing& now = b.measurement->time;
  if (before.median <= Seconds(0)) return std::nullopt;
  Ratio ratio{now.median / before.median, 0, HUGE_VAL};
  if (const auto from = range_of(before), to = range_of(now); from && to) {
    ratio.low = to->low / from->high;
    ratio.high = bound(to->high.count(), from->low.count());
  }
  return ratio;
}

std::optional<Ratio> energy_ratio(const Run& a, const Run& b) {
  if (!why_not_comparable(a, b).empty()) return std::nullopt;
  const std::optional<Energy>& before = a.measurement->energy;
  const std::optional<Energy>& now = b.measurement->energy;
  if (!before || !now || before->per_launch <= Joules(0)) return std::nullopt;
  return Ratio{
      now->per_launch / before->per_launch,
      (now->per_launch - now->error) / (before->per_launch + before->error),
      bound((now->per_launch + now->error).value, (before->per_launch - before->error).value)};
}

bool is_slower_by(const std::optional<Ratio>& time, Percent limit) {
  return time && judge(*time) == Direction::b_is_higher && time->value > 1 + limit.value / 100;
}

}  // namespace wattlab::lab
