#pragma once

#include <functional>
#include <set>

#include "core/base/source.h"
#include "core/record/job.h"

namespace wattlab::lab {

/// Gives the names that one with `${}` in it stands for.
using NameExpander = std::function<std::set<std::string>(const std::string& name)>;

/// What a C++ source includes, directly or not. Conditions are not evaluated, so this may list a
/// header that the compiler passes over.
struct Headers {
  /// Those beside the files that include them, or in the given folders.
  std::vector<Source> found;
  /// The names of the others, such as the system's.
  std::set<std::string> foreign;
  /// Where those in `#include "…"`, which are probably the user's, would be.
  std::set<fs::path> missing;
  /// False if macros make up a name, which hides its file.
  bool is_complete = true;
};

Headers find_headers(const Source& source, std::span<const fs::path> folders,
                     const NameExpander& expand = {});

/// The files besides itself that a job's source is made of: its headers, a model's weights, or all
/// that is in a model's folder. Those that it names count even if they are missing.
std::set<fs::path> find_parts(const Job& job, const NameExpander& expand);

/// A script, the modules beside it that it imports, directly or not, and the files of arrays that
/// their strings name.
std::set<fs::path> find_python_files(const fs::path& script);

}  // namespace wattlab::lab
