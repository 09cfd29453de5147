#pragma once

#include <string>

#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

struct CompiledCudaCpp {
  Source ptx;
  LineMap lines;
  /// Placed in the C++ source.
  Diagnostics warnings;
  /// Such as "NVRTC 13.0".
  std::string compiler;
};

/// What the CPU translation covers, and every card since 2020 runs.
inline constexpr int default_architecture = 80;

/// Compiles through NVRTC, or through nvcc where NVRTC is missing or the source needs host headers.
/// It fails as unavailable where there is neither. Any thread may call it.
Result<CompiledCudaCpp> compile_cuda_cpp(const Source& source,
                                         int architecture = default_architecture);

}  // namespace wattlab::lab
