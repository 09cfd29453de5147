#include "ui/report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/text.h"
#include "core/record/describe.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using session::Session;
using session::StoredRun;

std::string cost_text(const lab::Measurement& measured) {
  const std::optional<lab::Energy>& energy = measured.energy;
  return lab::with_error(measured.time) +
         (energy ? " and " + lab::with_error(energy->per_launch, energy->error) : "") + " a launch";
}

std::string lowest_energy_text(Rivals runs) {
  const auto energy = [](const StoredRun* run) { return run->run.measurement->energy; };
  std::erase_if(runs, [&](const StoredRun* run) { return !energy(run); });
  if (runs.size() < 2) return {};
  std::ranges::sort(runs, {}, [&](const StoredRun* run) { return energy(run)->per_launch; });
  const std::optional<lab::Ratio> change = energy_ratio(runs[0]->run, runs[1]->run);
  return fmt::format("The lowest energy is that of {}, at {}; {} {}.", runs[0]->name,
                     lab::with_error(energy(runs[0])->per_launch, energy(runs[0])->error),
                     runs[1]->name,
                     change && is_clear(*change) ? "uses " + ratio_text(change->value, "energy")
                                                 : "is within the error of that");
}

Conclusion runs_finding(const Rivals& runs) {
  const StoredRun& best = *runs.front();
  const lab::Measurement& measured = *best.run.measurement;
  const std::string device = device_label(best.run.device, best.run.device_name);
  const lab::Assessment found = assess(best.run);
  std::string answer =
      found.outcome == lab::Outcome::right ? "Its answer matches what was expected." : "";
  for (const std::string& note : notes_on(found)) {
    answer += (answer.empty() ? "" : " ") + sentence(brief(note, longest_reason));
  }
  if (runs.size() == 1) {
    return finding(fmt::format("{} takes {}{}.", best.name, cost_text(measured),
                               best.run.report.emulated ? ", emulated on the CPU" : ""),
                   {fmt::format("It ran on {}.", device), answer});
  }
  const std::optional<lab::Ratio> next = time_ratio(best.run, runs[1]->run);
  const bool leads = next && is_clear(*next);
  Sentences details{fmt::format("It takes {} on {}.", cost_text(measured), device), answer};
  if (next) {
    details.push_back(fmt::format("The next, {}, takes {}{}.", runs[1]->name,
                                  ratio_text(next->value, "time"),
                                  leads ? "" : ", which is within the scatter of the two"));
  }
  if (const auto last = time_ratio(best.run, runs.back()->run); last && runs.size() > 2) {
    details.push_back(fmt::format("The slowest, {}, takes {}.", runs.back()->name,
                                  ratio_text(last->value, "time")));
  }
  details.push_back(lowest_energy_text(runs));
  return finding(fmt::format("{} is the fastest of {} runs on buffers of the same shapes{}.",
                             best.name, runs.size(), leads ? "" : ", but not clearly"),
                 details);
}

void add_failures(const Session& session, std::vector<Conclusion>& all) {
  Sentences details;
  std::size_t count = 0;
  for (const StoredRun& run : session.runs) {
    const lab::Assessment found = assess(run.run);
    if (!found.is_bad() || ++count >= most_findings) continue;
    std::string verdict = found.verdict;
    const std::string complaint = brief(found.complaint, longest_reason);
    if (complaint != verdict) verdict += ": " + complaint;
    details.push_back(fmt::format("{} {}", run.name, with_full_stop(verdict)));
  }
  if (count == 0) return;
  if (count > details.size()) details.emplace_back("The table of runs has the others.");
  all.push_back(finding(session.runs.size() == 1
                            ? "The run failed."
                            : fmt::format("{} of {} runs failed.", count, session.runs.size()),
                        details, Tone::bad));
}

void add_untimed(const Session& session, std::vector<Conclusion>& all) {
  Sentences details;
  std::size_t count = 0;
  for (const StoredRun& run : session.runs) {
    if (run.run.status != lab::RunStatus::ok || run.run.measurement || ++count >= most_findings)
      continue;
    details.push_back(run.name + (run.run.was_checked() ? " gave the expected answer."
                                                        : " had no answer to check."));
  }
  if (count == 1) all.push_back(finding(details[0], {"It was not timed."}));
  if (count > 1)
    all.push_back(finding(fmt::format("{} runs finished without being timed.", count), details));
}

/// What is missing from the runs' figures, and what casts doubt on them.
void add_doubts(const Session& session, std::vector<Conclusion>& all) {
  std::size_t measured = 0;
  std::vector<const StoredRun*> no_energy;
  std::vector<std::pair<std::string, std::string>> warned;
  for (const StoredRun& run : session.runs) {
    if (!run.run.measurement) continue;
    ++measured;
    if (!run.run.measurement->energy) no_energy.push_back(&run);
    const std::vector<std::string> doubts = assess(run.run).doubts;
    if (!doubts.empty()) warned.emplace_back(run.name, doubts.front());
  }
  if (!warned.empty()) {
    all.push_back(finding(counted(warned.size(), "run") + " had a warning.",
                          {with_full_stop(fmt::format("{}: {}", warned[0].first,
                                                      brief(warned[0].second, longest_reason)))},
                          Tone::warning));
  }
  if (no_energy.empty()) return;
  all.push_back(finding(
      no_energy.size() == measured ? "Energy was not measured for any run."
                                   : fmt::format("Energy was not measured in {} of {} timed runs.",
                                                 no_energy.size(), measured),
      {sentence(brief(no_energy[0]->run.measurement->no_energy.reason, longest_reason))},
      Tone::muted));
}

Conclusion program_finding(const session::StoredProgram& program) {
  Sentences details;
  for (const auto& [device, use, no_energy] : program.usage.devices) {
    if (!use || details.size() == most_findings) continue;
    details.push_back(fmt::format("{} used {}, at {} mean and {} peak.", brief(device.id),
                                  lab::with_error(use->energy, use->error),
                                  wattlab::to_string(use->mean_power),
                                  wattlab::to_string(use->peak_power)));
  }
  if (details.empty() && !program.only_phases) {
    const auto& devices = program.usage.devices;
    details.push_back(no_energy_text(devices.empty() ? "" : devices[0].no_energy.reason));
  }
  if (const auto& phases = program.usage.phases.totals; !phases.empty()) {
    const auto longest = std::ranges::max_element(phases, {}, &lab::Phase::time);
    details.push_back(fmt::format("Its longest phase was “{}”, with {} in all.",
                                  brief(longest->name), wattlab::to_string(longest->time)));
  }
  return finding(fmt::format("“{}” {}.", command_text(program.command), outcome_text(program)),
                 details, program.exit.succeeded() ? Tone::accent : Tone::bad);
}

Conclusion roofs_finding(const lab::Roofline& roofs) {
  return finding(
      fmt::format("At best, {} moves {} and computes {} in {}.",
                  device_label(roofs.device, roofs.device_name),
                  format_si(roofs.bytes_per_second, "B/s"),
                  format_si(roofs.operations_per_second, "FLOP/s"), brief(roofs.arithmetic)),
      {});
}

template <typename Item, typename Describe>
void add_latest(const std::vector<Item>& items, Describe describe, std::vector<Conclusion>& all) {
  for (std::size_t age = 1; age <= std::min(items.size(), most_findings); ++age)
    all.push_back(describe(items[items.size() - age]));
}

}  // namespace

std::vector<Rivals> rivals_of(const Session& session) {
  std::map<std::string, std::size_t> places;
  std::vector<Rivals> groups;
  for (const StoredRun& run : std::views::reverse(session.runs)) {
    if (figures_of(run.run) == nullptr) continue;
    std::string problem = fmt::format("{}\n", fmt::join(assess(run.run).conditions, ","));
    if (run.run.outputs.empty()) problem += run.run.source + '\n' + run.run.entry;
    for (const lab::Output& output : run.run.outputs)
      problem += fmt::format("{} {};", static_cast<int>(output.type), fmt::join(output.shape, ","));
    const auto [place, is_new] = places.try_emplace(problem, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&run);
  }
  for (Rivals& group : groups) {
    std::ranges::sort(group, {}, [](const StoredRun* run) {
      return std::pair(run->run.measurement->time.median, run->number);
    });
  }
  return groups;
}

std::vector<Conclusion> findings_of(const Session& session) {
  std::vector<Conclusion> all;
  add_failures(session, all);
  add_latest(session.sweeps, sweep_finding, all);
  add_latest(session.comparisons, comparison_finding, all);
  std::vector<Rivals> groups = rivals_of(session);
  std::ranges::reverse(groups);
  add_latest(groups, runs_finding, all);
  add_latest(session.programs, program_finding, all);
  std::ranges::move(profile_findings(session), std::back_inserter(all));
  add_untimed(session, all);
  add_doubts(session, all);
  if (all.empty()) add_latest(session.roofs, roofs_finding, all);
  const Seconds length = span_of(session).value_or(session::TimeRange()).length();
  if (const std::optional<Conclusion> power = power_finding(session, length)) all.push_back(*power);
  if (all.empty()) {
    all.push_back(session.devices.empty() ? finding("Nothing was measured.", {}, Tone::muted)
                                          : powerless_finding(session, length));
  }
  return all;
}

}  // namespace wattlab::ui::report
