#pragma once

#include "core/jit/mlir/compiler.h"

namespace wattlab::mil {
struct Program;
}

namespace wattlab::jit {

/// Lowers a MIL function to MLIR and compiles it for the CPU, or as PTX for `device`. On the CPU,
/// `profile` gives the report its layers, and that or `sanitize` a note on the first overflow.
Result<std::unique_ptr<Kernel>> compile_mil(MlirCompiler& compiler,
                                            std::shared_ptr<const mil::Program> program,
                                            const CompileRequest& request, GridDevice device = {});

}  // namespace wattlab::jit
