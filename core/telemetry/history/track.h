#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "core/telemetry/history/history.h"
#include "core/telemetry/history/packed_column.h"

namespace wattlab::telemetry {

/// One device's samples: packed blocks, then the rows that do not yet fill one.
class Track {
 public:
  /// An empty reading is a gap. False, and nothing added, if `time` is before the last row.
  bool append(Timestamp time, const Reading& reading);
  /// Adds a gap after the last row.
  void interrupt();

  std::optional<TimeRange> extent() const;
  /// The end of the block that drop_oldest() would drop.
  std::optional<Timestamp> oldest_block_end() const;
  void drop_oldest();
  std::size_t bytes() const { return bytes_; }

  // As in History.
  bool has(Metric metric) const { return column(metric) != nullptr; }
  std::vector<TracePoint> trace(Metric metric, TimeRange range, int columns) const;
  std::optional<Summary> summarize(Metric metric, TimeRange range) const;
  Reading reading_at(Timestamp time) const;
  /// Up to `count` rows from `next`, which is moved on. It counts dropped rows too.
  std::vector<Row> rows(std::size_t& next, std::size_t count) const;

 private:
  using Rows = std::array<double, block_rows>;
  struct Block {
    PackedColumn values;
    /// From its first row to its last.
    float integral = 0;
    float covered = 0;
    float rise = 0;
  };
  struct Column {
    std::vector<Block> blocks;
    Rows open;
  };

  const Column* column(Metric metric) const {
    return columns_[static_cast<std::size_t>(metric)].get();
  }
  void seal();
  /// The last block that begins no later than `time`, or the first.
  std::size_t block_at(double time) const;
  // Rows count through the blocks and on into the open ones.
  std::size_t row_count() const { return times_.size() * block_rows + open_count_; }
  double time_at(std::size_t row) const;
  double value_at(const Column& column, std::size_t row) const;

  std::vector<PackedColumn> times_;
  Rows open_times_{};
  std::size_t open_count_ = 0;
  double last_time_ = 0;
  /// Null for a metric that has never had a value.
  std::array<std::unique_ptr<Column>, metric_count> columns_;
  std::size_t bytes_ = 0;
  std::size_t dropped_rows_ = 0;
};

}  // namespace wattlab::telemetry
