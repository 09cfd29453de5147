#pragma once

#include "core/language/program.h"

namespace wattlab::lab {

/// What `wattlab ptx` prints for a model, whose kernels depend on the shapes of its arguments.
Result<std::string> model_to_ptx(SourceProgram& program, Backend& backend, CompileRequest request);

}  // namespace wattlab::lab
