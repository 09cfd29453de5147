#pragma once

#include <functional>
#include <memory>

#include "core/base/source.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::jit {

/// Where the PTX of grid kernels runs.
struct GridDevice {
  std::function<Result<std::unique_ptr<LoadedModule>>(const Source& ptx)> load;
  /// Anything else emulates one, and gets linalg operations only for Target::gpu.
  bool is_gpu = false;
  /// As in `sm_80`.
  int architecture = 80;
  /// What ptxas says of a kernel, for a device that cannot tell its registers itself.
  std::function<Report(const Source& ptx, const std::string& entry, const LaunchShape& shape)>
      assemble;
  /// Is told when a launch pauses to compile a kernel whose shape only the run could tell.
  std::function<void(bool is_compiling)> on_late_compile;
};

}  // namespace wattlab::jit
