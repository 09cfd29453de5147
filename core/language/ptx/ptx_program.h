#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/language/program.h"
#include "core/language/ptx/line_map.h"
#include "core/ptx/syntax.h"

namespace wattlab::lab {

/// Runs on the host before the kernel is launched, with the module loaded.
using LaunchHook =
    std::function<Status(LoadedModule& module, std::string_view entry, const LaunchShape& shape)>;

/// Checked PTX as a SourceProgram, whether a person or a front end wrote it. A front end that
/// offers more derives from this, or holds one.
class PtxProgram : public SourceProgram {
 public:
  struct Parts {
    Source ptx;
    /// For generated PTX. It places every diagnostic, signature and line of the profile. Without
    /// it, what a launch finds follows the `.loc` lines to the sources beside the PTX.
    std::optional<LineMap> lines;
    /// Called before each Kernel::launch, which may be a batch, and outside its time.
    LaunchHook before_launch;
    /// Warnings from making the PTX, already placed.
    Diagnostics diagnostics;
    /// Rewrites a message or a label so that its names are those of the user's source.
    std::function<std::string(std::string_view text)> rename;
  };

  /// Parses and checks.
  static Result<PtxProgram> create(Parts parts, Purpose purpose);

  Description describe() override;
  Result<std::unique_ptr<Kernel>> compile(Backend& backend, const CompileRequest& request) override;
  Result<std::string> generate_ptx(Backend& backend, const CompileOptions& options) override;

  const ptx::Module& module() const;
  /// The module on a device, for launches of the caller's own. It checks each launch's shape, and
  /// places failures and reports in the user's source.
  Result<std::unique_ptr<LoadedModule>> load(Backend& backend, const CompileOptions& options) const;

 private:
  struct State;
  class CheckedModule;
  explicit PtxProgram(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

}  // namespace wattlab::lab
