#pragma once

#include <functional>
#include <memory>

#include "core/base/source.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::jit {

/// Where the PTX of grid kernels runs.
struct GridDevice {
  std::function<Result<std::unique_ptr<LoadedModule>>(const Source& ptx)> load;
  /// On a GPU linalg operations become grid kernels too. Anything else emulates one.
  bool is_gpu = false;
};

}  // namespace wattlab::jit
