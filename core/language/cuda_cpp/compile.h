#pragma once

#include <map>
#include <string>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

/// A `__global__` function, or an instance of one.
struct CudaKernel {
  std::string symbol;
  /// Its own name in C++, with its parameters' types if another has the same.
  std::string name;
  /// The experiment's names for it, as they are spelled there.
  std::vector<std::string> asked_as;
  /// Empty for a library's.
  std::optional<Location> place;
  /// Each is empty where it cannot be told.
  std::vector<std::string> parameter_names;
  std::vector<std::string> parameter_types;
};

struct CompiledCudaCpp {
  Source ptx;
  LineMap lines;
  /// Placed in the C++ source.
  Diagnostics warnings;
  /// Such as "NVRTC 13.0".
  std::string compiler;
  std::vector<CudaKernel> kernels;
  /// The C++ types of `__constant__` and `__device__` variables, by their names.
  std::map<std::string, std::string> variable_types;
  /// Why instances that the experiment names cannot be made.
  Diagnostics refusals;
};

/// What every GPU since 2020 runs.
inline constexpr int default_architecture = 80;

enum class Detail {
  ptx_alone,
  /// The types that no symbol spells out can take a second compile.
  with_types,
};

/// `architecture` counts where the experiment names none. It fails as unavailable where there is no
/// compiler. Recent results are kept. Any thread may call it.
Result<CompiledCudaCpp> compile_cuda_cpp(const ProgramInput& input,
                                         Detail detail = Detail::ptx_alone,
                                         std::optional<int> of_gpu = std::nullopt);

}  // namespace wattlab::lab
