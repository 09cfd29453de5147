#pragma once

#include "core/kernel/kernel.h"

namespace wattlab::lab {

/// The compilers' code is over 100 MiB of a runner's resident size, by which schedulers limit a
/// job. Before large buffers are bound, this unmaps the pages of it that have been touched. They
/// stay in the system's cache, and come back as the next compile needs them.
void release_compiler_pages(const CompileRequest& request);

}  // namespace wattlab::lab
