#pragma once

#include <functional>
#include <set>

#include "core/record/job.h"

namespace wattlab::lab {

/// Gives the names that one with `${}` in it stands for.
using NameExpander = std::function<std::set<std::string>(const std::string& name)>;

/// The files besides itself that a job's source is made of: its headers, a model's weights, or all
/// that is in a model's folder. Those that it names count even if they are missing.
std::set<fs::path> find_parts(const Job& job, const NameExpander& expand);

/// A script, and the modules beside it that it imports, directly or not.
std::set<fs::path> find_python_modules(const fs::path& script);

}  // namespace wattlab::lab
