#pragma once

#include "core/backend/backend.h"

namespace wattlab::cpu {

std::unique_ptr<Backend> open_backend();

/// `gpu`, taught to take MLIR as well.
std::unique_ptr<Backend> with_mlir_compiler(std::unique_ptr<Backend> gpu);

}  // namespace wattlab::cpu
