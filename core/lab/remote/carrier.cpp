#include "core/lab/remote/carrier.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#ifdef __APPLE__
extern char** environ;
#endif

namespace wattlab::lab {
namespace {

constexpr Seconds usual_grace{3};

bool owns_a_terminal() {
  const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
  return terminal && ::tcgetpgrp(terminal.number()) == ::getpgrp();
}

void set_signals(posix_spawnattr_t& attributes, bool shares_terminal) {
  sigset_t signals;
  sigemptyset(&signals);
  // Ctrl-C is for this process, which then closes the link in good order.
  if (shares_terminal) sigaddset(&signals, SIGINT);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (shares_terminal ? 0 : POSIX_SPAWN_SETSID)));
}

}  // namespace

Result<Carrier> Carrier::start(const Route& route) {
  Pipe in = TRY(Pipe::create());
  Pipe out = TRY(Pipe::create());
  Pipe err = TRY(Pipe::create());
  Command command = route.prefix;
  command.emplace_back("sh");
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });

  Carrier carrier;
  carrier.leads_a_group_ = !route.may_prompt || !owns_a_terminal();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.reader.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.writer.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.writer.number(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_signals(attributes, !carrier.leads_a_group_);
  pid_t id = 0;
  const int error = ::posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    const bool may_be_a_host = error == ENOENT && route.prefix.size() == 1;
    return fail(
        FailureKind::unavailable, "cannot start {}: {}{}", command.front(),
        std::generic_category().message(error),
        may_be_a_host ? fmt::format("; for a host, write \"ssh {}\"", command.front()) : "");
  }
  carrier.id_ = id;
  carrier.input = std::move(in.writer);
  carrier.output = std::move(out.reader);
  carrier.errors = std::move(err.reader);
  return carrier;
}

Carrier::Carrier(Carrier&& other) noexcept
    : input(std::move(other.input)),
      output(std::move(other.output)),
      errors(std::move(other.errors)),
      id_(std::exchange(other.id_, 0)),
      leads_a_group_(other.leads_a_group_),
      exit_(other.exit_) {}

Carrier::~Carrier() { finish(usual_grace); }

/// Leaves the process unreaped, so that its id cannot pass to another.
bool Carrier::ends_within(Seconds limit) const {
  for (const Instant start = Clock::now();; std::this_thread::sleep_for(Seconds(0.002))) {
    siginfo_t state{};
    if (::waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0) {
      return true;
    }
    if (elapsed_since(start) >= limit) return false;
  }
}

Exit Carrier::finish(Seconds grace) {
  input = Descriptor();
  output = Descriptor();
  if (id_ == 0) return exit_;
  // A master that ssh leaves behind for later connections has a session of its own.
  const int target = leads_a_group_ ? -id_ : id_;
  if (!ends_within(grace)) {
    // srun gives its allocation back on this one.
    ::kill(target, SIGTERM);
    if (!ends_within(Seconds(2))) ::kill(target, SIGKILL);
  } else if (leads_a_group_) {
    ::kill(target, SIGTERM);
  }
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  exit_ = WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
  return exit_;
}

void survive_broken_pipes() {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

}  // namespace wattlab::lab
