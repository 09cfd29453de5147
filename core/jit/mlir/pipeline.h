#pragma once

#include "core/jit/mlir/passes.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// What of the user's own has run.
struct Schedule {
  bool script = false;
  bool pipeline = false;

  explicit operator bool() const { return script || pipeline; }
};

/// The choices that the stages of one compile share.
struct Plan {
  /// Empty to keep every public function.
  std::string entry;
  /// Whether to fuse, pack and vectorize.
  bool tuned = false;
  bool sanitize = false;
  /// Whether a sanitized launch gives up after a number of steps.
  bool limits_steps = false;
  /// Whether to look for reads of unwritten memory and guard against overruns.
  bool checks_memory = false;
  /// Whether allocations ask for their exact size, and leave their alignment to the runtime.
  bool exact_allocations = false;
  int threads = 1;
  int index_bits = 64;
  Schedule schedule;
  /// The architecture, if linalg operations become grid kernels.
  std::optional<int> gpu;
};

// The stages, in order.

/// Applies the user's transform script and pipeline.
Schedule apply_schedule(Passes& passes, const MlirOptions& options);
/// Leaves only linalg and simpler operations, and only what the entry needs.
void lower_to_linalg(Passes& passes, const Plan& plan);
/// Turns tensors into memrefs. The entry's tensor arguments are never written.
void bufferize(Passes& passes);
void lower_to_loops(Passes& passes);
/// Gives what to say for each numbered check in the code.
Diagnostics lower_to_llvm(Passes& passes, const Plan& plan);

/// One sentence on what has compiled a kernel. `fell_back` is true if the tuning failed.
Listing describe_pipeline(const Plan& plan, const MlirOptions& options, bool fell_back,
                          bool has_grids);

}  // namespace wattlab::jit
