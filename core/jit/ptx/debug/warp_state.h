#pragma once

#include "core/jit/ptx/debug/trace.h"
#include "core/kernel/debug.h"

namespace wattlab::jit::simt {

/// The registers that `function` uses. Those that an instruction on `line` names are marked.
std::vector<WarpRegister> read_registers(const ptx::Module& module, int function,
                                         const Trace& trace, int line);

/// The shared memory of the warp's block.
std::vector<SharedVariable> read_shared(const ptx::Module& module, const CompiledEntry& program,
                                        const Warp& warp);

}  // namespace wattlab::jit::simt
