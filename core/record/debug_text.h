#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/kernel/debug.h"

// How a stop is told and asked for, on the command line and in the window alike.

namespace wattlab::lab {

/// "3" or "3, 1", without the zeros at the end.
std::string format_index(Index3 index);
/// The reverse. What is left out is 0.
Result<Index3> parse_index3(std::string_view text);
/// "12" or "kernel.py:12".
std::optional<Breakpoint> parse_breakpoint(std::string_view text);

/// "thread (3, 1) of block 0"
std::string describe_thread(const StoppedWarp& warp);
/// "thread 3 of block 0 is about to run saxpy.cu:4"
std::string describe_stop(const StoppedWarp& warp);
/// "0 to 7, 16", for a bit for each lane.
std::string describe_lanes(std::uint32_t lanes);

/// "f32", "f16x2", "pred".
std::string type_name(const WarpRegister& held);
/// A written lane's value. An address in a buffer is told as "y+128".
std::string format_lane(const StoppedWarp& warp, const WarpRegister& held, int lane);
std::string format_lane_bits(const WarpRegister& held, int lane);
/// As many whole elements as the variable holds.
Tensor tensor_of(const SharedVariable& variable, ElementType type);

nlohmann::ordered_json public_json(const StoppedWarp& warp);

}  // namespace wattlab::lab
