#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/base/source.h"
#include "core/session/session.h"

namespace wattlab::session {

inline constexpr std::size_t max_log_bytes = std::size_t{1} << 30;
inline constexpr std::size_t max_log_columns = 1024;
inline constexpr std::size_t max_log_devices = 1024;

enum class LogFormat { nvidia_query, nvidia_dmon, wattlab_csv, dcgm_dmon };
/// Such as "nvidia-smi dmon".
std::string_view to_string(LogFormat format);

enum class DateOrder { day_first, month_first, year_first };
enum class DecimalMark { point, comma };
/// Whether a logged power is that of its moment, or the mean over the second before.
enum class PowerReading { instant, mean };

/// What a log may leave unsaid. Messages call each by its flag of `wattlab import`.
struct ImportOptions {
  /// The columns' names with commas between, as `--query-gpu` took them. They replace a header's.
  std::string columns;
  /// The time between a device's samples. It replaces the log's times, but for the first.
  std::optional<Seconds> interval;
  /// The date and time of the first sample, or its date alone.
  std::string start;
  /// How far the log's clock is ahead of UTC. Empty for this process's time zone.
  std::optional<Seconds> utc_offset;
  std::optional<DateOrder> date_order;
  std::optional<DecimalMark> decimal_mark;
  std::optional<PowerReading> power;
  /// How many GPUs take turns, where no column tells them apart.
  std::optional<int> gpus;
  /// Called now and then with the part that is done. False cancels.
  std::function<bool(double fraction)> progress;
};

struct Imported {
  Session session;
  LogFormat format = LogFormat::nvidia_query;
  std::size_t rows = 0;
  /// Warnings about what was left out, and notes about what was assumed. Show them all.
  Diagnostics diagnostics;
};

/// Reads the output of `nvidia-smi --query-gpu`, `nvidia-smi dmon` or `dcgmi dmon`, or Wattlab's
/// own CSV.
Result<Imported> import_log(const Source& log, const ImportOptions& options = {});
Result<Imported> import_file(const fs::path& path, const ImportOptions& options = {});

/// Whether the file's extension is one that logs have: .csv, .tsv, .txt, .log or .dmon.
bool is_log_path(const fs::path& path);
/// "UTC", "Z", "+02:00", "-0500" or "UTC+1".
std::optional<Seconds> parse_utc_offset(std::string_view text);

}  // namespace wattlab::session
