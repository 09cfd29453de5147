#pragma once

#include <memory>

#include "core/base/source.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// Compiles MLIR for the CPU. It is slow to make and quick to use, so a runner keeps one.
class MlirCompiler {
 public:
  Result<Description> describe(const Source& source);
  Result<std::unique_ptr<Kernel>> compile(const Source& source, const CompileRequest& request);
};

}  // namespace wattlab::jit
