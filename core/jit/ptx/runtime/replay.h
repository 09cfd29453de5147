#pragma once

#include "core/jit/ptx/runtime/grid.h"

namespace wattlab::jit::simt {

/// Runs the sanitized `grid` of `launch` once. Correct code, CUB's too, reads shared memory that
/// nothing has written and drops the value. So such a read is a fault only if the launch ends
/// differently when it is replayed with other contents there.
Status run_sanitized(const Launch& launch, Grid& grid, Crew& crew);

}  // namespace wattlab::jit::simt
