#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/backend/cuda/driver.h"
#include "core/ptx/syntax.h"

// A CUDA driver with two GPUs that refuses what the real one is documented to refuse. It runs no
// PTX: stand_in_kernels.cpp acts out a few kernels by their names.

namespace wattlab::cuda {

struct Call {
  FunctionHandle function = nullptr;
  std::size_t threads = 0;
  std::size_t shared_bytes = 0;
  std::vector<std::vector<std::byte>> parameters;
  std::uint32_t cluster_blocks = 1;
  bool is_cooperative = false;
};

struct FunctionState {
  ModuleHandle module = nullptr;
  const ptx::Function* syntax = nullptr;
  int shared_bytes = 0;
  int registers = 0;
  int most_dynamic_shared_bytes = 0;
  bool allows_large_clusters = false;
};

/// What the stand-in writes at the start of a tensor map.
struct StandInMap {
  Address address = 0;
  std::array<std::uint32_t, 5> sizes{};
  std::array<std::uint32_t, 4> strides{};
  std::array<std::uint32_t, 5> box{};
  MapType type{};
  MapSwizzle swizzle{};
  std::array<int, 3> lower_corner{};
  std::array<int, 3> upper_corner{};
};

struct ModuleState {
  std::shared_ptr<const ptx::Module> syntax;
  std::map<std::string, FunctionState, std::less<>> functions;
  std::map<std::string, Address, std::less<>> variables;
};

/// The device's memory at `address`, or nothing unless all of it is allocated.
std::span<std::byte> stand_in_memory(Address address, std::size_t size);
/// Gives the fault, if the kernel has one.
Code act_out(const Call& call);
/// On the device's clock.
double milliseconds_of(const Call& call);
/// Whether STAND_IN_CUDA_MISBEHAVES is that: "idle" runs nothing, "hung" never ends a kernel,
/// "reversed" runs the last launch first, "stale" drops a small upload over data that a kernel has
/// set, and "slow_events" adds to each timed span.
bool misbehaves(std::string_view way);

}  // namespace wattlab::cuda
