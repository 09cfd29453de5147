#include "core/session/export/export.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/session/export/writers.h"

namespace wattlab::session {
namespace {

struct Writer {
  std::string_view ending;
  DataFormat format;
  std::string (*write)(const Session&);
};

/// The longer endings come first.
constexpr std::array<Writer, 4> writers{{
    {".runs.csv", DataFormat::runs_csv, exporting::runs_csv},
    {".trace.json", DataFormat::trace, exporting::trace_json},
    {".csv", DataFormat::samples_csv, exporting::samples_csv},
    {".json", DataFormat::json, exporting::records_json},
}};

}  // namespace

std::optional<DataFormat> data_format_of(const fs::path& path) {
  const std::string name = to_lower(path.filename().string());
  for (const Writer& writer : writers) {
    if (name.ends_with(writer.ending)) return writer.format;
  }
  return std::nullopt;
}

std::string format_data(const Session& session, DataFormat format) {
  return std::ranges::find(writers, format, &Writer::format)->write(session);
}

Status export_data(const fs::path& path, const Session& session, DataFormat format) {
  return write_file(path, format_data(session, format));
}

}  // namespace wattlab::session
