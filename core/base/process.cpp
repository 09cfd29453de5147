#include "core/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/spawn.h"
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

void set_standing(posix_spawnattr_t& attributes, Standing standing) {
  const sigset_t blocked =
      standing == Standing::shared_terminal ? signal_set({SIGINT}) : signal_set({});
  const sigset_t ignored_here = signal_set({SIGPIPE});
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  if (standing == Standing::own_group) flags |= POSIX_SPAWN_SETPGROUP;
  if (standing == Standing::own_session) flags |= POSIX_SPAWN_SETSID;
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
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

Result<Spawned> spawn_piped(const Command& command, Standing standing) {
  Pipe in = TRY(Pipe::create());
  Pipe out = TRY(Pipe::create());
  Pipe err = TRY(Pipe::create());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.reader.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.writer.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.writer.number(), STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  set_standing(attributes, standing);

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  pid_t id = 0;
  const int error = ::posix_spawnp(&id, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return fail(FailureKind::unavailable, "cannot start {}: {}", command.front(),
                std::generic_category().message(error));
  }
  return Spawned{id, std::move(in.writer), std::move(out.reader), std::move(err.reader)};
}

Exit reap(int id) {
  int status = 0;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
}

void survive_broken_pipes() {
  const sigset_t broken_pipe = signal_set({SIGPIPE});
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
}

Result<Child> Child::spawn(const Command& command) {
  Spawned spawned = TRY(spawn_piped(command, Standing::own_group));
  Child child;
  child.id_ = spawned.id;
  child.input = std::move(spawned.input);
  child.output = std::move(spawned.output);
  child.errors = std::move(spawned.errors);
  return child;
}

Child::Child(Child&& other) noexcept
    : input(std::move(other.input)),
      output(std::move(other.output)),
      errors(std::move(other.errors)),
      id_(std::exchange(other.id_, 0)),
      exit_(other.exit_) {}

Child::~Child() { stop(); }

Exit Child::stop() {
  if (id_ != 0) ::kill(-id_, SIGKILL);
  return wait();
}

Exit Child::wait() {
  if (id_ != 0) exit_ = reap(std::exchange(id_, 0));
  return exit_;
}

Result<Captured> capture(const Command& command, Seconds limit) {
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
    if (::poll(streams.data(), streams.size(), static_cast<int>(to_milliseconds(left)) + 1) <= 0)
      continue;
    if (streams[0].revents != 0 && !child.output.read_some(captured.output)) streams[0].fd = -1;
    if (streams[1].revents != 0 && !child.errors.read_some(captured.errors)) streams[1].fd = -1;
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
