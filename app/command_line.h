#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <tl/expected.hpp>
#include <vector>

namespace CLI {
class App;
}

namespace wattlab::app {

/// The process's exit codes. They are a public interface.
enum class ExitCode : int { done = 0, failed = 1, bad_input = 2, fault = 3, unavailable = 4 };

/// What a command's file needs of CLI11, which is too slow to compile in each of them.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(&app) {}

  void flag(const char* name, bool& target, const char* help);
  /// `value` is what --help calls the option's value, such as "DIR".
  void option(const char* name, const char* value, std::string& target, const char* help);
  /// May be given several times.
  void option(const char* name, const char* value, std::vector<std::string>& target,
              const char* help);
  void option(const char* name, const char* value, std::optional<int>& target, int least, int most,
              const char* help);
  void option(const char* name, const char* value, std::optional<double>& target, double least,
              double most, const char* help);
  void required(const char* name, std::string& target, const char* help);
  /// Any number of further files, among the flags.
  void files(const char* name, std::vector<std::string>& target, const char* help);
  /// All the words that remain.
  void words(const char* name, std::vector<std::string>& target, const char* help);
  bool takes_words() const { return words_ != nullptr; }
  void add_words(std::span<char*> more) { words_->insert(words_->end(), more.begin(), more.end()); }

 private:
  CLI::App* app_;
  std::vector<std::string>* words_ = nullptr;
};

using Action = std::function<ExitCode()>;

struct Subcommand {
  const char* name;
  /// Null for a command that --help does not list.
  const char* summary;
  const char* example;
  /// Declares the flags, and gives what to do once they are read.
  Action (*declare)(Flags& flags);
};

/// What a command line asks for.
struct Invocation {
  /// Such as "wattlab run".
  std::string name;
  Action action;
};

/// Finds the subcommand that the line names, or else `otherwise`, and reads its flags. After
/// printing help or a usage error it gives only the exit code.
tl::expected<Invocation, ExitCode> parse(int argc, char** argv,
                                         std::span<const Subcommand> subcommands,
                                         const Subcommand& otherwise);

}  // namespace wattlab::app
