#pragma once

#include "core/base/source.h"

namespace wattlab::jit {

/// If parsing stopped at another project's dialect, says how to convert the source.
void explain_foreign_dialect(const Source& source, Diagnostics& said);

}  // namespace wattlab::jit
