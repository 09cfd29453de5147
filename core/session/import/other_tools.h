#pragma once

#include "core/base/source.h"

namespace wattlab::session::importing {

/// If the log looks like that of a tool whose logs are not read, the failure says so first.
Failure blame_other_tool(const Source& log, Failure failure);

}  // namespace wattlab::session::importing
