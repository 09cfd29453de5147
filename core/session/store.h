#pragma once

#include "core/session/session.h"

namespace wattlab::session {

inline constexpr std::string_view file_extension = ".wattlab";

/// By its extension, in any letter case.
bool is_session_path(const fs::path& path);

/// Reads what has been committed so far, even while another program records.
Result<Session> load(const fs::path& path);
/// The file is replaced whole or not at all. The caller asks before overwriting.
Status save(const fs::path& path, const Session& session);

}  // namespace wattlab::session
