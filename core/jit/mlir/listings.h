#pragma once

#include "core/jit/mlir/ir.h"
#include "core/kernel/report.h"

namespace llvm {
class Module;
}

// Each listing tells the line of the source that each of its own lines came from.

namespace wattlab::jit {

Listing list_mlir(std::string title, mlir::Operation* root, const Messages& messages);

/// Has the translation of `module` give each instruction its line, as debug information.
void carry_lines_to_llvm(mlir::ModuleOp module, const Messages& messages);

/// The text has no debug information.
Listing list_llvm_ir(const llvm::Module& module);

/// Leaves instructions and the labels between them: no directives, and no data.
Listing list_assembly(std::string_view text);

/// Leaves out only the debug information.
Listing list_ptx(std::string_view text);

}  // namespace wattlab::jit
