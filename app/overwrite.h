#pragma once

#include "core/base/write_plan.h"

namespace wattlab::app {

/// Adds to the plan an output that replaces a file only with `force`, or if the user agrees on a
/// terminal. Gives whether it may replace one.
Result<bool> add_asking(WritePlan& plan, const fs::path& path, const std::string& flag, bool force);

/// Fails now as writing the file would later, and changes nothing.
Status check_writable(const fs::path& path);

}  // namespace wattlab::app
