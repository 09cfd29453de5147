#pragma once

#include "core/backend/backend.h"

namespace wattlab::cuda {

/// The devices present, or one entry named "cuda" that says why there are none.
std::vector<ComputeDevice> find_devices();
Result<std::unique_ptr<Backend>> open_backend(std::string_view id);
/// 90 where the device `id` has compute capability 9.0.
Result<int> architecture_of(std::string_view id);

}  // namespace wattlab::cuda
