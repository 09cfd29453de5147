#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <cstddef>
#include <string>
#include <vector>

// LLVM takes about a second to write out ten million numbers. So a large global is compiled as
// zeros, and gets its contents once the code is loaded.

namespace wattlab::jit {

struct LargeGlobal {
  std::string name;
  mlir::ElementsAttr contents;
  /// What the module said. The emptied global is always mutable.
  bool is_constant = false;

  void write_to(std::byte* zeros) const;
};

/// Empties the large globals of a module in the LLVM dialect, and gives what they held.
std::vector<LargeGlobal> empty_large_globals(mlir::ModuleOp module);

}  // namespace wattlab::jit
