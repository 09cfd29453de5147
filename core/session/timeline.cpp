#include "core/session/timeline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace wattlab::session {
namespace {

using telemetry::Metric;
using telemetry::Reading;
using telemetry::Row;

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Gives the history the samples from `first` on, some at a time so that charts can draw meanwhile.
void show_samples(const DeviceLog& log, std::size_t first, telemetry::History& history) {
  constexpr std::size_t rows_at_once = 1024;
  telemetry::DeviceReport latest{.info = log.info, .sample = {.absences = log.absences}};
  auto gap = std::ranges::lower_bound(log.gaps, first);
  std::vector<Row> rows;
  std::size_t next = first;
  do {
    rows.clear();
    for (; next < log.times.size() && rows.size() < rows_at_once; ++next) {
      if (gap != log.gaps.end() && *gap == next) {
        if (next > 0) rows.push_back({log.times[next - 1]});
        ++gap;
      }
      Row& row = rows.emplace_back(Row{log.times[next]});
      for (const auto& [metric, values] : log.columns) row.reading.set(metric, values[next]);
    }
    if (!rows.empty()) {
      latest.time = rows.back().time;
      latest.sample.reading = rows.back().reading;
    }
    history.record(latest, rows);
  } while (next < log.times.size());
}

bool is_empty(const Reading& reading) {
  return std::ranges::none_of(telemetry::metrics(),
                              [&](const auto& info) { return reading[info.metric].has_value(); });
}

/// Without the digits that only come from the history's packing.
void round_to_resolution(DeviceLog& log) {
  for (auto& [metric, values] : log.columns) {
    const double scale = std::round(1 / std::min(telemetry::describe(metric).resolution, 1.0));
    for (double& value : values) value = std::round(value * scale) / scale;
  }
}

DeviceLog log_of(const telemetry::History& history, const telemetry::DeviceReport& device) {
  DeviceLog log{.info = device.info, .absences = device.sample.absences};
  bool follows_gap = false;
  history.read(device.info.key(), [&](std::span<const Row> rows) {
    for (const auto& [time, reading] : rows) {
      const bool repeats = !log.times.empty() && time - log.times.back() < Seconds(1e-6);
      if (repeats && is_empty(reading)) {
        follows_gap = true;
      } else {
        append(log, repeats ? log.times.back() : time, reading, std::exchange(follows_gap, false));
      }
    }
  });
  round_to_resolution(log);
  log.processes = history.process_spans(device.info.key());
  return log;
}

std::string label_of(const Command& command) {
  return command.empty() ? "program" : fs::path(command.front()).filename().string();
}

}  // namespace

void PhaseBands::show(const StoredProgram& program, telemetry::History& history) {
  // The longest spans change as a program runs, and a band that is drawn stays. Once there are
  // many, only long ones are added, so that a flood does not push the runs' bands out of the
  // history.
  constexpr Seconds worth_a_band_in_a_flood{1};
  const auto& [totals, spans, dropped] = program.usage.phases;
  for (const lab::PhaseSpan& span : spans) {
    const TimeRange time = program.time_of(span);
    auto known = shown_.find(span.serial);
    if (known == shown_.end()) {
      if (shown_.size() >= lab::max_phase_spans && span.end - span.begin < worth_a_band_in_a_flood)
        continue;
      const Shown fresh{history.begin_band(totals[span.phase].name, time.begin), Seconds::min()};
      known = shown_.emplace(span.serial, fresh).first;
    }
    if (std::exchange(known->second.end, span.end) == span.end) continue;
    // A band of no length is a note.
    history.end_band(known->second.band, std::max(time.end, time.begin + Seconds(1e-6)), true);
  }
}

Timeline::Timeline()
    : history_(std::make_shared<telemetry::History>(
          telemetry::HistoryLimits{Seconds::max(), std::numeric_limits<std::size_t>::max()})) {}

Timeline::Timeline(const Session& session) : Timeline() { extend(session); }

void Timeline::extend(const Session& session) {
  for (const DeviceLog& log : session.devices) {
    const auto [shown, is_new] = samples_shown_.try_emplace(log.info.key());
    if (is_new || shown->second < log.times.size()) show_samples(log, shown->second, *history_);
    shown->second = log.times.size();
    const std::size_t first = std::exchange(processes_shown_[log.info.key()], log.processes.size());
    if (first < log.processes.size())
      history_->record(log.info.key(), std::span(log.processes).subspan(first));
  }
  add_bands(session);
}

void Timeline::add_bands(const Session& session) {
  struct Fresh {
    std::string label;
    TimeRange time;
    bool succeeded = true;
    std::optional<telemetry::BandId>* keep_in = nullptr;
  };
  std::vector<Fresh> fresh;
  for (const StoredRun& run : session.runs) {
    if (!runs_shown_.insert(run.number).second) continue;
    fresh.push_back({run.name, run.time, run.run.status == lab::RunStatus::ok});
  }
  for (const StoredSweep& sweep : session.sweeps) {
    const std::string label = "sweep of " + sweep.name;
    const auto [shown, is_new] = sweep_bands_.try_emplace({sweep.time.begin, label});
    if (is_new) {
      fresh.push_back({.label = label, .time = sweep.time, .keep_in = &shown->second});
    } else if (shown->second) {
      history_->end_band(*shown->second, sweep.time.end, true);
    }
  }
  auto& [comparisons, notes] = events_shown_;
  for (; comparisons < session.comparisons.size(); ++comparisons) {
    const StoredComparison& held = session.comparisons[comparisons];
    fresh.push_back({held.comparison.title(), held.time, held.comparison.all_right()});
  }
  for (const StoredProgram& program : session.programs) {
    if (!phase_bands_.try_emplace(program.time.begin).second || program.only_phases) continue;
    fresh.push_back({label_of(program.command), program.time, program.exit.succeeded()});
  }
  for (; notes < session.notes.size(); ++notes) {
    const auto& [time, text] = session.notes[notes];
    fresh.push_back({text.substr(0, text.find('\n')), {time, time}});
  }
  std::ranges::sort(fresh, {}, [](const Fresh& band) { return band.time.begin; });
  for (Fresh& band : fresh) {
    const telemetry::BandId id = history_->begin_band(std::move(band.label), band.time.begin);
    history_->end_band(id, band.time.end, band.succeeded);
    if (band.keep_in != nullptr) *band.keep_in = id;
  }
  for (const StoredProgram& program : session.programs) {
    phase_bands_[program.time.begin].show(program, *history_);
  }
}

std::vector<DeviceLog> device_logs(const telemetry::History& history) {
  std::vector<DeviceLog> logs;
  for (const telemetry::DeviceReport& device : history.devices()) {
    logs.push_back(log_of(history, device));
  }
  return logs;
}

void append(std::vector<DeviceLog>& logs, const telemetry::Tick& tick) {
  for (const auto& [info, time, sample] : tick.devices) {
    auto log = std::ranges::find(logs, info.key(), [](auto& known) { return known.info.key(); });
    if (log == logs.end()) log = logs.emplace(log);
    log->info = info;
    // A late sample has no readings, but after a gap its empty row keeps the two sides apart.
    if (sample.state == telemetry::DeviceState::late && !tick.follows_gap) continue;
    if (!log->times.empty() && time < log->times.back()) continue;
    log->absences = sample.absences;
    append(*log, time, sample.reading, tick.follows_gap);
  }
}

void append(DeviceLog& log, Timestamp time, const Reading& reading, bool follows_gap) {
  if (follows_gap) log.gaps.push_back(log.times.size());
  auto column = log.columns.begin();
  for (const telemetry::MetricInfo& info : telemetry::metrics()) {
    const std::optional<double> value = reading[info.metric];
    if (column == log.columns.end() || column->first != info.metric) {
      if (!value) continue;
      column = log.columns.try_emplace(column, info.metric, log.times.size(), no_value);
    }
    (column++)->second.push_back(value.value_or(no_value));
  }
  log.times.push_back(time);
}

std::optional<telemetry::Summary> summarize(const DeviceLog& log, Metric metric) {
  const auto column = log.columns.find(metric);
  if (column == log.columns.end()) return std::nullopt;
  const std::vector<double>& values = column->second;
  telemetry::Summary sum{.peak = no_value};
  for (std::size_t row = 0; row < values.size(); ++row) {
    sum.peak = std::fmax(sum.peak, values[row]);
    if (row == 0 || std::ranges::binary_search(log.gaps, row)) continue;
    const double mean = (values[row - 1] + values[row]) / 2;
    if (std::isnan(mean)) continue;
    const Seconds step = log.times[row] - log.times[row - 1];
    sum.covered += step;
    sum.integral += mean * step.count();
    sum.rise += values[row] - values[row - 1];
  }
  if (metric == Metric::power) sum.undo_averaging(log.info.power_window);
  return sum.covered > Seconds(0) ? std::optional(sum) : std::nullopt;
}

}  // namespace wattlab::session
