#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/record/run_json.h"
#include "core/session/export/writers.h"

namespace wattlab::session::exporting {
namespace {

using Json = nlohmann::ordered_json;

/// Writes the Trace Event Format, in which tracks are grouped as processes and threads are.
class Trace {
 public:
  explicit Trace(Timestamp start) : start_(start) {}

  /// Gives the group's number.
  int add_group(const std::string& name) {
    const int group = new_number();
    add_name("process_name", group, group, name);
    return group;
  }

  int add_track(int group, const std::string& name) {
    const int track = new_number();
    add_name("thread_name", group, track, name);
    return track;
  }

  void add_slice(int group, int track, const std::string& name, TimeRange time, const Json& args) {
    const long long begin = microseconds(time.begin);
    add_event(fmt::format(R"({{"ph":"X","pid":{},"tid":{},"ts":{},"dur":{},"name":{},"args":{}}})",
                          group, track, begin, std::max(microseconds(time.end) - begin, 0LL),
                          lab::dump_json(name), lab::dump_json(args)));
  }

  void add_mark(int group, int track, const std::string& name, Timestamp time) {
    add_event(fmt::format(R"({{"ph":"i","s":"t","pid":{},"tid":{},"ts":{},"name":{}}})", group,
                          track, microseconds(time), lab::dump_json(name)));
  }

  /// A counter keeps its value until the next, so only changes and the last sample are written.
  void add_counter(int group, const std::string& name, const std::vector<Timestamp>& times,
                   const std::vector<double>& values) {
    const std::string head = fmt::format(R"({{"ph":"C","pid":{0},"tid":{0},"name":{1},"ts":)",
                                         group, lab::dump_json(name));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool repeats = i > 0 && i + 1 < values.size() && values[i] == values[i - 1];
      if (!std::isfinite(values[i]) || repeats) continue;
      add_event(head);
      events_.append(std::to_string(microseconds(times[i]))).append(R"(,"args":{"value":)");
      append_reading(events_, values[i]);
      events_ += "}}";
    }
  }

  std::string finish(const Origin& origin) && {
    Json about;
    about["start"] = rounded_seconds(start_);
    about["host"] = origin.host;
    about["description"] = origin.description;
    events_ += fmt::format("\n],\"otherData\":{}}}\n", lab::dump_json(about));
    return std::move(events_);
  }

 private:
  /// Perfetto takes equal numbers for one thread, even in two processes.
  int new_number() { return ++numbers_; }
  long long microseconds(Timestamp time) const {
    return std::llround((time - start_).count() * 1e6);
  }

  void add_event(std::string_view event) {
    events_.append(events_.ends_with('[') ? "\n" : ",\n").append(event);
  }

  void add_name(std::string_view kind, int group, int track, const std::string& name) {
    add_event(fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{"name":{}}}}})",
                          group, track, kind, lab::dump_json(name)));
  }

  Timestamp start_;
  int numbers_ = 0;
  std::string events_ = R"({"traceEvents":[)";
};

/// A counter cannot be absent, so a slice says where its line means nothing.
std::vector<TimeRange> unknown_stretches(const DeviceLog& device) {
  const auto has_reading = [&](std::size_t sample) {
    return std::ranges::any_of(device.columns,
                               [&](auto& column) { return !std::isnan(column.second[sample]); });
  };
  std::vector<TimeRange> stretches;
  for (std::size_t i = 1; i < device.times.size(); ++i) {
    if (has_reading(i - 1) && has_reading(i) && !std::ranges::binary_search(device.gaps, i))
      continue;
    if (stretches.empty() || stretches.back().end != device.times[i - 1]) {
      stretches.push_back({device.times[i - 1]});
    }
    stretches.back().end = device.times[i];
  }
  return stretches;
}

/// A counter for each, which is 0 while the process is not listed.
void add_processes(Trace& trace, int group, const DeviceLog& device) {
  std::map<std::pair<std::string, int>, std::pair<std::vector<Timestamp>, std::vector<double>>> all;
  for (const auto& [time, use] : device.processes) {
    if (!use.share) continue;
    auto& [times, shares] = all[{use.name, use.pid}];
    if (!times.empty() && time.begin - times.back() < Seconds(1e-3)) {
      times.pop_back();
      shares.pop_back();
    }
    times.insert(times.end(), {time.begin, time.end});
    shares.insert(shares.end(), {use.share->value, 0});
  }
  for (const auto& [process, line] : all) {
    trace.add_counter(group, fmt::format("util_pct of {} ({})", process.first, process.second),
                      line.first, line.second);
  }
}

void add_device(Trace& trace, const DeviceLog& device) {
  const int group = trace.add_group(fmt::format("{} {}", device.info.id, device.info.name));
  for (const auto& [metric, values] : device.columns) {
    trace.add_counter(group, std::string(describe(metric).key), device.times, values);
  }
  add_processes(trace, group, device);
  const std::vector<TimeRange> stretches = unknown_stretches(device);
  if (stretches.empty()) return;
  const int track = trace.add_track(group, "Gaps");
  for (const TimeRange& stretch : stretches) {
    trace.add_slice(group, track, "no readings", stretch, Json::object());
  }
}

/// Slices on one track may not overlap, so each goes to the first that is free.
void add_events(Trace& trace, const Session& session) {
  const int group = trace.add_group("Wattlab");
  std::vector<Json> events = event_records(session);
  std::vector<std::pair<Timestamp, std::size_t>> starts;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].contains("end")) starts.emplace_back(Seconds(events[i]["time"].get<double>()), i);
  }
  std::ranges::sort(starts);
  std::vector<std::pair<int, Timestamp>> busy_until;
  for (const auto& [begin, index] : starts) {
    Json& event = events[index];
    const TimeRange time{begin, Timestamp(Seconds(event["end"].get<double>()))};
    const std::string name = event["name"];
    auto track = std::ranges::find_if(busy_until, [&](auto& t) { return t.second <= time.begin; });
    if (track == busy_until.end())
      track = busy_until.insert(track, {trace.add_track(group, "Runs"), {}});
    track->second = time.end;
    for (const char* key : {"time", "end", "name", "source_text", "entries", "points"})
      event.erase(key);
    trace.add_slice(group, track->first, name, time, event);
  }
  if (session.notes.empty()) return;
  const int track = trace.add_track(group, "Notes");
  for (const Note& note : session.notes) trace.add_mark(group, track, note.text, note.time);
}

/// Slices on one track must nest, so a phase that straddles another's end goes to a further track.
void add_phases(Trace& trace, const StoredProgram& program) {
  const auto& [totals, spans, dropped] = program.usage.phases;
  if (spans.empty()) return;
  struct Track {
    int number;
    /// Of the slices that are open, the innermost last.
    std::vector<Seconds> ends;
  };
  const int group = trace.add_group(fmt::format("Phases of {}", fmt::join(program.command, " ")));
  std::vector<Track> tracks;
  for (const lab::PhaseSpan& span : spans) {
    auto track = tracks.begin();
    for (; track != tracks.end(); ++track) {
      std::vector<Seconds>& ends = track->ends;
      while (!ends.empty() && ends.back() <= span.begin) ends.pop_back();
      if (ends.empty() || span.end <= ends.back()) break;
    }
    if (track == tracks.end()) track = tracks.insert(track, {trace.add_track(group, "Phases")});
    track->ends.push_back(span.end);
    trace.add_slice(group, track->number, totals[span.phase].name, program.time_of(span),
                    Json::object());
  }
}

}  // namespace

std::string trace_json(const Session& session) {
  Trace trace(extent(session).value_or(TimeRange()).begin);
  add_events(trace, session);
  for (const StoredProgram& program : session.programs) add_phases(trace, program);
  for (const DeviceLog& device : session.devices) add_device(trace, device);
  return std::move(trace).finish(session.origin);
}

}  // namespace wattlab::session::exporting
