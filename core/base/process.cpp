#include "core/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "core/base/text.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace wattlab {
namespace {

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

void set_standing(posix_spawnattr_t& attributes, Standing standing, const sigset_t* given) {
  const sigset_t blocked =
      standing == Standing::shared_terminal ? signal_set({SIGINT}) : signal_set({});
  const sigset_t ignored_here = signal_set({SIGPIPE});
  posix_spawnattr_setsigmask(&attributes, given != nullptr ? given : &blocked);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  int flags = POSIX_SPAWN_SETSIGMASK;
  if (standing != Standing::foreground) flags |= POSIX_SPAWN_SETSIGDEF;
  if (standing == Standing::own_group) flags |= POSIX_SPAWN_SETPGROUP;
  if (standing == Standing::own_session) flags |= POSIX_SPAWN_SETSID;
#ifdef __APPLE__
  // Another thread may have made a pipe, and not yet marked it to be closed.
  if (standing != Standing::foreground) flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
}

bool leads_a_group(Standing standing) {
  return standing == Standing::own_group || standing == Standing::own_session;
}

}  // namespace

Result<Pipe> Pipe::create() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  const bool made = ::pipe(ends.data()) == 0;
  if (made) std::ranges::for_each(ends, [](int end) { ::fcntl(end, F_SETFD, FD_CLOEXEC); });
#else
  const bool made = ::pipe2(ends.data(), O_CLOEXEC) == 0;
#endif
  if (!made) return fail(FailureKind::unavailable, "cannot make a pipe: {}", last_system_error());
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

void survive_broken_pipes() {
#ifdef __APPLE__
  // The signal goes to any thread of the process. Unlike SIG_IGN, a handler is not inherited.
  std::signal(SIGPIPE, [](int) {});
#else
  const sigset_t broken_pipe = signal_set({SIGPIPE});
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
#endif
}

Result<Child> Child::spawn(const Command& command, Standing standing, const sigset_t* blocked) {
  std::vector<Pipe> pipes;
  while (standing != Standing::foreground && pipes.size() < 3) pipes.push_back(TRY(Pipe::create()));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(pipes); ++stream) {
    const Descriptor& end = stream == STDIN_FILENO ? pipes[stream].reader : pipes[stream].writer;
    posix_spawn_file_actions_adddup2(&actions, end.number(), stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_standing(attributes, standing, blocked);

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t id = 0;
  const int error = ::posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    const bool is_a_typo = standing == Standing::foreground && error == ENOENT;
    return fail(is_a_typo ? FailureKind::bad_input : FailureKind::unavailable,
                "cannot start {}: {}", command.front(), std::generic_category().message(error));
  }
  Child child;
  child.id_ = id;
  child.standing_ = standing;
  if (pipes.empty()) return child;
  child.input = std::move(pipes[STDIN_FILENO].writer);
  child.output = std::move(pipes[STDOUT_FILENO].reader);
  child.errors = std::move(pipes[STDERR_FILENO].reader);
  return child;
}

Child::Child(Child&& other) noexcept
    : input(std::move(other.input)),
      output(std::move(other.output)),
      errors(std::move(other.errors)),
      id_(std::exchange(other.id_, 0)),
      standing_(other.standing_),
      exit_(other.exit_) {}

Child::~Child() {
  constexpr Seconds usual_grace{3};
  standing_ == Standing::own_group ? stop() : finish(usual_grace);
}

void Child::signal(int number) const {
  if (id_ != 0) ::kill(leads_a_group(standing_) ? -id_ : id_, number);
}

/// Leaves the process unreaped, so that its id cannot pass to another.
bool Child::ends_within(Seconds limit) const {
  for (const Instant start = Clock::now(); id_ != 0; std::this_thread::sleep_for(Seconds(0.002))) {
    siginfo_t state{};
    if (::waitid(P_PID, id_, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0) break;
    if (elapsed_since(start) >= limit) return false;
  }
  return true;
}

Exit Child::wait() {
  if (id_ == 0) return exit_;
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  return exit_ = WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
}

Exit Child::stop() {
  signal(SIGKILL);
  return wait();
}

Exit Child::finish(Seconds grace) {
  input = Descriptor();
  output = Descriptor();
  // srun gives its allocation back on SIGTERM. A master that ssh leaves behind for later
  // connections has a session of its own, and is spared.
  if (!ends_within(grace) || leads_a_group(standing_)) signal(SIGTERM);
  return ends_within(Seconds(2)) ? wait() : stop();
}

Result<Captured> capture(const Command& command, Seconds limit, const std::stop_token& stop) {
  constexpr Seconds stop_check{0.05};
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  Child child = TRY(Child::spawn(command));
  child.input = Descriptor();
  Captured captured;
  const Instant start = Clock::now();
  std::array<pollfd, 2> streams{{{child.output.number(), POLLIN}, {child.errors.number(), POLLIN}}};
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    const Seconds left = limit - elapsed_since(start);
    if (left <= Seconds(0)) {
      return fail(FailureKind::timeout, "{} did not finish within {}", command.front(),
                  to_string(limit));
    }
    if (stop.stop_requested()) return fail(FailureKind::cancelled, "stopped");
    if (::poll(streams.data(), streams.size(),
               static_cast<int>(to_milliseconds(std::min(left, stop_check))) + 1) <= 0)
      continue;
    if (streams[0].revents != 0 && !child.output.read_some(captured.output)) streams[0].fd = -1;
    if (streams[1].revents != 0 && !child.errors.read_some(captured.errors)) streams[1].fd = -1;
    for (std::string* text : {&captured.output, &captured.errors})
      text->resize(std::min(text->size(), most_bytes));
  }
  captured.exit = child.wait();
  return captured;
}

std::optional<fs::path> find_program(std::string_view name) {
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
    fs::path candidate = fs::path(folder) / name;
    std::error_code ignored;
    if (!folder.empty() && fs::is_regular_file(candidate, ignored) &&
        ::access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

}  // namespace wattlab
