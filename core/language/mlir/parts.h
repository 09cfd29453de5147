#pragma once

#include <vector>

#include "core/base/source.h"

namespace wattlab::lab {

/// What stands between two lines of `// -----`, by which `mlir-opt` splits its input too.
struct Part {
  int first_line = 1;
  std::size_t offset = 0;
  std::size_t size = 0;

  std::string_view text_in(const Source& whole) const {
    return std::string_view(whole.text).substr(offset, size);
  }
  /// After enough empty lines to keep the numbers of its own.
  Source source_in(const Source& whole) const;
};

/// Those that hold more than comments.
std::vector<Part> find_parts(std::string_view text);

}  // namespace wattlab::lab
