#pragma once

#include <future>
#include <memory>

#include "core/jit/mlir/host/abi.h"
#include "core/jit/mlir/host/runtime.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// An entry in memory, ready to call.
struct MachineCode {
  PackedFunction function = nullptr;
  std::unique_ptr<Runtime> runtime;
  /// Keeps the code and its libraries loaded.
  std::shared_ptr<void> owner;
  /// Listings and files, which another thread makes meanwhile. Not valid if none were asked for.
  std::future<Report> extras;
};

struct CompiledEntry {
  Abi abi;
  MachineCode code;
  Report report;
};

/// An entry serves one kernel at a time, and may serve another afterwards.
std::unique_ptr<Kernel> make_host_kernel(std::shared_ptr<CompiledEntry> entry);

}  // namespace wattlab::jit
