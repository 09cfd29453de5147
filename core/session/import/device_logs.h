#pragma once

#include <unordered_map>

#include "core/session/import/losses.h"
#include "core/session/import/numbers.h"
#include "core/session/import/samples.h"
#include "core/session/import/stamp.h"

namespace wattlab::session::importing {

/// Reads the cells of rows, and sorts their readings by device.
class DeviceLogs {
 public:
  /// The reader of the log's lines changes `columns` and `cells` as it goes.
  DeviceLogs(const Source& log, const ImportOptions& options, const Columns& columns,
             const Cells& cells, const NumberReader& numbers, bool reads_stamps, Losses& losses)
      : log_(log),
        options_(options),
        columns_(columns),
        cells_(cells),
        numbers_(numbers),
        reads_stamps_(reads_stamps),
        losses_(losses) {}

  /// Of the present row. Empty if there is no such column.
  std::string_view cell(Label label) const;
  /// Adds the present row, which must have a cell for each column.
  Status add_row();
  /// Where GPUs take turns, the next row is the first GPU's.
  void restart_turns();
  /// A row may have been lost at `cell`, so that the turns are in doubt.
  void note_break(std::string_view cell);

  const std::vector<RowMark>& rows() const { return rows_; }
  /// Whether a GPU's rows have had this cell for its number or name.
  bool has_gpu(std::string_view cell) const { return by_cell_.contains(cell); }
  Samples take();

 private:
  /// A device, and what its first row said of it.
  struct Gpu {
    DeviceLog log;
    std::size_t samples = 0;
    std::string_view name;
    std::string_view uuid;
    std::array<std::vector<double>, telemetry::metric_count> columns;
    /// What stood last in place of each reading.
    std::array<std::string_view, telemetry::metric_count> excuses;
    LeftOutByMetric absent;
    /// Its readings of power that may be means, less those that are not.
    std::ptrdiff_t averaged_lead = 0;
  };

  bool is_own() const { return columns_.format == LogFormat::wattlab_csv; }
  Location place(std::string_view cell) const { return locate(log_, cell); }
  std::string text(Label label) const;
  Result<std::optional<Stamp>> read_stamp(std::string_view first);
  Result<Seconds> read_power_window() const;
  Result<telemetry::Reading> read_reading();
  Result<std::size_t> find_gpu();
  std::size_t find_gpu_by_turn();
  Result<std::size_t> find_named_gpu(Label identity);
  void add_gpu(std::string id);
  void count_unreadable(const Gpu& gpu);
  DeviceLog log_of(Gpu& gpu) const;

  const Source& log_;
  const ImportOptions& options_;
  const Columns& columns_;
  const Cells& cells_;
  const NumberReader& numbers_;
  bool reads_stamps_;
  Losses& losses_;

  std::string joined_;
  bool may_be_averaged_ = false;
  /// The first line of text that follows a row.
  std::optional<std::string_view> break_in_rows_;
  std::vector<Gpu> gpus_;
  std::unordered_map<std::string_view, std::size_t> by_cell_;
  std::vector<RowMark> rows_;
  std::size_t turn_ = 0;
  bool assumes_one_gpu_ = false;
};

}  // namespace wattlab::session::importing
