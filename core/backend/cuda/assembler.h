#pragma once

#include <optional>
#include <string>

#include "core/kernel/kernel.h"
#include "core/ptx/syntax.h"

namespace wattlab::cuda {

struct AssemblyRequest {
  /// Empty for every entry.
  std::string entry;
  /// Without one, occupancy is for the block that the entry declares, or else for 256 threads.
  std::optional<LaunchShape> shape;
  bool sass = false;
  Seconds limit{10};
  /// A GPU's, in place of the module's target.
  int architecture = 0;
};

/// Registers, spills, shared memory and occupancy as ptxas gives them for the module's target, with
/// no GPU. What ptxas objects to comes as warnings. Empty where it is not installed.
Report assemble(const Source& source, const ptx::Module& module, const AssemblyRequest& request);

}  // namespace wattlab::cuda
