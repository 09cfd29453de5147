#pragma once

#include "core/kernel/kernel.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// The elements of a buffer that are 0 only because it began as zeros. `first` is what the checked
/// launch left in it. This may launch the kernel again, over other contents, and then binds
/// `arguments` anew. A buffer that the kernel accumulates into has no such elements.
Result<std::optional<Unwritten>> find_unwritten(Kernel& kernel, std::span<const Argument> arguments,
                                                const NamedTensor& first);

}  // namespace wattlab::lab
