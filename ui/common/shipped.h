#pragma once

#include "core/base/files.h"

namespace wattlab::ui {

inline bool is_inside(const fs::path& file, const fs::path& folder) {
  std::error_code error;
  const fs::path inside =
      fs::weakly_canonical(file, error).lexically_relative(fs::weakly_canonical(folder, error));
  return !file.empty() && !inside.empty() && *inside.begin() != "..";
}

/// Whether the file is one that ships with the program, and so should not be saved over.
inline bool is_shipped(const fs::path& file) { return is_inside(file, resource_folder()); }

}  // namespace wattlab::ui
