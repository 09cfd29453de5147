#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/jit/mlir/grid_device.h"
#include "core/jit/mlir/host/kernel.h"
#include "core/kernel/launch_plan.h"

namespace wattlab::jit {

struct GridParameter {
  std::string name;
  /// Of the scalar, or of one element.
  std::size_t bytes = 0;
  /// Set for a memref.
  std::optional<std::size_t> rank;
};

/// A place where host code launches a grid kernel. It passes 64-bit words: the grid, the block,
/// the dynamic shared bytes, then each scalar's bits or memref's address, offset, sizes and
/// strides.
struct LaunchSite {
  PlannedKernel plan;
  Location location;
  std::vector<GridParameter> parameters;
  /// 0 unless it is a constant.
  std::size_t dynamic_shared_bytes = 0;
};

struct GridProgram {
  Source ptx;
  /// For each line of the PTX, the line of the source that it came from, or 0.
  std::vector<int> source_lines;
  std::vector<LaunchSite> sites;
  /// Whether the kernels take a memref as one pointer, and not as its whole descriptor.
  bool bare_pointers = false;
  /// True if the host code only allocates and launches, so that data can stay on the device.
  bool only_launches = false;
  /// The lines at which the host reads or writes data, in order.
  std::vector<Location> host_work;
  /// The mutable globals of the grid kernels.
  std::vector<std::string> variables;
};

/// Runs `entry` on the host and its launches on `module`, which has loaded them on `device`. They
/// are compiled here, so that no launch has to wait for that.
Result<std::unique_ptr<Kernel>> make_grid_kernel(std::shared_ptr<CompiledEntry> entry,
                                                 GridProgram program,
                                                 std::unique_ptr<LoadedModule> module,
                                                 const CompileRequest& request,
                                                 const GridDevice& device);

/// Places what was said about generated PTX at `location` in the user's source.
Diagnostics placed_in_source(Diagnostics diagnostics, const Location& location);

}  // namespace wattlab::jit
