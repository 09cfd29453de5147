#pragma once

#include <stop_token>

#include "core/session/export/formats.h"

namespace wattlab::session {

struct ExportOptions {
  /// Heads a report.
  std::string title;
  /// What a picture shows, such as "timing:3"; empty for the timeline.
  std::string chart;
  /// Whether a report, a picture or a trace shows host names and command lines.
  bool identify = false;
};

/// Writes a report, a picture or data, and replaces the file whole or not at all. `wattlab-gui`
/// draws reports and pictures, in a process of its own that needs no display.
Status export_session(Session session, const fs::path& output, const ExportOptions& options,
                      const std::stop_token& stop);
/// The same for the whole of a stored session.
Status export_file(const fs::path& stored, const fs::path& output, const ExportOptions& options,
                   const std::stop_token& stop);

/// "1,4-6".
Result<std::vector<int>> parse_run_numbers(std::string_view text);
/// ", runs 1, 4–6" or ", from 10 s to 20 s", to follow a title. Nothing for the whole.
std::string describe_selection(const Selection& selection, Timestamp start);

}  // namespace wattlab::session
