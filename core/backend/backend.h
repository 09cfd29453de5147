#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "core/kernel/kernel.h"
#include "core/kernel/loaded_module.h"

namespace wattlab {

namespace ptx {
struct Module;
}
namespace mil {
struct Program;
}

/// A device that compiles and runs kernels. It lives in a runner process. What it does not
/// override, it refuses.
class Backend {
 public:
  virtual ~Backend() = default;

  /// "cpu", "cuda:0" or "ane".
  virtual std::string id() const = 0;
  /// The hardware's own name.
  virtual std::string name() const = 0;
  /// True once the process should be replaced before the next job.
  virtual bool worn_out() const { return false; }
  /// Does now, while the runner is idle, what would slow its first job.
  virtual void warm_up() {}

  /// `module` is `source` parsed and checked.
  virtual Result<std::unique_ptr<LoadedModule>> load_ptx(const Source& source,
                                                         std::shared_ptr<const ptx::Module> module,
                                                         const CompileOptions& options);
  virtual Result<std::unique_ptr<Kernel>> compile_mil(std::shared_ptr<const mil::Program> program,
                                                      const CompileRequest& request);
  virtual Result<Description> describe_mlir(const Source& source);
  virtual Result<std::unique_ptr<Kernel>> compile_mlir(const Source& source,
                                                       const CompileRequest& request);
  virtual Result<std::string> mlir_to_ptx(const Source& source, const MlirOptions& options);

  /// If set, it is told when a launch pauses to compile, and when the launch goes on.
  std::function<void(bool is_compiling)> on_late_compile;
};

/// A device that a backend found, or why it found none.
struct ComputeDevice {
  std::string id;
  std::string name;
  /// "GPU-…" for a CUDA device, as NVML spells it.
  std::string uuid;
  /// Empty if the device can run kernels.
  std::string unavailable_reason;
};

}  // namespace wattlab
