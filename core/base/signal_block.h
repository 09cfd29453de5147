#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>

namespace wattlab {

/// Threads that are made while this lasts take no signals, whatever a command does with them later.
class SignalBlock {
 public:
  SignalBlock() {
    sigset_t all{};
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalBlock(const SignalBlock&) = delete;
  ~SignalBlock() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace wattlab
