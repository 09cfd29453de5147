#include "core/session/export/formats.h"

#include "core/base/text.h"
#include "core/session/export/writers.h"

namespace wattlab::session {
namespace {

using enum ExportKind;

constexpr auto formats = std::to_array<ExportFormat>({
    {".html", report, Renderer::html, "Report as &HTML", "Ctrl+E"},
    {".pdf", report, Renderer::pdf, "Report as &PDF", "Ctrl+Shift+E"},
    {".png", chart, Renderer::picture, "Timeline as P&NG"},
    {".svg", chart, Renderer::picture, "Timeline as S&VG"},
    {".csv", data, exporting::samples_csv, "Readings as &CSV"},
    {".runs.csv", data, exporting::runs_csv, "R&esults as CSV"},
    {".processes.csv", data, exporting::processes_csv, "Pr&ocesses as CSV"},
    {".json", data, exporting::records_json, "Everything as &JSON"},
    {".trace.json", data, exporting::trace_json, "&Trace for Perfetto", "", true},
});

}  // namespace

std::span<const ExportFormat> export_formats() { return formats; }

Result<ExportFormat> export_format(const fs::path& output) {
  const std::string name = to_lower(output.filename().string());
  const ExportFormat* longest = nullptr;
  for (const ExportFormat& format : formats) {
    if (!name.ends_with(format.suffix)) continue;
    if (longest == nullptr || format.suffix.ends_with(longest->suffix)) longest = &format;
  }
  if (longest != nullptr) return *longest;
  return fail(Location{output}, "the name must end in {}", describe_export_formats());
}

std::string suffixes_of(ExportKind kind) {
  std::string list;
  for (const ExportFormat& format : formats) {
    if (format.kind == kind) list.append(list.empty() ? "" : " or ").append(format.suffix);
  }
  return list;
}

std::string describe_export_formats() {
  return fmt::format("{} for a report; {} for a chart; {} for data", suffixes_of(report),
                     suffixes_of(chart), suffixes_of(data));
}

}  // namespace wattlab::session
