#include "core/language/cuda_cpp/stand_ins.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace wattlab::lab {
namespace {

constexpr const char* integer_types = R"(#pragma once
typedef signed char int8_t;  typedef unsigned char uint8_t;
typedef short int16_t;       typedef unsigned short uint16_t;
typedef int int32_t;         typedef unsigned uint32_t;
typedef long long int64_t;   typedef unsigned long long uint64_t;
typedef long long intptr_t;  typedef unsigned long long uintptr_t;
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807LL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615ULL
)";

constexpr const char* basic_types = R"(#pragma once
typedef unsigned int uint;  typedef unsigned short ushort;  typedef unsigned long ulong;
typedef long ssize_t;
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647
)";

constexpr const char* integer_limits = R"(#pragma once
#ifndef CHAR_BIT
#define CHAR_BIT 8
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX 9223372036854775807L
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 18446744073709551615UL
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#endif
)";

constexpr const char* float_limits = R"(#pragma once
#ifndef FLT_MAX
#define FLT_MAX 3.40282346638528859812e+38F
#define FLT_MIN 1.17549435082228750797e-38F
#define FLT_EPSILON 1.1920928955078125e-7F
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_EPSILON 2.22044604925031308085e-16
#endif
)";

constexpr const char* math_constants = R"(#pragma once
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#endif
#ifndef NAN
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#ifndef M_PI
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif
)";

/// What device code uses of `std`, apart from what the toolkit's `cuda::std` has.
constexpr const char* standard_names = R"(#pragma once
#include <stdint.h>
namespace std {
using ::size_t; using ::ptrdiff_t; using ::int8_t; using ::uint8_t; using ::int16_t;
using ::uint16_t; using ::int32_t; using ::uint32_t; using ::int64_t; using ::uint64_t;
using ::abs; using ::fabs; using ::sqrt; using ::exp; using ::exp2; using ::log; using ::log2;
using ::pow; using ::sin; using ::cos; using ::tan; using ::tanh; using ::erf; using ::floor;
using ::ceil; using ::round; using ::fma; using ::fmin; using ::fmax; using ::isnan; using ::isinf;
template <class T> __device__ constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
}
)";

/// The number types and accessors that PyTorch offers to kernels, with the same layouts.
constexpr const char* pytorch_for_kernels = R"(#pragma once
#include <float.h>
#include <math.h>
#include <stdint.h>
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, T) \
  for (T i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
namespace c10 {}
namespace at {
using namespace c10;
template <class T> struct DefaultPtrTraits { typedef T* PtrType; };
template <class T> struct RestrictPtrTraits { typedef T* __restrict__ PtrType; };
template <class T, size_t N, template <class> class P = DefaultPtrTraits, class I = int64_t>
struct TensorAccessor {
  typename P<T>::PtrType start;
  const I* sizes;
  const I* strides;
  __device__ decltype(auto) operator[](I i) const {
    if constexpr (N == 1) return start[i * *strides];
    else return TensorAccessor<T, N - 1, P, I>{start + i * *strides, sizes + 1, strides + 1};
  }
  __device__ T* data() const { return start; }
  __device__ I size(I axis) const { return sizes[axis]; }
  __device__ I stride(I axis) const { return strides[axis]; }
};
template <class T, size_t N, template <class> class P = DefaultPtrTraits, class I = int64_t>
struct GenericPackedTensorAccessor {
  typename P<T>::PtrType start;
  I sizes[N];
  I strides[N];
  __device__ decltype(auto) operator[](I i) const { return TensorAccessor<T, N, P, I>{start, sizes, strides}[i]; }
  __device__ T* data() const { return start; }
  __device__ I size(I axis) const { return sizes[axis]; }
  __device__ I stride(I axis) const { return strides[axis]; }
};
template <class T, size_t N, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, P, int32_t>;
template <class T, size_t N, template <class> class P = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, P, int64_t>;
template <class T> struct OpMathType { typedef T type; };
template <class T> using opmath_type = typename OpMathType<T>::type;
}
namespace torch { using namespace at; }
template <class T, class V> __device__ T gpuAtomicAdd(T* sum, V more) { return atomicAdd(sum, T(more)); }
#if __has_include(<cuda_bf16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define WATTLAB_OPERATOR(T, op) \
  __device__ inline T operator op(T a, T b) { return float(a) op float(b); } \
  __device__ inline T operator op(T a, int b) { return a op T(b); } \
  __device__ inline T operator op(int a, T b) { return T(a) op b; } \
  __device__ inline float operator op(T a, float b) { return float(a) op b; } \
  __device__ inline float operator op(float a, T b) { return a op float(b); } \
  __device__ inline double operator op(T a, double b) { return float(a) op b; } \
  __device__ inline double operator op(double a, T b) { return a op float(b); } \
  __device__ inline T& operator op##=(T& a, T b) { return a = a op b; }
#define WATTLAB_NUMBER(T, Stored) \
  namespace c10 { \
  struct T { \
    Stored stored; \
    T() = default; \
    __device__ T(float value) : stored(value) {} \
    __device__ T(const Stored& value) : stored(value) {} \
    __device__ operator float() const { return stored; } \
    __device__ explicit operator Stored() const { return stored; } \
  }; \
  __device__ inline T operator-(T a) { return -float(a); } \
  WATTLAB_OPERATOR(T, +) WATTLAB_OPERATOR(T, -) WATTLAB_OPERATOR(T, *) WATTLAB_OPERATOR(T, /) \
  } \
  namespace at { template <> struct OpMathType<T> { typedef float type; }; }
WATTLAB_NUMBER(Half, __half)
WATTLAB_NUMBER(BFloat16, __nv_bfloat16)
#endif
)";

/// NVIDIA's math libraries bring these in, and kernels count on that.
constexpr const char* small_floats = R"(#if __has_include(<cuda_bf16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
)";

/// CUB without the algorithms that the host starts.
constexpr const char* cub_for_kernels = R"(#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
)";

using Names = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view header, Names starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return header.starts_with(start); });
}

bool is_pytorch(std::string_view header) {
  return starts_with_any(header, {"torch/", "ATen/", "c10/", "THC/"});
}

bool is_math_library(std::string_view header) {
  return starts_with_any(header, {"cublas.h", "cublas_v2.h", "cublasLt.h", "cublasXt.h", "cudnn.h",
                                  "cudnn_frontend.h", "cufft.h", "cufftXt.h", "curand.h",
                                  "cusolverDn.h", "cusolverSp.h", "cusparse.h", "nccl.h", "npp.h"});
}

bool is_posix(std::string_view header) {
  return starts_with_any(header, {"sys/",       "arpa/",     "netinet/",  "ctype.h",   "dirent.h",
                                  "dlfcn.h",    "errno.h",   "fcntl.h",   "getopt.h",  "glob.h",
                                  "inttypes.h", "malloc.h",  "memory.h",  "pthread.h", "signal.h",
                                  "stdarg.h",   "stdbool.h", "strings.h", "time.h",    "unistd.h"});
}

/// The names that a header of C++ shares with its twin in `cuda::std`.
std::string borrowed(std::string_view header) {
  static constexpr auto shared = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"limits", "numeric_limits"},
      {"array", "array"},
      {"utility", "pair"},
      {"type_traits", "is_same"},
      {"type_traits", "is_same_v"},
      {"type_traits", "is_integral"},
      {"type_traits", "is_integral_v"},
      {"type_traits", "is_floating_point"},
      {"type_traits", "is_floating_point_v"},
      {"type_traits", "enable_if"},
      {"type_traits", "enable_if_t"},
      {"type_traits", "conditional"},
      {"type_traits", "conditional_t"},
      {"type_traits", "integral_constant"},
      {"type_traits", "bool_constant"},
      {"type_traits", "true_type"},
      {"type_traits", "false_type"},
  });
  std::string names;
  for (const auto& [owner, name] : shared) {
    if (owner == header) names += fmt::format("using ::cuda::std::{};\n", name);
  }
  if (names.empty()) return {};
  return fmt::format(
      "#if __has_include(<cuda/std/{0}>)\n#include <cuda/std/{0}>\n"
      "namespace std {{\n{1}}}\n#endif\n",
      header, names);
}

}  // namespace

StandIns c_library() {
  StandIns headers{{"stdint.h", integer_types},
                   {"stdlib.h", basic_types},
                   {"limits.h", integer_limits},
                   {"float.h", float_limits},
                   {"math.h", math_constants},
                   {"stdio.h", ""},
                   {"assert.h", ""},
                   {"string.h", ""},
                   {"stddef.h", ""}};
  for (const auto& [name, text] : StandIns(headers)) {
    headers["c" + name.substr(0, name.find('.'))] = fmt::format("#include <{}>\n", name);
  }
  return headers;
}

bool is_host_library(std::string_view header) {
  return is_pytorch(header) || is_math_library(header) ||
         starts_with_any(header, {"pybind11/",
                                  "nanobind/",
                                  "Python.h",
                                  "numpy/",
                                  "GL/",
                                  "GLES",
                                  "GLUT/",
                                  "GLFW/",
                                  "EGL/",
                                  "OpenGL/",
                                  "X11/",
                                  "SDL2/",
                                  "vulkan/",
                                  "opencv2/",
                                  "gtest/",
                                  "windows.h",
                                  "mpi.h",
                                  "omp.h",
                                  "nvtx3/",
                                  "nvToolsExt",
                                  "nvml.h",
                                  "nvrtc.h",
                                  "cuda_profiler_api.h",
                                  "cuda_gl_interop.h",
                                  "cuda_egl_interop.h",
                                  "cudaEGL.h",
                                  "cudaGL.h"});
}

StandIns host_libraries(const std::set<std::string>& headers) {
  StandIns stand_ins{{"wattlab/pytorch.h", pytorch_for_kernels}};
  for (const std::string& header : headers) {
    // nvcc's are written to a folder, which such a name would leave.
    if (!is_host_library(header) || header.find("..") != header.npos) continue;
    stand_ins[header] = is_pytorch(header)        ? "#include <wattlab/pytorch.h>\n"
                        : is_math_library(header) ? small_floats
                                                  : "";
  }
  return stand_ins;
}

StandIns system_headers(const std::set<std::string>& headers) {
  StandIns stand_ins = c_library();
  stand_ins["wattlab/std.h"] = standard_names;
  stand_ins["cub/cub.cuh"] = cub_for_kernels;
  for (const std::string& header : headers) {
    if (header.find_first_of("./") == header.npos) {
      stand_ins[header] += "#include <wattlab/std.h>\n" + borrowed(header);
    } else if (is_posix(header)) {
      stand_ins[header] = "#include <stdint.h>\n";
    } else if (starts_with_any(header,
                               {"thrust/device_", "thrust/host_", "thrust/sort.h", "thrust/scan.h",
                                "thrust/copy.h", "thrust/reduce.h", "cub/device/"})) {
      stand_ins[header] = "";
    }
  }
  return stand_ins;
}

}  // namespace wattlab::lab
