#pragma once

#include "core/jit/mlir/compiler.h"

namespace wattlab::mil {
struct Program;
}

namespace wattlab::jit {

/// Lowers a MIL function to MLIR and compiles it for the CPU. With `profile`, the report has
/// the layers; with that or `sanitize`, it has a note on the first op that overflows.
Result<std::unique_ptr<Kernel>> compile_mil(MlirCompiler& compiler,
                                            std::shared_ptr<const mil::Program> program,
                                            const CompileRequest& request);

}  // namespace wattlab::jit
