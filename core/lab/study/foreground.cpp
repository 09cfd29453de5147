#include "core/lab/study/foreground.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>

namespace wattlab::lab {
namespace {

struct Received {
  int signal = 0;
  /// The terminal signals the whole process group, so the command has this one already.
  bool from_terminal = false;
};

Received receive(const sigset_t& signals) {
  Received received;
#ifdef __APPLE__
  ::sigwait(&signals, &received.signal);
  received.from_terminal = ::tcgetpgrp(STDERR_FILENO) == ::getpgrp();
#else
  siginfo_t details{};
  received.signal = ::sigwaitinfo(&signals, &details);
  received.from_terminal = details.si_code == SI_KERNEL;
#endif
  received.from_terminal &= received.signal == SIGINT || received.signal == SIGQUIT;
  return received;
}

}  // namespace

Foreground::Foreground() {
  sigemptyset(&caught_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
    sigaddset(&caught_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &caught_, &old_mask_);
  // A SIGCHLD that is ignored may be dropped, and the command's exit code with it.
  struct sigaction noticed{};
  noticed.sa_handler = [](int) {};
  ::sigaction(SIGCHLD, &noticed, &old_child_action_);
}

Foreground::~Foreground() {
  ::sigaction(SIGCHLD, &old_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

Result<Exit> Foreground::run(const Command& command) const {
  Child child = TRY(Child::spawn(command, Standing::foreground, &old_mask_));
  while (!child.ends_within(Seconds(0))) {
    const auto [signal, from_terminal] = receive(caught_);
    if (signal > 0 && signal != SIGCHLD && !from_terminal) ::kill(child.id(), signal);
  }
  return child.wait();
}

void die_of(int signal) {
  std::fflush(nullptr);
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  ::_exit(128 + signal);
}

}  // namespace wattlab::lab
