#include "core/jit/mil/compile.h"
namespace wattlab::jit {
Result<std::unique_ptr<Kernel>> compile_mil(MlirCompiler&, std::shared_ptr<const mil::Program>,
                                            const CompileRequest&) {
  return fail("PLACEHOLDER");
}
}  // namespace wattlab::jit
