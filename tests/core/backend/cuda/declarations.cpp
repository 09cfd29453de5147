// Where the CUDA toolkit is installed, this compiles only if driver.h agrees with its cuda.h.

#include <cuda.h>

#include <cstddef>
#include <type_traits>

#include "core/backend/cuda/driver.h"

namespace wattlab::cuda {
namespace {

template <typename T>
concept Complete = requires { sizeof(T); };

template <typename A, typename B>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
    return alike<std::remove_pointer_t<A>, std::remove_pointer_t<B>>();
  } else if constexpr (Complete<A> && Complete<B>) {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
           std::is_floating_point_v<A> == std::is_floating_point_v<B>;
  } else {
    return Complete<A> == Complete<B>;
  }
}

template <typename... Ours, typename... Theirs>
constexpr bool same_call(Code (*)(Ours...), CUresult (*)(Theirs...)) {
  return (alike<Ours, Theirs>() && ...);
}

#define WATTLAB_COMPARE(member, symbol, ...) \
  static_assert(same_call(decltype(Driver::member){}, decltype(&::symbol){}));
WATTLAB_CUDA_FUNCTIONS(WATTLAB_COMPARE)
WATTLAB_CUDA_12_FUNCTIONS(WATTLAB_COMPARE)

template <auto Ours, auto Theirs>
constexpr bool same = static_cast<int>(Ours) == static_cast<int>(Theirs);

static_assert(same<Code::invalid_value, CUDA_ERROR_INVALID_VALUE>);
static_assert(same<Code::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY>);
static_assert(same<Code::no_device, CUDA_ERROR_NO_DEVICE>);
static_assert(same<Code::invalid_ptx, CUDA_ERROR_INVALID_PTX>);
static_assert(same<Code::unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION>);
static_assert(same<Code::not_found, CUDA_ERROR_NOT_FOUND>);
static_assert(same<Code::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS>);
static_assert(same<Code::out_of_resources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES>);
static_assert(same<Code::launch_timeout, CUDA_ERROR_LAUNCH_TIMEOUT>);
static_assert(same<Code::assertion, CUDA_ERROR_ASSERT>);
static_assert(same<Code::stack_error, CUDA_ERROR_HARDWARE_STACK_ERROR>);
static_assert(same<Code::illegal_instruction, CUDA_ERROR_ILLEGAL_INSTRUCTION>);
static_assert(same<Code::misaligned_address, CUDA_ERROR_MISALIGNED_ADDRESS>);
static_assert(same<Code::invalid_address_space, CUDA_ERROR_INVALID_ADDRESS_SPACE>);
static_assert(same<Code::invalid_pc, CUDA_ERROR_INVALID_PC>);
static_assert(same<Code::launch_failed, CUDA_ERROR_LAUNCH_FAILED>);
static_assert(same<DeviceAttribute::threads_per_multiprocessor,
                   CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR>);
static_assert(
    same<DeviceAttribute::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR>);
static_assert(
    same<DeviceAttribute::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR>);
static_assert(same<DeviceAttribute::most_shared_bytes,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN>);
static_assert(same<FunctionAttribute::most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK>);
static_assert(same<FunctionAttribute::shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES>);
static_assert(same<FunctionAttribute::local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES>);
static_assert(same<FunctionAttribute::registers, CU_FUNC_ATTRIBUTE_NUM_REGS>);
static_assert(same<FunctionAttribute::most_dynamic_shared_bytes,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES>);
static_assert(same<JitOption::info_log, CU_JIT_INFO_LOG_BUFFER>);
static_assert(same<JitOption::info_log_size, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES>);
static_assert(same<JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER>);
static_assert(same<JitOption::error_log_size, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES>);
static_assert(same<JitOption::verbose, CU_JIT_LOG_VERBOSE>);
static_assert(same<CaptureMode::thread_local_only, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL>);
static_assert(same<Code::cooperative_launch_too_large, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE>);
static_assert(same<Code::invalid_cluster_size, CUDA_ERROR_INVALID_CLUSTER_SIZE>);
static_assert(same<FunctionAttribute::allows_large_clusters,
                   CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED>);
static_assert(same<LaunchAttribute::Id::cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE>);
static_assert(same<LaunchAttribute::Id::cluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION>);
static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(offsetof(LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchConfig, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchConfig, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchConfig, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchConfig, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(alignof(EncodedMap) >= alignof(CUtensorMap));
static_assert(same<MapType::u8, CU_TENSOR_MAP_DATA_TYPE_UINT8>);
static_assert(same<MapType::u16, CU_TENSOR_MAP_DATA_TYPE_UINT16>);
static_assert(same<MapType::u32, CU_TENSOR_MAP_DATA_TYPE_UINT32>);
static_assert(same<MapType::i32, CU_TENSOR_MAP_DATA_TYPE_INT32>);
static_assert(same<MapType::u64, CU_TENSOR_MAP_DATA_TYPE_UINT64>);
static_assert(same<MapType::i64, CU_TENSOR_MAP_DATA_TYPE_INT64>);
static_assert(same<MapType::f16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16>);
static_assert(same<MapType::f32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32>);
static_assert(same<MapType::f64, CU_TENSOR_MAP_DATA_TYPE_FLOAT64>);
static_assert(same<MapType::bf16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16>);
static_assert(same<MapInterleave::none, CU_TENSOR_MAP_INTERLEAVE_NONE>);
static_assert(same<MapSwizzle::in_32_bytes, CU_TENSOR_MAP_SWIZZLE_32B>);
static_assert(same<MapSwizzle::in_128_bytes, CU_TENSOR_MAP_SWIZZLE_128B>);
static_assert(same<MapPromotion::to_128_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_128B>);
static_assert(same<MapFill::nan, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA>);

}  // namespace
}  // namespace wattlab::cuda
