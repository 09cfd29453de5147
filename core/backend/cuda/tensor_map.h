#pragma once

#include "core/backend/cuda/context.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::cuda {

/// As LoadedModule::encode.
Result<TensorMapBytes> encode_tensor_map(Context& context, const TensorMap& map,
                                         const Tensor& buffer, Address address);

}  // namespace wattlab::cuda
