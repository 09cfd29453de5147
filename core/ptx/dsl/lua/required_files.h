#pragma once

#include <set>

#include "core/base/source.h"

namespace wattlab::ptx::dsl {

/// The file that `require(name)` stands for in `requirer`, which is `script` or a file of it. It is
/// beside the one or else beside the other, and may be missing. Refuses a name or a link that leads
/// out of the script's folder.
Result<fs::path> find_required_file(std::string_view name, const fs::path& requirer,
                                    const fs::path& script);

/// The user's files that a script may require, directly or not, from their text alone. Those that
/// it names count even if they are missing. A name that it computes may be any Lua file in its
/// folder or below.
std::set<fs::path> list_required_files(Source script);

}  // namespace wattlab::ptx::dsl
