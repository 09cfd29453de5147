#pragma once

#include <functional>
#include <optional>

#include "core/base/source.h"
#include "core/language/ptx/line_map.h"
#include "core/ptx/syntax.h"

namespace wattlab::lab {

/// Reads the `.loc` lines of a compiler's PTX as places in the user's files.
class Origins {
 public:
  /// Gives the user's file for the path in a `.file` line, or nothing for a library's.
  using FileFinder = std::function<std::optional<std::string>(const std::string& named)>;

  /// `source` is the file that was compiled, as `find` spells it.
  Origins(const ptx::Module& module, std::string source, const FileFinder& find);

  /// Where a function is defined; empty for one from a library.
  std::optional<Location> of(const ptx::Function& function) const;
  /// Gives each line of the module's text its innermost place in the source, or else in another
  /// of the user's files. A library's code goes on the line that calls it.
  LineMap map(std::string_view text) const;

 private:
  void map_function(const ptx::Function& function, std::span<const std::string_view> text,
                    LineMap& lines) const;

  const ptx::Module& module_;
  std::string source_;
  /// By their numbers in `.file` lines.
  std::map<int, std::string> paths_;
};

/// For PTX that is run as it is. Empty unless a file that its `.loc` lines name lies beside it.
std::optional<LineMap> map_lines_beside(const Source& ptx, const ptx::Module& module);

}  // namespace wattlab::lab
