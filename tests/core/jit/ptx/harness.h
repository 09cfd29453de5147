#pragma once

#include <string>
#include <vector>

#include "core/kernel/kernel.h"

namespace wattlab::testing {

/// A kernel with the usual registers declared, whose body starts on line 2 of `k.ptx`.
///
/// `%t` is %tid.x and `%i` the thread's index in the grid; `%in` and `%out` point at the buffers,
/// and `%at` at the thread's own word of `out`. A body that ends stores `%d`, which starts as 0,
/// there. `%a %b %c` have 32 bits, `%A %B %C %D` 64, `%ha %hb %hc %hd` 16; `%p %q` are predicates.
struct Trial {
  std::string body;
  /// Declarations before the entry, on one line with it.
  std::string before;
  LaunchShape shape{.block = {32}};
  CompileOptions options;
  std::vector<std::uint64_t> in{0};
  /// Those beyond one for each thread.
  std::size_t more_words = 0;
  /// Back to back.
  int launches = 1;
  /// How often `in` is written and the launches are made.
  int rounds = 1;
  std::string target = "sm_90a";
};

struct Outcome {
  std::vector<std::uint32_t> out;
  Report report;
};

Result<Outcome> run(const Trial& trial);

}  // namespace wattlab::testing
