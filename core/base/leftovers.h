#pragma once

#include "core/base/descriptor.h"
#include "core/base/files.h"

// Whatever Wattlab makes for a while has one of these names, and its maker holds a lock on it. The
// lock ends with the process however that ends, so one without a lock is a leftover.

namespace wattlab {

/// `TMPDIR`, or `/tmp` where that does not exist.
fs::path temporary_root();

fs::path new_folder_name();
fs::path new_draft_name();
fs::path claim_name(const fs::path& file_name);

enum class Lock {
  held,
  /// Someone else holds it.
  taken,
  /// It was removed as a leftover before it could be locked, and must be made again.
  gone,
};
/// Locks what was just opened at `path`. Where the file system has no locks, it counts as held.
Lock lock_in_place(const Descriptor& opened, const fs::path& path);

/// Removes the file or folder unless someone holds its lock. Gives whether someone does.
bool remove_unless_locked(const fs::path& path);

/// Removes what this user's killed commands left in the folder. Those of `temporary_root()` lead to
/// the ones in other folders.
void remove_leftovers(const fs::path& folder = temporary_root());

/// A locked file with a draft's or a claim's name, which is removed at the end.
class LockedFile {
 public:
  /// Fails as `unavailable` if someone else holds it.
  static Result<LockedFile> create(const fs::path& absolute);
  LockedFile(LockedFile&& other) noexcept = default;
  LockedFile& operator=(LockedFile&&) = delete;
  ~LockedFile();

  const fs::path& path() const { return path_; }
  const Descriptor& file() const { return file_; }

 private:
  LockedFile(fs::path path, Descriptor file);

  fs::path path_;
  /// A link to the file from `temporary_root()`.
  fs::path signpost_;
  Descriptor file_;
};

}  // namespace wattlab
