#pragma once

#include <optional>
#include <set>

#include "core/base/source.h"

// PTX names its sources in `.file` lines, by the paths that they had where it was compiled.

namespace wattlab::lab {

/// The last part of a path from any system.
std::string_view base_name(std::string_view path);

/// The file beside `neighbour` that a `.file` line's path stands for, if there is one.
std::optional<std::string> find_beside(const fs::path& neighbour, const std::string& named);

/// Those of a PTX file's sources that lie beside it.
std::set<fs::path> find_sources_beside(const Source& ptx);

}  // namespace wattlab::lab
