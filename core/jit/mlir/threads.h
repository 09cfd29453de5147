#pragma once

#include "core/jit/mlir/passes.h"

namespace wattlab::jit {

/// About this many operations repay waking a thread.
inline constexpr double least_work_for_a_thread = 100e3;

/// Hands each `scf.parallel` to OpenMP. One that turns out to have little to do runs on the thread
/// that meets it, and starts no other.
void share_among_threads(Passes& passes, int threads);

}  // namespace wattlab::jit
