#include "core/session/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/lab/measure/describe.h"
#include "core/session/timeline.h"

namespace wattlab::session {
namespace {

struct Entry {
  std::string name;
  Timestamp time;
  lab::Run run;
};

/// With no known scatter, no difference in its time is clear.
lab::Measurement measurement_of(Seconds time, std::optional<double> error, int samples) {
  lab::Measurement measured{
      {.median = time, .samples = samples, .quartiles = {{}, Seconds::max()}}};
  if (error) {
    measured.time.interval = {time * (1 - *error), time * (1 + *error)};
    measured.time.quartiles = *measured.time.interval;
  }
  return measured;
}

lab::Run run_of(const StoredSweep& stored, const lab::SweepPoint& point) {
  lab::Run run{.status = point.status,
               .device = stored.sweep.device.id,
               .device_name = stored.sweep.device.name,
               .params = stored.job.experiment.params};
  for (const auto& [name, value] : point.params) run.params[name] = value;
  if (const auto& figures = point.figures) {
    run.measurement = measurement_of(figures->time, figures->time_error, figures->samples);
    if (figures->energy) run.measurement->energy = {*figures->energy, figures->energy_error};
  }
  return run;
}

std::vector<Entry> entries_of(const Session& session) {
  std::vector<Entry> entries;
  for (const StoredRun& stored : session.runs) {
    if (stored.run.status == lab::RunStatus::cancelled) continue;
    entries.push_back({stored.name, stored.time.end, stored.run});
  }
  for (const StoredSweep& stored : session.sweeps) {
    for (const lab::SweepPoint& point : stored.sweep.points) {
      entries.push_back({stored.name, stored.time.end, run_of(stored, point)});
    }
  }
  for (const StoredProgram& program : session.programs) {
    entries.push_back(
        {fmt::format("{}", fmt::join(program.command, " ")),
         program.time.end,
         {.status = program.exit.succeeded() ? lab::RunStatus::ok : lab::RunStatus::fault,
          .measurement = measurement_of(program.usage.wall_time, std::nullopt, 1)}});
  }
  return entries;
}

/// A source that does not compile has no entry to be named after.
void name_after_twins(std::vector<Entry>& entries, const std::vector<Entry>& others) {
  std::map<fs::path, std::string> names;
  for (const Entry& other : others) {
    if (!other.run.entry.empty()) names[fs::path(other.run.source).filename()] = other.name;
  }
  for (Entry& entry : entries) {
    if (entry.run.status == lab::RunStatus::ok || !entry.run.entry.empty()) continue;
    const auto twin = names.find(fs::path(entry.run.source).filename());
    if (twin != names.end()) entry.name = twin->second;
  }
}

bool displaces(const Entry& entry, const Entry& other) {
  const auto weight = [](const Entry& one) {
    return std::pair(one.run.measurement || one.run.status != lab::RunStatus::ok, one.time);
  };
  return weight(entry) >= weight(other);
}

/// All of one name and parameters: for each session, the one that counts on each device.
using Group = std::array<std::map<std::string, Entry>, 2>;

Pair pair_of(const Entry* a, const Entry* b) {
  const Entry& either = a != nullptr ? *a : *b;
  Pair pair{either.name, either.run.params};
  if (a != nullptr) pair.sides[0] = a->run;
  if (b != nullptr) pair.sides[1] = b->run;
  if (a != nullptr && b != nullptr && !pair.went_wrong()) {
    pair.time = change_in_time(a->run, b->run);
    pair.energy = change_in_energy(a->run, b->run);
  }
  return pair;
}

void add_pairs(const Group& group, std::vector<Pair>& pairs) {
  const auto& [a, b] = group;
  if (a.size() == 1 && b.size() == 1) {
    return pairs.push_back(pair_of(&a.begin()->second, &b.begin()->second));
  }
  for (const auto& [device, entry] : a) {
    pairs.push_back(pair_of(&entry, b.contains(device) ? &b.at(device) : nullptr));
  }
  for (const auto& [device, entry] : b) {
    if (!a.contains(device)) pairs.push_back(pair_of(nullptr, &entry));
  }
}

void add_devices(const Session& session, std::size_t side, std::vector<DevicePair>& pairs) {
  for (const DeviceLog& log : session.devices) {
    auto pair = std::ranges::find_if(pairs, [&](const DevicePair& known) {
      return known.id == log.info.id && !known.sides[side];
    });
    if (pair == pairs.end()) pair = pairs.insert(pair, {log.info.id});
    pair->sides[side] = {log.info.name, summarize(log, telemetry::Metric::power)};
  }
}

}  // namespace

std::optional<Change> change_in_time(const lab::Run& baseline, const lab::Run& run) {
  if (!baseline.measurement || !run.measurement) return std::nullopt;
  const lab::Timing& before = baseline.measurement->time;
  const lab::Timing& now = run.measurement->time;
  if (before.median <= Seconds(0)) return std::nullopt;
  // Two runs differ by more than their intervals suggest, so the wider quartiles decide.
  const bool apart =
      now.quartiles.low > before.quartiles.high || now.quartiles.high < before.quartiles.low;
  return Change{now.median / before.median, apart};
}

std::optional<Change> change_in_energy(const lab::Run& baseline, const lab::Run& run) {
  if (!baseline.measurement || !run.measurement) return std::nullopt;
  const std::optional<lab::Energy>& before = baseline.measurement->energy;
  const std::optional<lab::Energy>& now = run.measurement->energy;
  if (!before || !now || before->per_launch <= Joules(0)) return std::nullopt;
  return Change{
      now->per_launch / before->per_launch,
      std::abs((now->per_launch - before->per_launch).value) > (now->error + before->error).value};
}

std::string to_string(Change change) {
  const std::string size = change.ratio >= 3 ? fmt::format("×{:.1f}", change.ratio)
                                             : (change.ratio < 1 ? "−" : "+") +
                                                   lab::format_percent(std::abs(change.ratio - 1));
  return (change.clear ? "" : "≈ ") + size;
}

std::string describe_params(const lab::Params& params) {
  std::string text;
  for (const auto& [name, value] : params) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, lab::to_string(value));
  }
  return text;
}

bool Pair::went_wrong() const {
  const auto failed = [&](std::size_t side) { return sides[side]->status != lab::RunStatus::ok; };
  return sides[1] && (failed(1) || (sides[0] && failed(0)));
}

bool Pair::is_slower_by(Percent limit) const {
  return time && time->clear && time->ratio > 1 + limit.value / 100;
}

SessionComparison compare(const Session& a, const Session& b) {
  SessionComparison comparison;
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  std::array entries{entries_of(a), entries_of(b)};
  for (const std::size_t side : {0, 1}) name_after_twins(entries[side], entries[1 - side]);
  for (const std::size_t side : {0, 1}) {
    const Session& session = side == 0 ? a : b;
    for (const Entry& entry : entries[side]) {
      const auto [place, is_new] =
          places.try_emplace({entry.name, describe_params(entry.run.params)}, groups.size());
      if (is_new) groups.emplace_back();
      Entry& kept = groups[place->second][side].try_emplace(entry.run.device, entry).first->second;
      if (displaces(entry, kept)) kept = entry;
    }
    add_devices(session, side, comparison.devices);
  }
  for (const Group& group : groups) add_pairs(group, comparison.pairs);
  return comparison;
}

}  // namespace wattlab::session
