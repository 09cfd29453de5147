#pragma once

#include <cstdint>
#include <stop_token>

#include "core/session/session.h"

namespace wattlab::session {

inline constexpr std::string_view file_extension = ".wattlab";
/// The highest that this release writes. It reads this and every earlier one.
inline constexpr int format_version = 2;

/// By its extension, in any letter case.
bool is_session_path(const fs::path& path);

/// Reads what has been committed so far, even while another program records.
Result<Session> load(const fs::path& path);
/// The file is replaced whole or not at all. The caller asks before overwriting.
Status save(const fs::path& path, const Session& session, const std::stop_token& stop = {});

/// Changes whenever the file, or its log, is written.
using Stamp = std::array<std::pair<fs::file_time_type, std::uintmax_t>, 2>;
Stamp stamp_of(const fs::path& path);

/// How far a file has been read.
struct Bookmark {
  /// Tells the file from one that has replaced it.
  std::string identity;
  std::int64_t last_sample = 0;
  std::int64_t last_process = 0;
};

/// For following a recording: `earlier` with what the file has gained since `bookmark`, which is
/// moved on. If the file has been replaced, it is read afresh and the identity changes.
Result<Session> load_more(const fs::path& path, Session earlier, Bookmark& bookmark);

}  // namespace wattlab::session
