#pragma once

#include <optional>
#include <string>
#include <vector>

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

/// A process with pipes on its three standard streams. It is killed, with its own children, when
/// this is destroyed.
class Child {
 public:
  static Result<Child> spawn(const Command& command);
  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  ~Child();

  int id() const { return id_; }
  /// Kills the process if it still runs, and gives the way it ended.
  Exit stop();
  Exit wait();

  Descriptor input;
  Descriptor output;
  Descriptor errors;

 private:
  Child() = default;
  int id_ = 0;
  Exit exit_;
};

struct Captured {
  Exit exit;
  std::string output;
  std::string errors;
};

/// Runs a command to its end with no input.
Result<Captured> capture(const Command& command, Seconds limit);

/// Looks along PATH.
std::optional<fs::path> find_program(std::string_view name);

}  // namespace wattlab
