#pragma once

#include <cstdint>

#include "core/base/process.h"

// What a Child and other owners of a process are made of.

namespace wattlab {

/// Where a new process stands toward this one's terminal.
enum class Standing : std::uint8_t {
  /// It leads a group, which the terminal's signals do not reach.
  own_group,
  /// It leads a group and has no terminal, so it cannot prompt.
  own_session,
  /// It may prompt, and Ctrl-C is left to this process.
  shared_terminal,
};

/// A process with pipes on its three standard streams. The caller must reap it.
struct Spawned {
  int id = 0;
  Descriptor input;
  Descriptor output;
  Descriptor errors;
};

Result<Spawned> spawn_piped(const Command& command, Standing standing);
/// Waits for a process to end. Its id may then pass to another.
Exit reap(int id);

/// On this thread, a write to a closed pipe then fails and does not end the program.
void survive_broken_pipes();

}  // namespace wattlab
