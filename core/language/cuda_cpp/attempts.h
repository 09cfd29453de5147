#pragma once

#include "core/experiment/source_parts.h"
#include "core/language/cuda_cpp/compilers.h"

namespace wattlab::lab {

struct Attempt {
  Compiler compiler = nullptr;
  CompilerInput input;
  Compilation result;
};

/// The source, and then its headers.
std::vector<Source> all_files(const Source& source, const Headers& headers);

/// Tries NVRTC, then nvcc, then the device code alone where host code cannot be compiled here.
/// Gives the first attempt that works, or else the one whose errors say most.
Result<Attempt> find_way_to_compile(const CompilerInput& input, const Headers& headers);

}  // namespace wattlab::lab
