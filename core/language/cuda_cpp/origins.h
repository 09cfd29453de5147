#pragma once

#include <optional>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// Reads the `.loc` lines of a compiler's PTX as places in the user's files.
class Origins {
 public:
  /// `files` are the source and then its headers.
  Origins(const ptx::Module& module, std::span<const Source> files);

  /// Where a function is defined; empty for one from a library.
  std::optional<Location> of(const ptx::Function& function) const;
  /// Gives each of `line_count` lines its innermost place in the source, or else in a header.
  LineMap map(std::size_t line_count) const;

 private:
  const ptx::Module& module_;
  std::string source_;
  /// By their numbers in `.file` lines.
  std::map<int, std::string> paths_;
};

}  // namespace wattlab::lab
