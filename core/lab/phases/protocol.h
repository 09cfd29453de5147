#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// A program connects to a Unix stream socket, and writes lines:
//
//     =NAME             what the program is called
//     +LANE TIME NAME   a phase begins
//     -LANE TIME        the lane's innermost phase ends
//
// LANE is any word, such as a thread's number. TIME is in nanoseconds of CLOCK_MONOTONIC, or of
// CLOCK_MONOTONIC_RAW on macOS. What is open when the connection closes ends then.
// packaging/python/wattlab/_phase.py speaks this too.

namespace wattlab::lab {

inline constexpr const char* phases_variable = "WATTLAB_PHASES";

/// Where marks go: the socket that the variable names, or else the one of this user's window.
/// False if the path does not fit.
template <std::size_t size>
bool find_phases_socket(char (&path)[size]) {
  const auto variable = [](const char* name, const char* otherwise) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? value : otherwise;
  };
  const char* named = variable(phases_variable, nullptr);
  const int length =
      named != nullptr
          ? std::snprintf(path, size, "%s", named)
          : std::snprintf(path, size, "%s/wattlab.%u/phases",
                          variable("XDG_RUNTIME_DIR", variable("TMPDIR", "/tmp")), ::geteuid());
  return length > 0 && static_cast<std::size_t>(length) < size;
}

}  // namespace wattlab::lab
