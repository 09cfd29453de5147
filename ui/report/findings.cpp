#include "ui/report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/text.h"
#include "core/lab/measure/describe.h"
#include "core/lab/run_text.h"
#include "core/session/comparison.h"
#include "core/session/timeline.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using session::Change;
using session::change_in_energy;
using session::change_in_time;
using session::Session;
using session::StoredRun;
using telemetry::Metric;
using Sentences = std::vector<std::string>;

/// Of each kind. The sections below have the rest.
constexpr std::size_t most_findings = 4;
constexpr int longest_reason = 240;

Finding finding(const std::string& lead, Sentences details, Tone colour = Tone::accent) {
  std::erase(details, "");
  return {to_qt(lead), to_qt(fmt::format("{}", fmt::join(details, " "))), colour};
}

std::string no_energy_text(std::string_view reason) {
  return sentence("energy was not measured" +
                  (reason.empty() ? "" : ": " + brief(reason, longest_reason)));
}

/// A point of a sweep by one of its figures.
struct Score {
  const lab::SweepPoint* point;
  double value;
  /// Empty if there were too few samples to tell.
  std::optional<double> error;

  bool overlaps(const Score& best) const {
    return !error || !best.error || value - *error <= best.value + *best.error;
  }
};

std::vector<Score> scores_of(const lab::Sweep& sweep, bool by_energy) {
  std::vector<Score> scores;
  for (const lab::SweepPoint& point : sweep.points) {
    if (!point.figures) continue;
    const auto& [time, time_error, samples, energy, energy_error] = *point.figures;
    if (by_energy && energy) scores.push_back({&point, energy->value, energy_error.value});
    if (by_energy) continue;
    scores.push_back({&point, time.count()});
    if (time_error) scores.back().error = *time_error * time.count();
  }
  // Ties fall as in lab::rank, which the charts and the command line use.
  std::ranges::sort(scores, {}, [](const Score& one) {
    const lab::PointFigures& figures = *one.point->figures;
    return std::tuple(one.value, figures.time, figures.energy.value_or(Joules()), one.point);
  });
  return scores;
}

/// How far ahead the best point is, or that it is not.
std::string lead_text(const lab::Sweep& sweep, const std::vector<Score>& scores,
                      std::string_view quantity) {
  if (scores.size() < 2) return {};
  const auto label = [&](const Score& one) { return brief(label_of(*one.point, sweep.axes)); };
  const Score& best = scores.front();
  const auto others = std::span(scores).subspan(1);
  const auto is_tied = [&](const Score& one) { return one.overlaps(best); };
  const auto tied = std::ranges::count_if(others, is_tied);
  if (tied == std::ssize(others))
    return fmt::format("In {} the noise hides any difference between the points.", quantity);
  std::string text = tied == 0
                         ? fmt::format("The next, {}, takes {}", label(others[0]),
                                       ratio_text(others[0].value / best.value, quantity))
                         : fmt::format("Within the noise of that {} {}{}", tied == 1 ? "is" : "are",
                                       label(*std::ranges::find_if(others, is_tied)),
                                       tied == 1 ? "" : " and " + counted(tied - 1, "other point"));
  if (others.size() > 1) {
    text += fmt::format("; the worst, {}, takes {}", label(others.back()),
                        ratio_text(others.back().value / best.value, quantity));
  }
  return text + '.';
}

Sentences sweep_troubles(const lab::Sweep& sweep) {
  Sentences troubles;
  const auto failed = [](const lab::SweepPoint& point) { return !point.figures; };
  if (const auto count = std::ranges::count_if(sweep.points, failed); count > 0) {
    const lab::SweepPoint& first = *std::ranges::find_if(sweep.points, failed);
    troubles.push_back(sentence(
        fmt::format("{} failed{} {}: {}", counted(count, "point"), count == 1 ? "," : ", first",
                    brief(label_of(first, sweep.axes)), brief(first.remark, longest_reason))));
  }
  const auto doubted = [](const auto& point) { return point.figures && !point.remark.empty(); };
  if (const auto count = std::ranges::count_if(sweep.points, doubted); count > 0) {
    const lab::SweepPoint& first = *std::ranges::find_if(sweep.points, doubted);
    troubles.push_back(sentence(fmt::format(
        "{} had a warning{} {}: {}", counted(count, "point"), count == 1 ? "," : ", first",
        brief(label_of(first, sweep.axes)), brief(first.remark, longest_reason))));
  }
  if (!sweep.is_complete()) {
    troubles.push_back(fmt::format("The sweep was stopped after {} of {}.", sweep.points.size(),
                                   counted(sweep.planned, "point")));
  }
  return troubles;
}

Finding sweep_finding(const session::StoredSweep& stored) {
  const lab::Sweep& sweep = stored.sweep;
  const std::string subject =
      fmt::format("In the sweep of {} on {}", brief(stored.name, 60), brief(sweep.device.id));
  const std::vector<Score> times = scores_of(sweep, false);
  if (times.empty())
    return finding(subject + ", no point worked.", sweep_troubles(sweep), Tone::bad);
  const std::vector<Score> energies = scores_of(sweep, true);
  const lab::SweepPoint& fastest = *times[0].point;
  const auto is_clear = [](const std::vector<Score>& scores) {
    return std::ranges::none_of(std::span(scores).subspan(1),
                                [&](const Score& one) { return one.overlaps(scores[0]); });
  };
  std::string lead = fmt::format("{}, {} is {}", subject, brief(label_of(fastest, sweep.axes)),
                                 is_clear(times) ? "the fastest" : "among the fastest");
  Sentences details{fmt::format("The fastest of {} takes {} a launch.",
                                counted(sweep.points.size(), "point"), time_text(*fastest.figures)),
                    lead_text(sweep, times, "time")};
  if (energies.empty()) {
    details.push_back(no_energy_text(sweep.no_energy));
  } else {
    const lab::SweepPoint& thriftiest = *energies[0].point;
    const bool is_same = &thriftiest == &fastest;
    lead +=
        fmt::format(" and {}{}", is_same ? "" : brief(label_of(thriftiest, sweep.axes)) + " is ",
                    is_clear(energies) ? "the thriftiest" : "among the thriftiest");
    std::string text = fmt::format("The thriftiest uses {}", energy_text(*thriftiest.figures));
    if (!is_same && fastest.figures->energy) {
      text += fmt::format(": {}, for {}",
                          ratio_text(*thriftiest.figures->energy / *fastest.figures->energy,
                                     "energy", "the fastest"),
                          ratio_text(thriftiest.figures->time / fastest.figures->time, "time"));
    }
    details.insert(details.end(), {text + '.', lead_text(sweep, energies, "energy")});
  }
  if (!fastest.checked) details.emplace_back("The answers were not checked.");
  std::ranges::move(sweep_troubles(sweep), std::back_inserter(details));
  return finding(lead + '.', std::move(details));
}

std::string interval_text(const lab::Ratio& ratio) {
  return fmt::format("99% interval: {:#.3g} to {:#.3g} times A's", ratio.low, ratio.high);
}

Finding contest_finding(const session::StoredContest& stored) {
  const lab::Contest& contest = stored.contest;
  const std::string a = fmt::format("A ({})", names_of(stored)[0]);
  const std::string b = fmt::format("B ({})", names_of(stored)[1]);
  if (!contest.time) {
    Sentences why;
    for (const std::size_t side : {0, 1}) {
      if (const lab::Run& run = contest.sides[side].run; run.status != lab::RunStatus::ok)
        why.push_back(sentence(fmt::format("{} {}: {}", "AB"[side], lab::verdict(run),
                                           brief(lab::complaint_of(run), longest_reason))));
    }
    if (why.empty()) why.emplace_back("There were too few rounds, or the times were too short.");
    return finding(fmt::format("{} and {} could not be compared.", a, b), why, Tone::bad);
  }
  const auto is_clear = [](const lab::Ratio& ratio) {
    return lab::judge(ratio) != lab::Finding::no_clear_difference;
  };
  Sentences details{
      fmt::format("Over {}, a launch takes {} in B and {} in A ({}).",
                  counted(contest.rounds, "round"), wattlab::to_string(contest.sides[1].time),
                  wattlab::to_string(contest.sides[0].time), interval_text(*contest.time))};
  if (contest.energy) {
    details.push_back(fmt::format("B {} ({}).",
                                  is_clear(*contest.energy)
                                      ? "uses " + ratio_text(contest.energy->value, "energy")
                                      : "does not clearly differ in energy",
                                  interval_text(*contest.energy)));
  } else {
    details.push_back(no_energy_text(contest.no_energy));
  }
  for (const auto& [kind, text] : contest.caveats) {
    if (kind != lab::CaveatKind::inputs_change)
      details.push_back(sentence("Warning: " + brief(text, longest_reason)));
  }
  if (!is_clear(*contest.time))
    return finding(fmt::format("{} and {} do not clearly differ in time.", b, a), details);
  return finding(fmt::format("{} takes {}.", b, ratio_text(contest.time->value, "time", a)),
                 details);
}

std::string cost_text(const lab::Measurement& measured) {
  const std::optional<lab::Energy>& energy = measured.energy;
  return lab::with_error(measured.time) +
         (energy ? " and " + lab::with_error(energy->per_launch, energy->error) : "") + " a launch";
}

std::string thriftiest_text(Rivals runs) {
  const auto energy = [](const StoredRun* run) { return run->run.measurement->energy; };
  std::erase_if(runs, [&](const StoredRun* run) { return !energy(run); });
  if (runs.size() < 2) return {};
  std::ranges::sort(runs, {}, [&](const StoredRun* run) { return energy(run)->per_launch; });
  const std::optional<Change> change = change_in_energy(runs[0]->run, runs[1]->run);
  return fmt::format("The thriftiest is {}, at {}; run {} {}.", run_label(*runs[0]),
                     lab::with_error(energy(runs[0])->per_launch, energy(runs[0])->error),
                     runs[1]->number,
                     change && change->clear ? "uses " + ratio_text(change->ratio, "energy")
                                             : "is within the error of that");
}

Finding runs_finding(const Rivals& runs) {
  const StoredRun& best = *runs.front();
  const lab::Measurement& measured = *best.run.measurement;
  const std::string device = device_label(best.run.device, best.run.device_name);
  const std::string answer = best.run.was_checked() ? "Its answer matches what was expected."
                                                    : "Its answer was not checked.";
  if (runs.size() == 1) {
    return finding(sentence(fmt::format("{} takes {}", run_label(best), cost_text(measured))),
                   {fmt::format("It ran on {}.", device), answer});
  }
  const std::optional<Change> next = change_in_time(best.run, runs[1]->run);
  const bool is_clear = next && next->clear;
  Sentences details{fmt::format("It takes {} on {}.", cost_text(measured), device), answer};
  if (next) {
    details.push_back(fmt::format("The next, {}, takes {}{}.", run_label(*runs[1]),
                                  ratio_text(next->ratio, "time"),
                                  is_clear ? "" : ", which is within the scatter of the two"));
  }
  if (const auto last = change_in_time(best.run, runs.back()->run); last && runs.size() > 2) {
    details.push_back(fmt::format("The slowest, {}, takes {}.", run_label(*runs.back()),
                                  ratio_text(last->ratio, "time")));
  }
  details.push_back(thriftiest_text(runs));
  return finding(
      sentence(fmt::format("{} is the fastest of {} runs on buffers of the same shapes{}",
                           run_label(best), runs.size(), is_clear ? "" : ", but not clearly")),
      details);
}

void add_failures(const Session& session, std::vector<Finding>& all) {
  Sentences details;
  std::size_t count = 0;
  for (const StoredRun& run : session.runs) {
    if (!has_failed(run.run.status) || ++count >= most_findings) continue;
    const std::string verdict = lab::verdict(run.run);
    const std::string complaint = brief(lab::complaint_of(run.run), longest_reason);
    details.push_back(sentence(fmt::format("{} {}{}", run_label(run), verdict,
                                           complaint == verdict ? "" : ": " + complaint)));
  }
  if (count == 0) return;
  if (count > details.size()) details.emplace_back("The table of runs has the others.");
  all.push_back(finding(session.runs.size() == 1
                            ? "The run failed."
                            : fmt::format("{} of {} runs failed.", count, session.runs.size()),
                        details, Tone::bad));
}

void add_untimed(const Session& session, std::vector<Finding>& all) {
  Sentences details;
  std::size_t count = 0;
  for (const StoredRun& run : session.runs) {
    if (run.run.status != lab::RunStatus::ok || run.run.measurement || ++count >= most_findings)
      continue;
    details.push_back(
        sentence(run_label(run) + (run.run.was_checked() ? " gave the expected answer"
                                                         : " had no answer to check")));
  }
  if (count == 1) all.push_back(finding(details[0], {"It was not timed."}));
  if (count > 1)
    all.push_back(finding(fmt::format("{} runs finished without being timed.", count), details));
}

/// What is missing from the runs' figures, and what casts doubt on them.
void add_doubts(const Session& session, std::vector<Finding>& all) {
  std::size_t measured = 0;
  std::vector<const StoredRun*> no_energy;
  std::vector<std::pair<int, const lab::Caveat*>> warned;
  for (const StoredRun& run : session.runs) {
    if (!run.run.measurement) continue;
    ++measured;
    if (!run.run.measurement->energy) no_energy.push_back(&run);
    const auto& caveats = run.run.measurement->caveats;
    const auto caveat = std::ranges::find_if(
        caveats, [](const lab::Caveat& one) { return one.kind != lab::CaveatKind::inputs_change; });
    if (caveat != caveats.end()) warned.emplace_back(run.number, &*caveat);
  }
  if (!warned.empty()) {
    all.push_back(finding(counted(warned.size(), "run") + " had a warning.",
                          {sentence(fmt::format("Run {}: {}", warned[0].first,
                                                brief(warned[0].second->text, longest_reason)))},
                          Tone::warning));
  }
  if (no_energy.empty()) return;
  all.push_back(finding(
      no_energy.size() == measured ? "Energy was not measured."
                                   : fmt::format("Energy was not measured in {} of {} timed runs.",
                                                 no_energy.size(), measured),
      {sentence(brief(no_energy[0]->run.measurement->no_energy.reason, longest_reason))},
      Tone::muted));
}

Finding program_finding(const session::StoredProgram& program) {
  Sentences details;
  for (const auto& [device, use, no_energy] : program.usage.devices) {
    if (!use || details.size() == most_findings) continue;
    details.push_back(fmt::format("{} used {}, at {} mean and {} peak.", brief(device.id),
                                  lab::with_error(use->energy, use->error),
                                  wattlab::to_string(use->mean_power),
                                  wattlab::to_string(use->peak_power)));
  }
  if (details.empty()) {
    const auto& devices = program.usage.devices;
    details.push_back(no_energy_text(devices.empty() ? "" : devices[0].no_energy.reason));
  }
  return finding(fmt::format("“{}” ran for {} and {}.", command_text(program.command),
                             duration_text(program.usage.wall_time), exit_text(program.exit)),
                 details, program.exit.succeeded() ? Tone::accent : Tone::bad);
}

Finding powerless_finding(const Session& session, Seconds length) {
  if (std::ranges::any_of(session.devices,
                          [](auto& log) { return log.columns.contains(Metric::power); }))
    return finding("There are too few readings of power to give an energy.", {}, Tone::muted);
  Sentences details;
  for (const session::DeviceLog& log : session.devices | std::views::take(most_findings)) {
    if (const auto use = summary_of(log, Metric::utilization)) {
      details.push_back(fmt::format("{} was {} busy on average.", brief(log.info.id),
                                    format_value(Metric::utilization, use->mean())));
    }
    if (const auto why = log.absences.find(Metric::power); why != log.absences.end())
      details.push_back(sentence(brief(why->second.reason, longest_reason)));
  }
  return finding(fmt::format("No power was measured in these {}.", duration_text(length)), details,
                 Tone::muted);
}

/// Empty if no device gave power. Energies are added up only for cards, since a battery or a
/// package may include another device.
std::optional<Finding> power_finding(const Session& session, Seconds length) {
  std::vector<std::pair<const session::DeviceLog*, telemetry::Summary>> powers;
  for (const session::DeviceLog& log : session.devices) {
    if (const auto power = summary_of(log, Metric::power)) powers.emplace_back(&log, *power);
  }
  if (powers.empty()) return std::nullopt;
  std::ranges::sort(powers, {},
                    [](auto& one) { return std::pair(-one.second.integral, one.first); });
  Sentences details;
  Joules total;
  bool all_cards = true;
  for (const auto& [log, power] : powers) {
    total += Joules(power.integral);
    all_cards = all_cards && (log->info.coverage == telemetry::Coverage::card ||
                              log->info.coverage == telemetry::Coverage::module);
    if (powers.size() > most_findings && log != powers.front().first && log != powers.back().first)
      continue;
    details.push_back(fmt::format(
        "{} {} {} mean and {} peak{}.", powers.size() == 1 ? "It" : brief(log->info.id),
        powers.size() == 1 ? "drew" : "used " + wattlab::to_string(Joules(power.integral)) + ", at",
        wattlab::to_string(Watts(power.mean())), wattlab::to_string(Watts(power.peak)),
        power.covered < length * 0.9 ? "; it was measured for only " + duration_text(power.covered)
                                     : ""));
  }
  if (powers.size() > most_findings) details.emplace_back("The others lie between these two.");
  const auto is_silent_card = [](const session::DeviceLog& log) {
    return log.info.vendor != "cpu" && log.info.coverage == telemetry::Coverage::card &&
           !log.columns.contains(Metric::power);
  };
  if (const auto silent = std::ranges::count_if(session.devices, is_silent_card); silent > 0) {
    details.push_back(
        fmt::format("That leaves out {}{}, which gave no power.",
                    brief(std::ranges::find_if(session.devices, is_silent_card)->info.id),
                    silent > 1 ? " and " + counted(silent - 1, "other card") : ""));
  }
  const auto& [first, most] = powers.front();
  const std::string used =
      all_cards && powers.size() > 1
          ? fmt::format("{} cards used {} in all", powers.size(), wattlab::to_string(total))
          : fmt::format("{} used {}", device_label(first->info.id, first->info.name),
                        wattlab::to_string(Joules(most.integral)));
  return finding(fmt::format("In {}, {}.", duration_text(length), used), details);
}

Finding roofs_finding(const lab::Roofs& roofs) {
  return finding(
      fmt::format("At best, {} moves {} and computes {} in {}.",
                  device_label(roofs.device, roofs.device_name),
                  format_si(roofs.bytes_per_second, "B/s"),
                  format_si(roofs.operations_per_second, "op/s"), brief(roofs.arithmetic)),
      {});
}

template <typename Item, typename Describe>
void add_latest(const std::vector<Item>& items, Describe describe, std::vector<Finding>& all) {
  for (std::size_t age = 1; age <= std::min(items.size(), most_findings); ++age)
    all.push_back(describe(items[items.size() - age]));
}

}  // namespace

bool has_failed(lab::RunStatus status) {
  return status != lab::RunStatus::ok && status != lab::RunStatus::cancelled;
}

std::optional<telemetry::Summary> summary_of(const session::DeviceLog& log, Metric metric) {
  const std::optional<telemetry::Summary> summary = session::summarize(log, metric);
  return summary && summary->covered > Seconds(0) ? summary : std::nullopt;
}

std::optional<session::TimeRange> span_of(const Session& session) {
  std::optional<session::TimeRange> all;
  for (const session::DeviceLog& log : session.devices) {
    if (log.times.size() < 2) continue;
    if (!all) all = {log.times.front(), log.times.back()};
    all = {std::min(all->begin, log.times.front()), std::max(all->end, log.times.back())};
  }
  return all ? all : session::extent(session);
}

std::vector<Rivals> rivals_of(const Session& session) {
  std::map<std::string, std::size_t> places;
  std::vector<Rivals> groups;
  for (const StoredRun& run : std::views::reverse(session.runs)) {
    if (run.run.status != lab::RunStatus::ok || !run.run.measurement) continue;
    std::string problem = run.run.outputs.empty() ? run.run.source + '\n' + run.run.entry : "";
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

std::vector<Finding> findings_of(const Session& session) {
  std::vector<Finding> all;
  add_latest(session.sweeps, sweep_finding, all);
  add_latest(session.contests, contest_finding, all);
  std::vector<Rivals> groups = rivals_of(session);
  std::ranges::reverse(groups);
  add_latest(groups, runs_finding, all);
  add_latest(session.programs, program_finding, all);
  add_failures(session, all);
  add_untimed(session, all);
  add_doubts(session, all);
  if (all.empty()) add_latest(session.roofs, roofs_finding, all);
  const Seconds length = span_of(session).value_or(session::TimeRange()).length();
  if (const std::optional<Finding> power = power_finding(session, length)) all.push_back(*power);
  if (all.empty()) {
    all.push_back(session.devices.empty() ? finding("Nothing was measured.", {}, Tone::muted)
                                          : powerless_finding(session, length));
  }
  return all;
}

}  // namespace wattlab::ui::report
