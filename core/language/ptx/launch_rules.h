#pragma once

#include "core/kernel/loaded_module.h"
#include "core/ptx/syntax.h"

namespace wattlab::lab {

/// Refuses what every CUDA GPU would, so that a kernel fares the same on each device.
Status check_shape(const ptx::Module& module, std::string_view entry, const LaunchShape& shape);
Status check_parameters(const ptx::Module& module, std::string_view entry,
                        const ParameterBytes& parameters);

}  // namespace wattlab::lab
