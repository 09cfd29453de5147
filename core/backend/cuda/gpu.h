#pragma once

#include <optional>
#include <string>

#include "core/backend/cuda/driver.h"
#include "core/ptx/syntax.h"

namespace wattlab::cuda {

/// What the driver says of one GPU, which takes no context.
struct Gpu {
  static Result<Gpu> query(const Driver& driver, int ordinal);

  Device device = 0;
  std::string id;
  std::string name;
  std::string uuid;
  /// 90 for compute capability 9.0.
  int architecture = 0;
  /// 12040 for CUDA 12.4.
  int driver_version = 0;
  int threads_per_multiprocessor = 0;
  /// For one block, once a kernel opts in.
  std::size_t most_shared_bytes = 0;
};

/// The newest PTX that a driver reads; nothing for a driver newer than those known here.
std::optional<ptx::Version> newest_ptx(int driver_version);
/// Explains a `.version` that is too new for the driver, or a `.target` that the GPU is not.
Status check_compatible(const Gpu& gpu, const ptx::Module& module);

}  // namespace wattlab::cuda
