#include "core/base/temporary.h"

#include <unistd.h>

#include <cstdlib>

namespace wattlab {

TemporaryFolder::TemporaryFolder(fs::path path) : path_(std::move(path)) {}

Result<TemporaryFolder> TemporaryFolder::create() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  std::string pattern = (error ? fs::path("/tmp") : parent) / "wattlab-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    return fail("cannot make a temporary folder: {}", last_system_error());
  }
  return TemporaryFolder(pattern);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace wattlab
