#pragma once

#include <string>

#include "core/base/source.h"

namespace wattlab::lab {

struct CompilerRun {
  std::string compiler;
  /// Empty if it failed.
  std::string ptx;
  /// With headers named by their real paths, and the source by input_name.
  std::string log;
};

/// The file name that the compilers see, which is safe in a shell: nvcc runs its parts through one.
std::string input_name(const Source& source);

/// Each fails only where the compiler cannot be started.
Result<CompilerRun> run_nvrtc(const Source& source, int architecture);
Result<CompilerRun> run_nvcc(const Source& source, int architecture);

/// The errors and warnings in a compiler's log.
Diagnostics read_compiler_log(std::string_view log, const Source& source);

}  // namespace wattlab::lab
