#include "core/backend/cpu/cpu_backend.h"

#include "core/backend/cuda/assembler.h"
#include "core/base/host.h"
#include "core/jit/mil/compile.h"
#include "core/jit/mlir/compiler.h"
#include "core/jit/ptx/load.h"
#include "core/ptx/check.h"

namespace wattlab::cpu {
namespace {

Report assemble(const Source& text, const std::string& entry, const LaunchShape& shape) {
  const auto checked = ptx::parse_and_check(text);
  return checked ? cuda::assemble(text, *checked->module, {entry, shape}) : Report();
}

/// A backend that takes MLIR and MIL, and runs their grid kernels as PTX.
class MlirBackend : public Backend {
 public:
  void warm_up() override { compiler_.warm_up(); }

  Result<Description> describe_mlir(const Source& source) override {
    return compiler_.describe(source);
  }

  Result<std::unique_ptr<Kernel>> compile_mlir(const Source& source,
                                               const CompileRequest& request) override {
    return compiler_.compile(source, request, grid_device(request.options));
  }

  Result<std::unique_ptr<Kernel>> compile_mil(std::shared_ptr<const mil::Program> program,
                                              const CompileRequest& request) override {
    return jit::compile_mil(compiler_, std::move(program), request, grid_device(request.options));
  }

  Result<std::string> mlir_to_ptx(const Source& source, const MlirOptions& options) override {
    return compiler_.generate_ptx(source, options);
  }

 private:
  /// Empty where the CPU stands in for a GPU.
  virtual std::optional<int> architecture() const = 0;

  jit::GridDevice grid_device(const CompileOptions& all) {
    const CompileOptions options{.threads = all.threads,
                                 .sanitize = all.sanitize,
                                 .step_limit = all.step_limit,
                                 .profile = all.profile,
                                 .resources = all.resources};
    const auto load = [this, options](const Source& text) -> Result<std::unique_ptr<LoadedModule>> {
      return load_ptx(text, TRY(ptx::parse_and_check(text)).module, options);
    };
    jit::GridDevice device{.load = load,
                           .is_gpu = architecture().has_value(),
                           .assemble = assemble,
                           .on_late_compile = [this](bool is_compiling) {
                             if (on_late_compile) on_late_compile(is_compiling);
                           }};
    device.architecture = architecture().value_or(device.architecture);
    return device;
  }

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

 private:
  std::optional<int> architecture() const override { return std::nullopt; }
};

class GpuWithMlir final : public MlirBackend {
 public:
  GpuWithMlir(std::unique_ptr<Backend> gpu, int architecture)
      : gpu_(std::move(gpu)), architecture_(architecture) {}

  std::string id() const override { return gpu_->id(); }
  std::string name() const override { return gpu_->name(); }
  bool worn_out() const override { return gpu_->worn_out(); }

  Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                 std::shared_ptr<const ptx::Module> module,
                                                 const CompileOptions& options) override {
    return gpu_->load_ptx(source, std::move(module), options);
  }

 private:
  std::optional<int> architecture() const override { return architecture_; }

  std::unique_ptr<Backend> gpu_;
  int architecture_;
};

}  // namespace

std::unique_ptr<Backend> open_backend() { return std::make_unique<CpuBackend>(); }

std::unique_ptr<Backend> with_mlir_compiler(std::unique_ptr<Backend> gpu, int architecture) {
  return std::make_unique<GpuWithMlir>(std::move(gpu), architecture);
}

}  // namespace wattlab::cpu
