#pragma once

#include <csignal>

#include "core/base/process.h"

namespace wattlab::lab {

/// Runs a command as a shell would: with this process's streams and in its process group. A signal
/// sent to this process goes to the command. Make it before any thread is started.
class Foreground {
 public:
  Foreground();
  Foreground(const Foreground&) = delete;
  ~Foreground();

  /// Fails as bad input if there is no such program, and as unavailable if it cannot be run.
  Result<Exit> run(const Command& command) const;

 private:
  sigset_t caught_{};
  sigset_t old_mask_{};
  struct sigaction old_child_action_{};
};

/// Ends this process with that signal, so that its parent sees the same end.
[[noreturn]] void die_of(int signal);

}  // namespace wattlab::lab
