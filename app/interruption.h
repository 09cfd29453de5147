#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

#include "core/base/units.h"

namespace wattlab::app {

/// Turns Ctrl-C or SIGTERM into a stop request, and lets a second Ctrl-C end the process at once.
/// Make it before any other thread.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  ~Interruption();

  std::stop_token token() const { return stop_.get_token(); }
  /// Ends the process as the signal would have, if there was one.
  void pass_on() const;

 private:
  sigset_t signals_{};
  int signal_ = 0;
  Instant first_;
  std::stop_source stop_;
  std::jthread waiter_;
};

}  // namespace wattlab::app
