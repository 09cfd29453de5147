#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include <stop_token>
#include "core/base/descriptor.h"
#include "core/base/files.h"
#include "core/base/units.h"

namespace wattlab {

/// A program and its arguments. They never meet a shell.
using Command = std::vector<std::string>;

struct Exit {
  int code = 0;
  /// The signal that ended the process, or 0.
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
};

struct Pipe {
  static Result<Pipe> create();
  Descriptor reader;
  Descriptor writer;
};

/// Where a new process stands toward this one's terminal.
enum class Standing : std::uint8_t {
  /// It leads a group, which the terminal's signals do not reach.
  own_group,
  /// It leads a group and has no terminal, so it cannot prompt.
  own_session,
  /// It may prompt, and Ctrl-C is left to this process.
  shared_terminal,
  /// As a shell would start it: in this process's group, with its streams and no pipes.
  foreground,
};

/// A process with pipes on its three standard streams. When this is destroyed, one of its own group
/// is killed with its children, and any other gets some time to end first.
class Child {
 public:
  /// It starts with the signals in `blocked` blocked, or with none. Fails as unavailable, except
  /// that in the foreground a program that does not exist is bad input.
  static Result<Child> spawn(const Command& command, Standing standing = Standing::own_group,
                             const sigset_t* blocked = nullptr);
  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  ~Child();

  int id() const { return id_; }
  bool ends_within(Seconds limit) const;
  // Each of these gives the way that the process ended.
  Exit wait();
  /// Kills the process if it still runs.
  Exit stop();
  /// Closes the streams, and ends the process if it has not ended by itself after `grace`.
  Exit finish(Seconds grace);

  Descriptor input;
  Descriptor output;
  Descriptor errors;

 private:
  Child() = default;
  void signal(int number) const;

  int id_ = 0;
  Standing standing_ = Standing::own_group;
  Exit exit_;
};

/// On this thread, a write to a closed pipe then fails and does not end the program.
void survive_broken_pipes();

struct Captured {
  Exit exit;
  std::string output;
  std::string errors;
};

/// Runs a command to its end with no input. Of each stream, the first 256 MiB are kept.
Result<Captured> capture(const Command& command, Seconds limit, const std::stop_token& stop = {});

/// Looks along PATH.
std::optional<fs::path> find_program(std::string_view name);

}  // namespace wattlab
