#pragma once

#include <functional>
#include <memory>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// One entry of a loaded module as a Kernel. `more` adds to the module's own report.
std::unique_ptr<Kernel> make_kernel(std::unique_ptr<LoadedModule> module,
                                    std::shared_ptr<const ptx::Module> syntax, std::string entry,
                                    const LaunchShape& shape, LaunchHook before_launch,
                                    std::function<Report()> more);

}  // namespace wattlab::lab
