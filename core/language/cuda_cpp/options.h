#pragma once

#include <string>
#include <vector>

#include "core/record/experiment.h"

namespace wattlab::lab {

/// An experiment's `[cuda]` table, in terms that are safe to give to either compiler.
struct CompilerOptions {
  /// Such as "90a". Empty for the device's own.
  std::string architecture;
  /// Such as "c++17". Empty to try the newest first.
  std::string standard;
  /// Both compilers spell these alike, and a shell finds nothing in them.
  std::vector<std::string> flags;
  /// `#define` and `#undef` lines that go before the source.
  std::string macros;
  bool relaxed_constexpr = false;
  bool extended_lambda = false;
  bool warnings_are_errors = false;
  /// 0 for no limit.
  int max_registers = 0;

  bool operator==(const CompilerOptions&) const = default;
};

/// Only known flags are taken, since some of nvcc's run programs or write files.
Result<CompilerOptions> read_compiler_options(const CudaSpec& spec, const Params& params);

}  // namespace wattlab::lab
