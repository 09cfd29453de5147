#include "core/lab/remote/carrier.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace wattlab::lab {
namespace {

constexpr Seconds usual_grace{3};

bool owns_a_terminal() {
  const Descriptor terminal(::open("/dev/tty", O_RDONLY | O_CLOEXEC));
  return terminal && ::tcgetpgrp(terminal.number()) == ::getpgrp();
}

bool may_be_a_host(const Command& prefix) {
  std::error_code ignored;
  return prefix.size() == 1 && !find_program(prefix[0]) && !fs::exists(prefix[0], ignored);
}

}  // namespace

Result<Carrier> Carrier::start(const Route& route) {
  Command command = route.prefix;
  command.emplace_back("sh");
  Carrier carrier;
  carrier.leads_a_group_ = !route.may_prompt || !owns_a_terminal();
  Result<Spawned> spawned = spawn_piped(
      command, carrier.leads_a_group_ ? Standing::own_session : Standing::shared_terminal);
  if (!spawned && may_be_a_host(route.prefix)) {
    return fail(FailureKind::unavailable, "{}; for a host, write \"ssh {}\"",
                spawned.error().message(), command.front());
  }
  if (!spawned) return Failed(std::move(spawned.error()));
  carrier.id_ = spawned->id;
  carrier.input = std::move(spawned->input);
  carrier.output = std::move(spawned->output);
  carrier.errors = std::move(spawned->errors);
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
  exit_ = reap(std::exchange(id_, 0));
  return exit_;
}

}  // namespace wattlab::lab
