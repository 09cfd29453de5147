#pragma once

namespace wattlab {

inline constexpr int warp_size = 32;

}  // namespace wattlab
