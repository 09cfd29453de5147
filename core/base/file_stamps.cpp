#include "core/base/file_stamps.h"

#include <sys/stat.h>

namespace wattlab {

FileStamp stamp_of(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return {};
  std::error_code ignored;
  return {static_cast<std::int64_t>(fs::last_write_time(file, ignored).time_since_epoch().count()),
          status.st_size, static_cast<std::int64_t>(status.st_ino)};
}

FileStamps stamps_of(std::span<const fs::path> files) {
  FileStamps stamps;
  for (const fs::path& file : files) stamps[file] = stamp_of(file);
  return stamps;
}

}  // namespace wattlab
