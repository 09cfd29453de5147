#pragma once

#include "core/base/leftovers.h"

// The failures here give a cause, and name no file.

namespace wattlab {

/// Where writing to `path` leads, through symbolic links, even if nothing is there yet.
fs::path real_path(const fs::path& path);

/// While this lives, no other writer in any Wattlab process replaces the file, which need not
/// exist. The lock is on a file beside it, since SQLite's locks would not survive others' looks.
class Claim {
 public:
  /// Fails as well if the file could not be replaced.
  static Result<Claim> take(const fs::path& path);
  const fs::path& target() const { return target_; }

 private:
  Claim(fs::path target, LockedFile lock) : target_(std::move(target)), lock_(std::move(lock)) {}

  fs::path target_;
  LockedFile lock_;
};

/// Fails if the file, or the database that it is the log of, is claimed. It removes a dead claim.
Status check_unclaimed(const fs::path& path);

/// A hidden file that is to take another's place, whole or not at all.
class Draft {
 public:
  static Result<Draft> create(const fs::path& target);
  static Result<Draft> create(const Claim& claim);

  const fs::path& path() const { return file_.path(); }
  Status write(std::initializer_list<std::string_view> parts) const;
  /// Gives it the target's name and permissions.
  Status publish() &&;

 private:
  Draft(fs::path target, LockedFile file) : target_(std::move(target)), file_(std::move(file)) {}
  static Result<Draft> beside(fs::path target);

  fs::path target_;
  LockedFile file_;
  bool has_claim_ = false;
};

}  // namespace wattlab
