#pragma once

#include <span>
#include <string>
#include <vector>

namespace wattlab::app {

/// An option or a positional argument, as its command declares it.
struct ArgumentHelp {
  /// Such as "-o" and "--output". None for a positional argument.
  std::vector<std::string> flags;
  /// What --help calls the value, such as "DIR". Empty for a flag that takes none.
  std::string value;
  std::string text;
  bool required = false;
  bool repeats = false;
};

struct CommandHelp {
  /// Empty for what `wattlab` does with no command.
  std::string name;
  std::string summary;
  std::string example;
  std::vector<ArgumentHelp> arguments;
};

/// wattlab(1), in roff.
std::string manual_page(std::span<const CommandHelp> commands, const std::string& version);

std::string bash_completion(std::span<const CommandHelp> commands);
std::string zsh_completion(std::span<const CommandHelp> commands);
std::string fish_completion(std::span<const CommandHelp> commands);

}  // namespace wattlab::app
