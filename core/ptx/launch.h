#pragma once

#include <optional>

#include "core/kernel/kernel.h"
#include "core/ptx/syntax.h"

// What an entry asks of its launch.

namespace wattlab::ptx {

/// The sizes of a directive such as `.reqntid`.
Dim3 extent_of(const Tuning& tuning);

/// The shape that the hardware runs: with the cluster that the entry declares, unless one is given,
/// and with the grid counted in blocks.
LaunchShape as_launched(const Function& entry, LaunchShape shape);

/// Whether it can reach a read of `%envreg1` or `%envreg2`, which is how cooperative groups find
/// the barrier of `grid.sync()`. The driver sets them only in a cooperative launch.
bool needs_cooperative_launch(const Module& module, const Function& entry);

}  // namespace wattlab::ptx
