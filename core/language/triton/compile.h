#pragma once

#include <variant>

#include "core/language/program.h"

namespace wattlab::lab {

/// One kernel as Triton has specialized it, for the arguments' types and values.
struct TritonKernel {
  std::string name;
  std::string symbol;
  std::string ptx;
  std::vector<Listing> listings;
  /// What the PTX takes, before its scratch memory: an index into the signature's parameters, or a
  /// value that Triton's launcher would add. A tensor map's `argument` is such an index too.
  std::vector<std::variant<std::size_t, Argument>> parameters;
  int warps = 0;
  /// Blocks to each program.
  int ctas = 1;
  std::int64_t shared_bytes = 0;
  /// Of global memory, for each block.
  std::int64_t scratch_bytes = 0;
};

struct CompiledTriton {
  Description description;
  /// Empty where no entry is chosen, the arguments do not fit it, or a description is enough.
  std::optional<TritonKernel> kernel;
  /// Those of its `autotune`.
  std::vector<Params> configurations;
  /// The one of them that was compiled.
  Params configuration;
  /// The entry's constants that have no value, and where it is.
  std::vector<std::string> unknown;
  Location location;
  /// The source as Python knows it, then the user's modules that it imported.
  std::vector<std::string> files;
};

/// Runs the source in the user's Python. It fails as unavailable where that has no Triton. Recent
/// results are kept.
Result<CompiledTriton> compile_triton(const ProgramInput& input, int architecture);

}  // namespace wattlab::lab
