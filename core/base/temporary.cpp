#include "core/base/temporary.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/base/leftovers.h"

namespace wattlab {

TemporaryFolder::TemporaryFolder(fs::path path)
    : path_(std::move(path)),
      lock_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) {}

Result<TemporaryFolder> TemporaryFolder::create() {
  const fs::path root = temporary_root();
  remove_leftovers(root);
  // Until it is locked, another command may take it for a leftover.
  constexpr int tries = 100;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const fs::path path = root / new_folder_name();
    if (::mkdir(path.c_str(), 0700) != 0) break;
    TemporaryFolder folder(path);
    if (folder.lock_ && lock_in_place(folder.lock_, path) == Lock::held) return folder;
  }
  return fail("cannot make a temporary folder in {}: {}", root.string(), last_system_error());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace wattlab
