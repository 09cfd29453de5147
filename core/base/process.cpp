#include "core/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/text.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace wattlab {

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

Result<Child> Child::spawn(const Command& command) {
  Pipe in = TRY(Pipe::create());
  Pipe out = TRY(Pipe::create());
  Pipe err = TRY(Pipe::create());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in.reader.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out.writer.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.writer.number(), STDERR_FILENO);

  sigset_t none;
  sigset_t ignored_here;
  sigemptyset(&none);
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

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
  Child child;
  child.id_ = id;
  child.input = std::move(in.writer);
  child.output = std::move(out.reader);
  child.errors = std::move(err.reader);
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
  if (id_ == 0) return exit_;
  int status = 0;
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
  }
  id_ = 0;
  exit_ = WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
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
