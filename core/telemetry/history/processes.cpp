#include "core/telemetry/history/processes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace wattlab::telemetry {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Each column that the stretch touches gets a bar from 0 to the greatest share in it.
void add_bars(std::vector<TracePoint>& bars, float from, float to, float share) {
  const long first = std::lround(from);
  for (long column = first; column < std::max(std::lround(to), first + 1); ++column) {
    const auto x = static_cast<float>(column);
    if (!bars.empty() && x <= bars.back().x) {
      bars.back().high = std::max(bars.back().high, share);
    } else {
      bars.push_back({x, 0, share, !bars.empty() && x == bars.back().x + 1});
    }
  }
}

}  // namespace

std::vector<ProcessSpan> ProcessSampler::take(const DeviceReport& report, bool follows_gap) {
  // A little under a second, so that reports a second apart never miss it.
  constexpr Seconds period(0.95);
  if (follows_gap) listed_.reset();
  if (report.sample.state == DeviceState::late) return {};
  if (!report.sample.processes) {
    listed_.reset();
    return {};
  }
  if (listed_ && report.time - *listed_ < period) return {};
  const TimeRange time{std::exchange(listed_, report.time).value_or(report.time), report.time};
  std::vector<ProcessSpan> spans;
  for (const ProcessUse& use : *report.sample.processes) spans.push_back({time, use});
  return spans;
}

void ProcessTrack::append(const ProcessSpan& span) {
  if (!rows_.empty() && span.time.end < rows_.back().end) return;
  const ProcessUse& use = span.use;
  const auto [name, is_new] =
      name_numbers_.try_emplace(use.name, static_cast<std::uint32_t>(names_.size()));
  if (is_new) names_.push_back(use.name);
  rows_.push_back(
      {span.time.end, use.memory_bytes ? static_cast<double>(*use.memory_bytes) : no_value,
       static_cast<float>(span.time.length().count()),
       static_cast<float>(use.share ? use.share->value : no_value), use.pid, name->second});
}

void ProcessTrack::drop_before(Timestamp time) {
  while (!rows_.empty() && rows_.front().end < time) rows_.pop_front();
}

ProcessSpan ProcessTrack::span_of(const Row& row) const {
  ProcessSpan span{{row.end - Seconds(row.seconds), row.end}, {row.pid, names_[row.name]}};
  if (row.memory_bytes < 0x1p63) span.use.memory_bytes = std::llround(row.memory_bytes);
  if (!std::isnan(row.share)) span.use.share = Percent(std::round(row.share * 1e3) / 1e3);
  return span;
}

std::vector<ProcessSpan> ProcessTrack::spans() const {
  std::vector<ProcessSpan> all;
  all.reserve(rows_.size());
  for (const Row& row : rows_) all.push_back(span_of(row));
  return all;
}

std::vector<ProcessSummary> ProcessTrack::summarize(TimeRange range, int columns,
                                                    std::size_t most) const {
  const auto first = std::ranges::lower_bound(rows_, range.begin, {}, &Row::end);
  const auto last = std::find_if(first, rows_.end(), [&](const Row& row) {
    return row.end - Seconds(row.seconds) > range.end;
  });
  const std::ranges::subrange rows(first, last);
  const auto key_of = [](const Row& row) {
    return std::uint64_t{row.name} << 32 | static_cast<std::uint32_t>(row.pid);
  };
  const auto within = [&](const Row& row) {
    return TimeRange{std::max(row.end - Seconds(row.seconds), range.begin),
                     std::min(row.end, range.end)};
  };

  std::vector<ProcessSummary> all;
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const Row& row : rows) {
    const TimeRange time = within(row);
    const auto [place, is_new] = places.try_emplace(key_of(row), all.size());
    if (is_new) all.push_back({row.pid, names_[row.name], time});
    ProcessSummary& sum = all[place->second];
    sum.time.end = time.end;
    if (!std::isnan(row.share)) {
      sum.busy = sum.busy.value_or(Seconds()) + time.length() * row.share / 100;
    }
    if (row.memory_bytes < 0x1p63) {
      sum.peak_memory_bytes = std::max<std::uint64_t>(sum.peak_memory_bytes.value_or(0),
                                                      std::llround(row.memory_bytes));
    }
  }

  std::vector<std::pair<std::uint64_t, std::size_t>> order(places.begin(), places.end());
  const auto kept = std::min(std::ssize(order), static_cast<std::ptrdiff_t>(most));
  std::ranges::partial_sort(order, order.begin() + kept, std::greater(), [&](const auto& entry) {
    const ProcessSummary& sum = all[entry.second];
    return std::tuple(sum.busy, sum.peak_memory_bytes, -sum.pid);
  });
  std::vector<ProcessSummary> busiest;
  places.clear();
  for (const auto& [key, place] : std::span(order).first(kept)) {
    places[key] = busiest.size();
    busiest.push_back(std::move(all[place]));
  }
  if (columns <= 0 || range.length() <= Seconds(0)) return busiest;
  const auto column_of = [&](Timestamp time) {
    return static_cast<float>((time - range.begin) / range.length() * columns);
  };
  for (const Row& row : rows) {
    const auto place = places.find(key_of(row));
    if (place == places.end() || std::isnan(row.share)) continue;
    const TimeRange time = within(row);
    add_bars(busiest[place->second].shares, column_of(time.begin), column_of(time.end), row.share);
  }
  return busiest;
}

}  // namespace wattlab::telemetry
