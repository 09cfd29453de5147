#include "app/interruption.h"

#include <pthread.h>

#include "core/lab/study/foreground.h"

namespace wattlab::app {
namespace {

/// `timeout` and some shells send one interruption twice.
constexpr Seconds repeat_delay{0.2};

}  // namespace

Interruption::Interruption() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  waiter_ = std::jthread([this](const std::stop_token& closing) {
    int signal = 0;
    while (::sigwait(&signals_, &signal) == 0 && !closing.stop_requested()) {
      if (stop_.stop_requested() && signal == SIGINT && elapsed_since(first_) > repeat_delay) {
        lab::die_of(signal);
      }
      if (stop_.stop_requested()) continue;
      signal_ = signal;
      first_ = Clock::now();
      stop_.request_stop();
    }
  });
}

Interruption::~Interruption() {
  waiter_.request_stop();
  pthread_kill(waiter_.native_handle(), SIGINT);
}

void Interruption::pass_on() const {
  if (stop_.stop_requested()) lab::die_of(signal_);
}

}  // namespace wattlab::app
