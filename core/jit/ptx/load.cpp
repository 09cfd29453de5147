#include "core/jit/ptx/load.h"
namespace wattlab::jit {
Result<std::unique_ptr<LoadedModule>> load_ptx(const Source&, std::shared_ptr<const ptx::Module>,
                                               const CompileOptions&) {
  return fail("PLACEHOLDER");
}
}  // namespace wattlab::jit
