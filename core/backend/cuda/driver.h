#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "core/base/library.h"

// The part of the CUDA driver API that Wattlab uses. tests/core/backend/cuda compares it with
// cuda.h.

namespace wattlab::cuda {

enum class Code : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  no_device = 100,
  invalid_device = 101,
  invalid_context = 201,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  out_of_resources = 701,
  launch_timeout = 702,
  assertion = 710,
  stack_error = 714,
  illegal_instruction = 715,
  misaligned_address = 716,
  invalid_address_space = 717,
  invalid_pc = 718,
  launch_failed = 719,
  cooperative_launch_too_large = 720,
  capture_unsupported = 900,
  invalid_cluster_size = 912,
};

enum class DeviceAttribute : int {
  threads_per_multiprocessor = 39,
  capability_major = 75,
  capability_minor = 76,
  most_shared_bytes = 97,
};

enum class FunctionAttribute : int {
  most_threads = 0,
  shared_bytes = 1,
  local_bytes = 3,
  registers = 4,
  most_dynamic_shared_bytes = 8,
  allows_large_clusters = 14,
};

enum class JitOption : int {
  info_log = 3,
  info_log_size = 4,
  error_log = 5,
  error_log_size = 6,
  verbose = 12,
};

enum class CaptureMode : int { thread_local_only = 1 };

enum class MapType : int { u8, u16, u32, i32, u64, i64, f16, f32, f64, bf16 };
enum class MapInterleave : int { none };
enum class MapSwizzle : int { none, in_32_bytes, in_64_bytes, in_128_bytes };
enum class MapPromotion : int { to_128_bytes = 2 };
enum class MapFill : int { zeros, nan };

struct alignas(128) EncodedMap {
  std::array<std::byte, 128> bytes{};
};

using Device = int;
using Address = std::uint64_t;
using Uuid = std::array<std::uint8_t, 16>;
using ContextHandle = struct ContextState*;
using ModuleHandle = struct ModuleState*;
using FunctionHandle = struct FunctionState*;
using StreamHandle = struct StreamState*;
using EventHandle = struct EventState*;
using GraphHandle = struct GraphState*;
using ExecutableHandle = struct ExecutableState*;

struct LaunchAttribute {
  enum class Id : int { cooperative = 2, cluster = 4 };

  Id id = Id::cooperative;
  alignas(8) std::array<std::uint32_t, 16> value{};
};

struct LaunchConfig {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  StreamHandle stream = nullptr;
  LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

/// X(member, symbol, parameters...). The symbols are those of CUDA 11.4, which later drivers keep.
#define WATTLAB_CUDA_FUNCTIONS(X)                                                              \
  X(init, cuInit, unsigned)                                                                    \
  X(driver_version, cuDriverGetVersion, int*)                                                  \
  X(error_name, cuGetErrorName, Code, const char**)                                            \
  X(error_string, cuGetErrorString, Code, const char**)                                        \
  X(device_count, cuDeviceGetCount, int*)                                                      \
  X(device_get, cuDeviceGet, Device*, int)                                                     \
  X(device_name, cuDeviceGetName, char*, int, Device)                                          \
  X(device_uuid, cuDeviceGetUuid, Uuid*, Device)                                               \
  X(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, Device)                     \
  X(context_retain, cuDevicePrimaryCtxRetain, ContextHandle*, Device)                          \
  X(context_release, cuDevicePrimaryCtxRelease_v2, Device)                                     \
  X(context_set, cuCtxSetCurrent, ContextHandle)                                               \
  X(synchronize, cuCtxSynchronize, void)                                                       \
  X(module_load, cuModuleLoadDataEx, ModuleHandle*, const void*, unsigned, JitOption*, void**) \
  X(module_unload, cuModuleUnload, ModuleHandle)                                               \
  X(module_function, cuModuleGetFunction, FunctionHandle*, ModuleHandle, const char*)          \
  X(module_global, cuModuleGetGlobal_v2, Address*, std::size_t*, ModuleHandle, const char*)    \
  X(function_attribute, cuFuncGetAttribute, int*, FunctionAttribute, FunctionHandle)           \
  X(function_set, cuFuncSetAttribute, FunctionHandle, FunctionAttribute, int)                  \
  X(active_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, FunctionHandle, int,     \
    std::size_t)                                                                               \
  X(allocate, cuMemAlloc_v2, Address*, std::size_t)                                            \
  X(free, cuMemFree_v2, Address)                                                               \
  X(fill, cuMemsetD8_v2, Address, unsigned char, std::size_t)                                  \
  X(upload, cuMemcpyHtoD_v2, Address, const void*, std::size_t)                                \
  X(download, cuMemcpyDtoH_v2, void*, Address, std::size_t)                                    \
  X(stream_create, cuStreamCreate, StreamHandle*, unsigned)                                    \
  X(stream_destroy, cuStreamDestroy_v2, StreamHandle)                                          \
  X(event_create, cuEventCreate, EventHandle*, unsigned)                                       \
  X(event_destroy, cuEventDestroy_v2, EventHandle)                                             \
  X(event_record, cuEventRecord, EventHandle, StreamHandle)                                    \
  X(event_elapsed, cuEventElapsedTime, float*, EventHandle, EventHandle)                       \
  X(launch, cuLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    unsigned, unsigned, StreamHandle, void**, void**)                                          \
  X(capture_begin, cuStreamBeginCapture_v2, StreamHandle, CaptureMode)                         \
  X(capture_end, cuStreamEndCapture, StreamHandle, GraphHandle*)                               \
  X(graph_destroy, cuGraphDestroy, GraphHandle)                                                \
  X(graph_instantiate, cuGraphInstantiateWithFlags, ExecutableHandle*, GraphHandle,            \
    unsigned long long)                                                                        \
  X(executable_upload, cuGraphUpload, ExecutableHandle, StreamHandle)                          \
  X(executable_launch, cuGraphLaunch, ExecutableHandle, StreamHandle)                          \
  X(executable_destroy, cuGraphExecDestroy, ExecutableHandle)

/// These came with CUDA 12, and are null with an older driver.
#define WATTLAB_CUDA_12_FUNCTIONS(X)                                                        \
  X(launch_with, cuLaunchKernelEx, const LaunchConfig*, FunctionHandle, void**, void**)     \
  X(encode_tiled, cuTensorMapEncodeTiled, EncodedMap*, MapType, std::uint32_t, void*,       \
    const std::uint64_t*, const std::uint64_t*, const std::uint32_t*, const std::uint32_t*, \
    MapInterleave, MapSwizzle, MapPromotion, MapFill)                                       \
  X(encode_im2col, cuTensorMapEncodeIm2col, EncodedMap*, MapType, std::uint32_t, void*,     \
    const std::uint64_t*, const std::uint64_t*, const int*, const int*, std::uint32_t,      \
    std::uint32_t, const std::uint32_t*, MapInterleave, MapSwizzle, MapPromotion, MapFill)

struct Driver {
  /// Loads libcuda, or the file that WATTLAB_CUDA_LIBRARY names, and initializes it.
  static Result<Driver> open();

  /// "out of memory (CUDA_ERROR_OUT_OF_MEMORY)"
  std::string explain(Code code) const;
  /// Fails as unavailable, with "cannot `action`" and the driver's reason.
  Status check(Code code, std::string_view action) const;

  Library library;
  // NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a declarator.
#define WATTLAB_CUDA_MEMBER(member, symbol, ...) Code (*member)(__VA_ARGS__) = nullptr;
  WATTLAB_CUDA_FUNCTIONS(WATTLAB_CUDA_MEMBER)
  WATTLAB_CUDA_12_FUNCTIONS(WATTLAB_CUDA_MEMBER)
#undef WATTLAB_CUDA_MEMBER
};

}  // namespace wattlab::cuda
