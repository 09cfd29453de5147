#include "core/session/session.h"

#include <sys/utsname.h>

#include <algorithm>

#include "core/record/run_text.h"

namespace wattlab::session {
namespace {

void widen(std::optional<TimeRange>& all, TimeRange one) {
  all = all ? TimeRange{std::min(all->begin, one.begin), std::max(all->end, one.end)} : one;
}

/// Keeps the samples in `range`, and `margin` more on each side if it lies between samples.
void crop(DeviceLog& log, TimeRange range, std::ptrdiff_t margin) {
  const std::ptrdiff_t count = std::ssize(log.times);
  std::ptrdiff_t first = std::ranges::lower_bound(log.times, range.begin) - log.times.begin();
  std::ptrdiff_t last = std::ranges::upper_bound(log.times, range.end) - log.times.begin();
  last = std::max(first, last);
  if (first < count && last > 0) {
    first = std::max<std::ptrdiff_t>(first - margin, 0);
    last = std::min(last + margin, count);
  }
  const auto cut = [&](auto& values) { values = {values.begin() + first, values.begin() + last}; };
  cut(log.times);
  for (auto& [metric, values] : log.columns) cut(values);
  std::erase_if(log.gaps, [&](std::size_t row) {
    return std::cmp_less_equal(row, first) || std::cmp_greater_equal(row, last);
  });
  for (std::size_t& row : log.gaps) row -= static_cast<std::size_t>(first);
  std::erase_if(log.processes, [&](const telemetry::ProcessSpan& span) {
    return span.time.end < range.begin || span.time.begin > range.end;
  });
  for (telemetry::ProcessSpan& span : log.processes) {
    span.time = {std::max(span.time.begin, range.begin), std::min(span.time.end, range.end)};
  }
}

Status keep_runs(Session& session, const std::vector<int>& numbers) {
  for (const int number : numbers) {
    if (std::ranges::count(session.runs, number, &StoredRun::number) > 0) continue;
    if (session.runs.empty()) return fail("there is no run {}; the session has no runs", number);
    return fail("there is no run {}; the first is {} and the last is {}", number,
                session.runs.front().number, session.runs.back().number);
  }
  std::erase_if(session.runs,
                [&](const StoredRun& run) { return std::ranges::count(numbers, run.number) == 0; });
  session.sweeps.clear();
  session.comparisons.clear();
  session.programs.clear();
  return {};
}

}  // namespace

Origin local_origin(std::string description) {
  Origin origin{.wattlab_version = WATTLAB_VERSION, .description = std::move(description)};
  if (utsname names{}; ::uname(&names) == 0) {
    origin.host = names.nodename;
    origin.system = fmt::format("{} {} {}", names.sysname, names.release, names.machine);
  }
  return origin;
}

StoredRun stored_run(lab::Job job, const lab::Run& run, TimeRange time) {
  StoredRun stored{.time = time, .job = std::move(job), .run = without_bulk(run)};
  stored.findings = worst_lines(ProfileLevels(run.report.profile, run.source).source);
  stored.run.source = stored.job.experiment.source;
  stored.run.params = stored.job.experiment.params;
  stored.name = lab::run_title(stored.run);
  return stored;
}

StoredSweep stored_sweep(lab::Job job, lab::Sweep sweep, TimeRange time) {
  const lab::Experiment& experiment = job.experiment;
  std::string name = lab::run_title(
      {.source = experiment.source, .entry = experiment.entry, .variant = experiment.variant});
  return {std::move(name), time, std::move(job), std::move(sweep)};
}

StoredComparison stored_comparison(std::span<const lab::NamedJob> jobs,
                                   lab::KernelComparison comparison, TimeRange time) {
  StoredComparison stored{.time = time, .comparison = std::move(comparison)};
  for (const lab::NamedJob& named : jobs) stored.jobs.push_back(named.job);
  return stored;
}

std::optional<TimeRange> extent(const Session& session) {
  std::optional<TimeRange> all;
  for (const DeviceLog& log : session.devices) {
    if (!log.times.empty()) widen(all, {log.times.front(), log.times.back()});
  }
  for (const StoredRun& run : session.runs) widen(all, run.time);
  for (const StoredSweep& sweep : session.sweeps) widen(all, sweep.time);
  for (const StoredComparison& comparison : session.comparisons) widen(all, comparison.time);
  for (const StoredProgram& program : session.programs) widen(all, program.time);
  for (const Note& note : session.notes) widen(all, {note.time, note.time});
  return all;
}

Result<Session> select(Session session, const Selection& selection) {
  if (!selection.range && selection.runs.empty()) return session;
  std::optional<TimeRange> range = selection.range;
  if (!selection.runs.empty()) TRY(keep_runs(session, selection.runs));
  if (!range) {
    for (const StoredRun& run : session.runs) widen(range, run.time);
  }
  const auto is_outside = [&](const auto& event) {
    return event.time.end < range->begin || event.time.begin > range->end;
  };
  if (selection.runs.empty()) std::erase_if(session.runs, is_outside);
  std::erase_if(session.sweeps, is_outside);
  std::erase_if(session.comparisons, is_outside);
  std::erase_if(session.programs, is_outside);
  std::erase_if(session.notes, [&](const Note& note) {
    return note.time < range->begin || note.time > range->end;
  });
  // A run may be shorter than the time between two samples.
  for (DeviceLog& log : session.devices) crop(log, *range, selection.range ? 0 : 1);
  if (!extent(session)) return fail("nothing was recorded in the chosen range");
  return session;
}

}  // namespace wattlab::session
