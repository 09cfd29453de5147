#pragma once

#include <cstddef>
#include <stop_token>

#include "core/base/units.h"

namespace wattlab::ptx::dsl {

inline constexpr std::size_t max_script_bytes = std::size_t{4} << 20;
inline constexpr std::size_t max_required_files = 1000;
inline constexpr std::size_t max_required_bytes = std::size_t{32} << 20;

/// Time is counted anew for generating, for each packing, each device_init and each test.
struct Limits {
  /// Of the processor, so that a busy machine does not fail a script.
  Seconds time{2};
  /// What a test's launches may take besides.
  Seconds device_time{20};
  std::size_t memory = std::size_t{128} << 20;
  std::stop_token stop;
};

}  // namespace wattlab::ptx::dsl
