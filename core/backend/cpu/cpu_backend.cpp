#include "core/backend/cpu/cpu_backend.h"

#include "core/base/host.h"
#include "core/jit/mil/compile.h"
#include "core/jit/mlir/compiler.h"
#include "core/jit/ptx/load.h"

namespace wattlab::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  std::string id() const override { return "cpu"; }
  std::string name() const override { return processor_name(); }
  void warm_up() override { compiler_.warm_up(); }

  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    return jit::load_ptx(source, std::move(module), options);
  }

  Result<std::unique_ptr<Kernel>> compile_mil(std::shared_ptr<const mil::Program> program,
                                              const CompileRequest& request) override {
    return jit::compile_mil(compiler_, std::move(program), request);
  }

  Result<Description> describe_mlir(const Source& source) override {
    return compiler_.describe(source);
  }

  Result<std::unique_ptr<Kernel>> compile_mlir(const Source& source,
                                               const CompileRequest& request) override {
    return compiler_.compile(source, request);
  }

 private:
  jit::MlirCompiler compiler_;
};

}  // namespace

std::unique_ptr<Backend> open_backend() { return std::make_unique<CpuBackend>(); }

std::unique_ptr<Backend> with_mlir_compiler(std::unique_ptr<Backend> gpu) {
  return gpu;
}  // PLACEHOLDER

}  // namespace wattlab::cpu
