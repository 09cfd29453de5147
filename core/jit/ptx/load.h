#pragma once

#include <memory>

#include "core/base/source.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::ptx {
struct Module;
}

namespace wattlab::jit {

/// Puts a checked PTX module on the CPU.
Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                               std::shared_ptr<const ptx::Module> module,
                                               const CompileOptions& options);

}  // namespace wattlab::jit
