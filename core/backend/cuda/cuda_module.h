#pragma once

#include <memory>

#include "core/backend/cuda/context.h"
#include "core/kernel/loaded_module.h"

namespace wattlab::cuda {

/// Has the driver compile the PTX for the context's GPU.
Result<std::unique_ptr<LoadedModule>> load_module(std::shared_ptr<Context> context,
                                                  const Source& source,
                                                  std::shared_ptr<const ptx::Module> syntax,
                                                  const CompileOptions& options);

}  // namespace wattlab::cuda
