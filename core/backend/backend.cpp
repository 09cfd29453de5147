#include "core/backend/backend.h"

namespace wattlab {
namespace {

Failed refuse(const Backend& backend, std::string_view language) {
  return fail(FailureKind::unavailable, "{} does not run {}; use --device cpu", backend.id(),
              language);
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): overriders keep the pointers.
Result<std::unique_ptr<LoadedModule>> Backend::load_ptx(const Source&,
                                                        std::shared_ptr<const ptx::Module>,
                                                        const CompileOptions&) {
  return refuse(*this, "PTX");
}

Result<std::unique_ptr<Kernel>> Backend::compile_mil(std::shared_ptr<const mil::Program>,
                                                     const CompileRequest&) {
  return refuse(*this, "MIL");
}
// NOLINTEND(performance-unnecessary-value-param)

Result<Description> Backend::describe_mlir(const Source&) { return refuse(*this, "MLIR"); }

Result<std::unique_ptr<Kernel>> Backend::compile_mlir(const Source&, const CompileRequest&) {
  return refuse(*this, "MLIR");
}

Result<std::string> Backend::mlir_to_ptx(const Source&, const MlirOptions&) {
  return refuse(*this, "MLIR");
}

}  // namespace wattlab
