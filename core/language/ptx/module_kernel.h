#pragma once

#include <functional>
#include <memory>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// Launches of a loaded module as a Kernel. `more` adds to the module's own report on a launch.
std::unique_ptr<Kernel> make_kernel(std::unique_ptr<LoadedModule> module,
                                    std::shared_ptr<const ptx::Module> syntax,
                                    std::vector<GridLaunch> launches, LaunchHook before_launch,
                                    std::function<Report(std::size_t launch)> more);

/// Warns of each variable that the launches read, and that neither they, an initializer nor an
/// argument gives a value.
Diagnostics warn_of_unset_variables(const ptx::Module& syntax, const CompileRequest& request);

}  // namespace wattlab::lab
