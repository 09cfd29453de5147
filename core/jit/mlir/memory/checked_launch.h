#pragma once

#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit {

/// Writes host code for an `i1` that is true during the checked launch.
mlir::Value write_is_checking(Code& code);

}  // namespace wattlab::jit
