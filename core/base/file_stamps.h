#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "core/base/files.h"

// The window and `--watch` both notice changes by comparing stamps. QFileSystemWatcher and inotify
// miss what another machine writes to a network drive, and lose a file that is saved by renaming.

namespace wattlab {

/// Time of change, size and inode. All are zero if there is no such file.
using FileStamp = std::array<std::int64_t, 3>;
using FileStamps = std::map<fs::path, FileStamp>;

FileStamp stamp_of(const fs::path& file);
FileStamps stamps_of(std::span<const fs::path> files);

}  // namespace wattlab
