#pragma once

#include <future>
#include <map>
#include <memory>
#include <optional>

#include "core/jit/mlir/host/abi.h"
#include "core/jit/mlir/host/frame.h"
#include "core/jit/mlir/host/runtime.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// A mutable global of a loaded module.
struct ModuleVariable {
  NamedTensor first;
  std::span<std::byte> bytes;
};

/// An entry in memory, ready to call.
struct MachineCode {
  PackedFunction function = nullptr;
  std::unique_ptr<Runtime> runtime;
  /// Keeps the code and its libraries loaded.
  std::shared_ptr<void> owner;
  /// Listings and files, which another thread makes meanwhile. Not valid if none were asked for.
  std::future<Report> extras;
  std::vector<ModuleVariable> variables;
  /// Where `checking_variable` is; null if the code has none.
  bool* is_checking = nullptr;
};

/// What is not listed counts as Dependence::control.
struct Dependences {
  std::vector<Dependence> parameters;
  std::map<std::string, Dependence, std::less<>> variables;
};

struct CompiledEntry {
  Abi abi;
  MachineCode code;
  Report report;
  Dependences dependences;
  Guard guard = Guard::none;
};

/// The first launch is the checked one: its memory is guarded, and what it allocates is poisoned.
/// Later launches pay for neither, also after `bind`.
class HostKernel final : public Kernel {
 public:
  /// An entry serves one kernel at a time, and may serve another afterwards.
  explicit HostKernel(std::shared_ptr<CompiledEntry> entry);
  HostKernel(const HostKernel&) = delete;
  HostKernel& operator=(const HostKernel&) = delete;
  ~HostKernel() override;

  Status bind(std::span<const Argument> arguments) override;
  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override;
  Result<Seconds> launch(int count) override;
  Result<Outputs> read() override;
  Result<std::vector<NamedTensor>> read_variables() override;
  Dependence dependence_on(std::string_view name) override;
  Report report() override;

  /// Takes back the buffers that `read` lent. True if one is now at another address.
  Result<bool> reclaim_buffers();
  /// Where the buffers and variables of this name now are.
  std::vector<std::span<std::byte>> memory_of(std::string_view name);

 private:
  Result<Seconds> call(int count, bool is_checked);
  void restore_variables();
  void collect_extras();

  std::shared_ptr<CompiledEntry> entry_;
  std::optional<Frame> frame_;
  bool is_checked_ = false;
  bool has_results_ = false;
};

}  // namespace wattlab::jit
