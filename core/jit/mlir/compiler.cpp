#include "core/jit/mlir/compiler.h"
namespace wattlab::jit {
Result<Description> MlirCompiler::describe(const Source&) { return fail("PLACEHOLDER"); }
Result<std::unique_ptr<Kernel>> MlirCompiler::compile(const Source&, const CompileRequest&) {
  return fail("PLACEHOLDER");
}
}  // namespace wattlab::jit
