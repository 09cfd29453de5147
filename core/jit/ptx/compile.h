#pragma once

#include <memory>
#include <string>

#include "core/jit/ptx/layout.h"

namespace wattlab::jit::simt {

/// A program with the machine code that it points at.
struct Compiled {
  CompiledEntry program;
  /// Empty unless the options ask for listings.
  std::string llvm_ir;
  std::shared_ptr<void> code;
};

/// For blocks of `shape.block`, in any grid no larger than `shape.grid`.
Result<std::unique_ptr<Compiled>> compile(const ptx::Module& module, const Globals& globals,
                                          const ptx::Function& entry, const LaunchShape& shape,
                                          const CompileOptions& options);

}  // namespace wattlab::jit::simt
