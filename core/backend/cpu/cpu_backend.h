#pragma once

#include "core/backend/backend.h"

namespace wattlab::cpu {

std::unique_ptr<Backend> open_backend();

/// `gpu`, taught to take MLIR and MIL as well. `architecture` is as in `sm_80`.
std::unique_ptr<Backend> with_mlir_compiler(std::unique_ptr<Backend> gpu, int architecture);

}  // namespace wattlab::cpu
