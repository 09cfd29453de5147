#pragma once

#include "core/base/source.h"

namespace wattlab::jit {

/// Refuses text that would overflow the stack of MLIR's parser, printer or verifier, which recurse
/// with no limit: on brackets, on each operator of an affine expression, and through aliases.
Status check_nesting(const Source& source);

}  // namespace wattlab::jit
