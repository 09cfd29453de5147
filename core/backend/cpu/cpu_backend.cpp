#include "core/backend/cpu/cpu_backend.h"

#include "core/base/host.h"
#include "core/jit/mil/compile.h"
#include "core/jit/mlir/compiler.h"
#include "core/jit/ptx/load.h"
#include "core/ptx/check.h"

namespace wattlab::cpu {
namespace {

/// A backend that takes MLIR, and runs its grid kernels as PTX.
class MlirBackend : public Backend {
 public:
  void warm_up() override { compiler_.warm_up(); }

  Result<Description> describe_mlir(const Source& source) override {
    return compiler_.describe(source);
  }

  Result<std::unique_ptr<Kernel>> compile_mlir(const Source& source,
                                               const CompileRequest& request) override {
    const auto load = [&](const Source& text) -> Result<std::unique_ptr<LoadedModule>> {
      const CompileOptions options{.threads = request.options.threads,
                                   .sanitize = request.options.sanitize,
                                   .step_limit = request.options.step_limit};
      return load_ptx(text, TRY(ptx::parse_and_check(text)).module, options);
    };
    return compiler_.compile(source, request, {load, is_gpu()});
  }

  Result<std::string> mlir_to_ptx(const Source& source, const MlirOptions& options) override {
    return compiler_.generate_ptx(source, options);
  }

 protected:
  jit::MlirCompiler& compiler() { return compiler_; }

 private:
  virtual bool is_gpu() const = 0;

  jit::MlirCompiler compiler_;
};

class CpuBackend final : public MlirBackend {
 public:
  std::string id() const override { return "cpu"; }
  std::string name() const override { return processor_name(); }

  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    return jit::load_ptx(source, std::move(module), options);
  }

  Result<std::unique_ptr<Kernel>> compile_mil(std::shared_ptr<const mil::Program> program,
                                              const CompileRequest& request) override {
    return jit::compile_mil(compiler(), std::move(program), request);
  }

 private:
  bool is_gpu() const override { return false; }
};

class GpuWithMlir final : public MlirBackend {
 public:
  explicit GpuWithMlir(std::unique_ptr<Backend> gpu) : gpu_(std::move(gpu)) {}

  std::string id() const override { return gpu_->id(); }
  std::string name() const override { return gpu_->name(); }
  bool worn_out() const override { return gpu_->worn_out(); }

  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    return gpu_->load_ptx(source, std::move(module), options);
  }

 private:
  bool is_gpu() const override { return true; }

  std::unique_ptr<Backend> gpu_;
};

}  // namespace

std::unique_ptr<Backend> open_backend() { return std::make_unique<CpuBackend>(); }

std::unique_ptr<Backend> with_mlir_compiler(std::unique_ptr<Backend> gpu) {
  return std::make_unique<GpuWithMlir>(std::move(gpu));
}

}  // namespace wattlab::cpu
