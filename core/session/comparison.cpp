#include "core/session/comparison.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/record/verdict.h"
#include "core/session/timeline.h"

namespace wattlab::session {
namespace {

struct Entry {
  std::string name;
  Timestamp time;
  lab::Run run;
};

std::vector<Entry> entries_of(const Session& session) {
  std::vector<Entry> entries;
  for (const StoredRun& stored : session.runs) {
    if (stored.run.status == lab::RunStatus::cancelled) continue;
    entries.push_back({stored.name, stored.time.end, stored.run});
  }
  for (const StoredSweep& stored : session.sweeps) {
    for (const lab::Run& point : stored.sweep.points) {
      entries.push_back({stored.name, stored.time.end, point});
    }
  }
  for (const StoredProgram& program : session.programs) {
    if (program.only_phases) continue;
    entries.push_back(
        {fmt::format("{}", fmt::join(program.command, " ")),
         program.time.end,
         {.status = program.exit.succeeded() ? lab::RunStatus::ok : lab::RunStatus::fault,
          .measurement = lab::Measurement{{.median = program.usage.wall_time, .samples = 1}}}});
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
  if (a != nullptr && b != nullptr) {
    pair.time = time_ratio(a->run, b->run);
    pair.energy = energy_ratio(a->run, b->run);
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

bool Pair::went_wrong() const {
  const auto failed = [&](std::size_t side) { return sides[side]->status != lab::RunStatus::ok; };
  return sides[1] && (failed(1) || (sides[0] && failed(0)));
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
          places.try_emplace({entry.name, lab::describe_params(entry.run.params)}, groups.size());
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
