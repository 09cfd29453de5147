#include "core/lab/study/foreground.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#ifdef __APPLE__
extern char** environ;
#endif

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

Result<pid_t> spawn(const Command& command, const sigset_t& mask) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t id = 0;
  const int error = ::posix_spawnp(&id, words[0], nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return id;
  return fail(error == ENOENT ? FailureKind::bad_input : FailureKind::unavailable,
              "cannot start '{}': {}", command.front(), std::generic_category().message(error));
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
  const pid_t id = TRY(spawn(command, old_mask_));
  int status = 0;
  while (::waitpid(id, &status, WNOHANG) == 0) {
    const auto [signal, from_terminal] = receive(caught_);
    if (signal > 0 && signal != SIGCHLD && !from_terminal) ::kill(id, signal);
  }
  return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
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
