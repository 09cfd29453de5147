#include "core/telemetry/history/track.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace wattlab::telemetry {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr double time_resolution = 1e-4;

double seconds_of(Timestamp time) { return time.time_since_epoch().count(); }

/// With what the allocator adds.
std::size_t cost_of(const PackedColumn& column) {
  return sizeof column + 10 + (column.bytes() == 0 ? 0 : column.bytes() + 16);
}

/// Gathers samples, in order of time, into the columns of a chart.
class TraceBuilder {
 public:
  TraceBuilder(TimeRange range, int columns)
      : begin_(seconds_of(range.begin)),
        scale_(columns / range.length().count()),
        columns_(columns) {
    points_.reserve(static_cast<std::size_t>(columns) + 3);
  }

  bool done() const { return done_; }
  /// Whether all from `first` to `last` may be drawn at one place.
  bool is_narrow(double first, double last) const { return (last - first) * scale_ <= 2.5; }

  void add(double time, Bounds bounds) {
    const double x = (time - begin_) * scale_;
    if (x >= column_end_ || std::isnan(bounds.low)) return start_point(x, bounds);
    points_.back().low = std::min(points_.back().low, static_cast<float>(bounds.low));
    points_.back().high = std::max(points_.back().high, static_cast<float>(bounds.high));
    joined_ = true;
  }

  void add_block(const PackedColumn& times, const PackedColumn& values) {
    const Bounds span = times.bounds();
    if (is_narrow(span.low, span.high)) return add((span.low + span.high) / 2, values.bounds());
    if (values.is_constant() && span.low >= begin_ && (span.high - begin_) * scale_ <= columns_) {
      add(span.low, values.bounds());
      return add(span.high, values.bounds());
    }
    for (std::size_t group = 0; group < block_rows / group_rows && !done_; ++group) {
      const Bounds part = times.group_bounds(group);
      if (is_narrow(part.low, part.high)) {
        add((part.low + part.high) / 2, values.group_bounds(group));
        continue;
      }
      for (std::size_t row = group * group_rows; row < (group + 1) * group_rows; ++row) {
        const double value = values[row];
        add(times[row], {value, value});
      }
    }
  }

  std::vector<TracePoint> take() { return std::move(points_); }

 private:
  static constexpr double no_column = -std::numeric_limits<double>::infinity();

  void start_point(double x, Bounds bounds) {
    if (done_) return;
    done_ = x > columns_;
    if (x < 0) points_.clear();
    const bool was_joined = std::exchange(joined_, !std::isnan(bounds.low));
    if (!joined_) return;
    points_.push_back({static_cast<float>(x), static_cast<float>(bounds.low),
                       static_cast<float>(bounds.high), was_joined && !points_.empty()});
    column_end_ = x < 0 || done_ ? no_column : static_cast<int>(x) + 1;
  }

  double begin_;
  double scale_;
  double columns_;
  /// Samples before this belong to the last point.
  double column_end_ = no_column;
  bool joined_ = false;
  bool done_ = false;
  std::vector<TracePoint> points_;
};

/// Sums the trapezoids between samples that lie within a range.
class Integrator {
 public:
  Integrator(double begin, double end) : begin_(begin), end_(end) {}

  void add(double time, double value) {
    const double from = std::max(time_, begin_);
    const double to = std::min(time, end_);
    if (to > from && !std::isnan(value_) && !std::isnan(value)) {
      const double slope = (value - value_) / (time - time_);
      const double first = value_ + slope * (from - time_);
      const double last = value_ + slope * (to - time_);
      include((first + last) / 2 * (to - from), to - from, std::max(first, last), last - first);
    }
    skip_to(time, value);
  }
  void skip_to(double time, double value) {
    time_ = time;
    value_ = value;
  }
  void include(double integral, double covered, double peak, double rise) {
    if (covered <= 0) return;
    sum_.peak = sum_.covered.count() > 0 ? std::max(sum_.peak, peak) : peak;
    sum_.integral += integral;
    sum_.rise += rise;
    sum_.covered += Seconds(covered);
  }

  const Summary& sum() const { return sum_; }

 private:
  double begin_;
  double end_;
  double time_ = 0;
  double value_ = no_value;
  Summary sum_;
};

}  // namespace

bool Track::append(Timestamp time, const Reading& reading) {
  const double seconds = seconds_of(time);
  if (!std::isfinite(seconds) || (row_count() > 0 && seconds < last_time_)) return false;
  for (const MetricInfo& info : metrics()) {
    const std::optional<double> value = reading[info.metric];
    std::unique_ptr<Column>& target = columns_[static_cast<std::size_t>(info.metric)];
    if (!target && value) {
      target = std::make_unique<Column>();
      target->blocks.resize(times_.size());
      target->open.fill(no_value);
      bytes_ += times_.size() * cost_of({});
    }
    if (target) target->open[open_count_] = value.value_or(no_value);
  }
  open_times_[open_count_] = last_time_ = seconds;
  if (++open_count_ == block_rows) seal();
  return true;
}

void Track::interrupt() {
  if (row_count() > 0) append(Timestamp(Seconds(last_time_)), {});
}

void Track::seal() {
  bytes_ += cost_of(times_.emplace_back(open_times_, time_resolution, 32));
  for (const MetricInfo& info : metrics()) {
    Column* target = columns_[static_cast<std::size_t>(info.metric)].get();
    if (target == nullptr) continue;
    Integrator whole(open_times_.front(), open_times_.back());
    for (std::size_t row = 0; row < block_rows; ++row) {
      whole.add(open_times_[row], target->open[row]);
    }
    // Twelve bits are finer than any chart; power gets more, since it is summed into joules.
    const int max_bits = info.metric == Metric::power ? 16 : 12;
    target->blocks.push_back({PackedColumn(target->open, info.resolution, max_bits),
                              static_cast<float>(whole.sum().integral),
                              static_cast<float>(whole.sum().covered.count()),
                              static_cast<float>(whole.sum().rise)});
    bytes_ += cost_of(target->blocks.back().values);
  }
  open_count_ = 0;
}

std::optional<TimeRange> Track::extent() const {
  if (row_count() == 0) return std::nullopt;
  return TimeRange{Timestamp(Seconds(time_at(0))), Timestamp(Seconds(last_time_))};
}

std::optional<Timestamp> Track::oldest_block_end() const {
  if (times_.empty()) return std::nullopt;
  return Timestamp(Seconds(times_.front().bounds().high));
}

void Track::drop_oldest() {
  bytes_ -= cost_of(times_.front());
  times_.erase(times_.begin());
  dropped_rows_ += block_rows;
  for (const std::unique_ptr<Column>& target : columns_) {
    if (!target) continue;
    bytes_ -= cost_of(target->blocks.front().values);
    target->blocks.erase(target->blocks.begin());
  }
}

std::size_t Track::block_at(double time) const {
  const auto next = std::ranges::partition_point(
      times_, [&](const PackedColumn& times) { return times.bounds().low <= time; });
  return next == times_.begin() ? 0 : static_cast<std::size_t>(next - times_.begin()) - 1;
}

double Track::time_at(std::size_t row) const {
  const std::size_t block = row / block_rows;
  return block < times_.size() ? times_[block][row % block_rows] : open_times_[row % block_rows];
}

double Track::value_at(const Column& source, std::size_t row) const {
  const std::size_t block = row / block_rows;
  return block < times_.size() ? source.blocks[block].values[row % block_rows]
                               : source.open[row % block_rows];
}

std::vector<TracePoint> Track::trace(Metric metric, TimeRange range, int columns) const {
  const Column* source = column(metric);
  if (source == nullptr || columns <= 0 || !(range.end > range.begin)) return {};
  TraceBuilder builder(range, columns);
  const auto first = static_cast<std::ptrdiff_t>(block_at(seconds_of(range.begin)));
  auto block = source->blocks.begin() + first;
  for (auto times = times_.begin() + first; times != times_.end() && !builder.done(); ++times) {
    builder.add_block(*times, (block++)->values);
  }
  for (std::size_t row = 0; row < open_count_ && !builder.done(); ++row) {
    builder.add(open_times_[row], {source->open[row], source->open[row]});
  }
  return builder.take();
}

std::optional<Summary> Track::summarize(Metric metric, TimeRange range) const {
  const Column* source = column(metric);
  if (source == nullptr) return std::nullopt;
  const double begin = seconds_of(range.begin);
  const double end = seconds_of(range.end);
  Integrator integrator(begin, end);
  for (std::size_t row = block_at(begin) * block_rows; row < row_count(); ++row) {
    const double time = time_at(row);
    integrator.add(time, value_at(*source, row));
    if (time > end) break;
    const std::size_t index = row / block_rows;
    if (row % block_rows == 0 && index < times_.size() && time >= begin &&
        times_[index].bounds().high <= end) {
      const Block& block = source->blocks[index];
      integrator.include(block.integral, block.covered, block.values.bounds().high, block.rise);
      row += block_rows - 1;
      integrator.skip_to(time_at(row), value_at(*source, row));
    }
  }
  return integrator.sum().covered.count() > 0 ? std::optional(integrator.sum()) : std::nullopt;
}

Reading Track::reading_at(Timestamp time) const {
  const double seconds = seconds_of(time);
  if (row_count() == 0 || seconds < time_at(0) || seconds > last_time_) return {};
  std::size_t before = block_at(seconds) * block_rows;
  while (before + 1 < row_count() && time_at(before + 1) <= seconds) ++before;
  const std::size_t next =
      time_at(before) == seconds ? before : std::min(before + 1, row_count() - 1);
  const bool next_is_nearer = time_at(next) - seconds < seconds - time_at(before);
  Reading reading;
  for (const MetricInfo& info : metrics()) {
    const Column* source = column(info.metric);
    if (source == nullptr) continue;
    const double first = value_at(*source, before);
    const double second = value_at(*source, next);
    if (!std::isnan(first) && !std::isnan(second)) {
      reading.set(info.metric, next_is_nearer ? second : first);
    }
  }
  return reading;
}

std::vector<Row> Track::rows(std::size_t& next, std::size_t count) const {
  const std::size_t first = std::max(next, dropped_rows_) - dropped_rows_;
  std::vector<Row> found(std::min(count, row_count() - first));
  for (std::size_t i = 0; i < found.size(); ++i) {
    found[i].time = Timestamp(Seconds(time_at(first + i)));
    for (const MetricInfo& info : metrics()) {
      const Column* source = column(info.metric);
      if (source != nullptr) found[i].reading.set(info.metric, value_at(*source, first + i));
    }
  }
  next = dropped_rows_ + first + found.size();
  return found;
}

}  // namespace wattlab::telemetry
