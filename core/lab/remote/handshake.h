#pragma once

#include <functional>
#include <stop_token>

#include "core/lab/remote/route.h"

namespace wattlab::lab {

/// Such as "wattlab 0.1.0, protocol 1". Both ends must have the same.
std::string link_identity();
/// What an agent prints before its first frame.
inline constexpr std::string_view ready_line = "\nWATTLAB-LINK ready\n";

/// Called often while connecting, with the last line that the prefix printed as an error, such as
/// srun's "queued and waiting for resources".
using Waiting = std::function<void(std::string_view news)>;

/// Has the shell at the other end find the program and start it as an agent. Gives what came after
/// ready_line. A failure may end in a command to copy; see split_remedy.
Result<std::string> shake_hands(Child& transport, const Route& route, const std::stop_token& stop,
                                const Waiting& waiting);

struct Remedy {
  std::string explanation;
  /// Empty if there is none. No part of it comes from the other machine.
  std::string command;
};
Remedy split_remedy(const Failure& failure);

/// The last few lines, plain and without their indents.
std::string last_lines(std::string_view text, std::size_t count);

}  // namespace wattlab::lab
