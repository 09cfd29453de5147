#pragma once

#include <optional>
#include <string>

#include "core/session/session.h"

namespace wattlab::session {

/// What other programs read. docs/logs.md describes each.
enum class DataFormat {
  /// `.csv`: a row for each sample of each device.
  samples_csv,
  /// `.runs.csv`: a row for each run, sweep point, side of a comparison and measured program.
  runs_csv,
  /// `.json`: one list of records.
  json,
  /// `.trace.json`: for Perfetto.
  trace,
};

/// By the end of the file's name, in any letter case.
std::optional<DataFormat> data_format_of(const fs::path& path);

/// The same in every locale.
std::string format_data(const Session& session, DataFormat format);
/// The file is replaced whole or not at all. The caller asks before overwriting.
Status export_data(const fs::path& path, const Session& session, DataFormat format);

}  // namespace wattlab::session
