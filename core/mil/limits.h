#pragma once

#include <cstddef>

namespace wattlab::mil {

/// Of blocks, types and literals within each other.
inline constexpr int max_nesting = 64;
/// Ops, types and literals in one program. The numbers of a tensor do not count.
inline constexpr std::size_t max_program_parts = 4'000'000;

}  // namespace wattlab::mil
