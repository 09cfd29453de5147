#pragma once

#include "core/base/descriptor.h"
#include "core/base/files.h"

namespace wattlab {

/// A private folder that is removed with all it holds.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> create();
  TemporaryFolder(TemporaryFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  TemporaryFolder& operator=(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(fs::path path);
  fs::path path_;
  /// Held for as long as the folder is in use.
  Descriptor lock_;
};

}  // namespace wattlab
