#pragma once

#include <map>
#include <set>
#include <string>

namespace wattlab::lab {

/// The texts of headers, by the names that include them.
using StandIns = std::map<std::string, std::string>;

/// NVRTC has no C library, though it knows printf, assert and the math functions by itself. These
/// hold the types and constants that kernels take from one.
StandIns c_library();
/// What nvcc includes unasked, for a source that has `c_library`.
inline constexpr std::string_view implicit_headers =
    "#include <stdlib.h>\n#include <limits.h>\n#include <math.h>\n";

/// Whether a header is known to belong to a library that kernels can do without, such as PyTorch,
/// OpenGL or MPI. Any other may hold a macro that changes a kernel, so it is never left out.
bool is_host_library(std::string_view header);
inline constexpr std::string_view pytorch_header = "torch/extension.h";

/// For those of `headers` that are host libraries: little or nothing.
StandIns host_libraries(const std::set<std::string>& headers);
/// Likewise for the headers of C++, POSIX and Thrust, which nvcc has and NVRTC lacks.
StandIns system_headers(const std::set<std::string>& headers);

}  // namespace wattlab::lab
