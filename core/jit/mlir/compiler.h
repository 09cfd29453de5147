#pragma once

#include <memory>
#include <string>

#include "core/base/source.h"
#include "core/jit/mlir/grid_device.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// Compiles MLIR for the CPU and for PTX. Its first use is slow and the next are quick, so a runner
/// keeps one.
class MlirCompiler {
 public:
  MlirCompiler();
  MlirCompiler(const MlirCompiler&) = delete;
  MlirCompiler& operator=(const MlirCompiler&) = delete;
  ~MlirCompiler();

  /// Does now what would slow the first compile.
  void warm_up();
  /// Lets kernels call `address` as the external function `name`.
  void define(const std::string& name, void* address);

  Result<Description> describe(const Source& source);
  /// Of `request.entry`, only the name and the names of the results are used.
  Result<std::unique_ptr<Kernel>> compile(const Source& source, const CompileRequest& request,
                                          const GridDevice& device = {});
  /// For MLIR that Wattlab wrote, whose use of memory needs no checks and is not analysed.
  Result<std::unique_ptr<Kernel>> compile_generated(const Source& source,
                                                    const CompileRequest& request,
                                                    const GridDevice& device = {});
  /// The grid kernels of every function, and those that its linalg operations become. A comment at
  /// the head has the launch plan, and the lines whose work stays on the host.
  Result<std::string> generate_ptx(const Source& source, const MlirOptions& options);

 private:
  Result<std::unique_ptr<Kernel>> compile(const Source& source, const CompileRequest& request,
                                          const GridDevice& device, bool checks_memory);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace wattlab::jit
