#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "app/commands/commands.h"
#include "core/base/leftovers.h"

using namespace wattlab::app;

namespace {

bool output_is_a_pipe() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/// Output that could not be written is a failure, unless a pipe's reader has just had enough.
ExitCode perform(const Action& action) {
  try {
    const ExitCode code = action();
    std::fflush(stdout);
    if (std::ferror(stdout) == 0 || output_is_a_pipe()) return code;
  } catch (const std::system_error&) {
    if (std::ferror(stdout) == 0) throw;
  }
  fmt::print(stderr, "error: cannot write the output; the disk may be full\n");
  return ExitCode::bad_input;
}

}  // namespace

int main(int argc, char** argv) {
  wattlab::remove_leftovers();
  const auto invocation = read_command_line(argc, argv);
  return static_cast<int>(invocation ? perform(invocation->action) : invocation.error());
}
