#include "app/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "app/manual.h"
#include "core/base/text.h"

namespace wattlab::app {
namespace {

template <typename T>
void add_number(CLI::App& app, const char* name, const char* value, std::optional<T>& target,
                T least, T most, const char* help) {
  const auto read = [&target, name, least, most](const std::string& text) {
    if constexpr (std::is_integral_v<T>) {
      target = parse_integer<T>(text);
    } else {
      target = parse_double(text);
    }
    if (!target || !(*target >= least && *target <= most)) {
      throw CLI::ValidationError(name,
                                 fmt::format("'{}' is not a {}number from {} to {}", text,
                                             std::is_integral_v<T> ? "whole " : "", least, most));
    }
  };
  app.add_option_function<std::string>(name, read, help)->type_name(value);
}

/// What the program prints about itself in place of a command.
struct Documents {
  bool manual = false;
  std::string shell;

  void declare(CLI::App& app) {
    app.set_version_flag("--version", "wattlab " WATTLAB_VERSION, "Print the version");
    app.add_flag("--manual", manual, "Print the man page");
    app.add_option("--completion", shell, "Print the completion script for a shell")
        ->type_name("bash|zsh|fish")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""));
  }

  bool wanted() const { return manual || !shell.empty(); }

  std::string text(std::span<const CommandHelp> commands) const {
    if (manual) return manual_page(commands, WATTLAB_VERSION);
    if (shell == "zsh") return zsh_completion(commands);
    return shell == "fish" ? fish_completion(commands) : bash_completion(commands);
  }
};

ArgumentHelp help_of(const CLI::Option& option) {
  ArgumentHelp help{.text = option.get_description(),
                    .required = option.get_required(),
                    .repeats = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) help.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) help.flags.push_back("--" + name);
  if (help.flags.empty()) {
    help.value = option.get_name();
  } else if (option.get_items_expected_max() > 0) {
    help.value = option.get_type_name();
  }
  return help;
}

CommandHelp help_of(const Subcommand& command, const CLI::App& app) {
  CommandHelp help{command.name, command.summary, command.example};
  for (const CLI::Option* option : app.get_options()) {
    if (option != app.get_help_ptr()) help.arguments.push_back(help_of(*option));
  }
  return help;
}

void add_help(std::span<const Subcommand> subcommands, std::vector<CommandHelp>& commands) {
  for (const Subcommand& command : subcommands) {
    if (command.summary == nullptr) continue;
    CLI::App app;
    Flags flags(app);
    const Action keeps_the_targets = command.declare(flags);
    commands.push_back(help_of(command, app));
  }
}

std::string list_of(std::span<const Subcommand> subcommands) {
  std::string list = "Commands, each with its own --help:\n";
  for (const Subcommand& command : subcommands) {
    if (command.summary != nullptr)
      list += fmt::format("  {:<12}{}\n", command.name, command.summary);
  }
  return list + '\n';
}

}  // namespace

void Flags::flag(const char* name, bool& target, const char* help) {
  app_->add_flag(name, target, std::string(help));
}

void Flags::option(const char* name, const char* value, std::string& target, const char* help) {
  app_->add_option(name, target, help)->type_name(value);
}

void Flags::option(const char* name, const char* value, std::vector<std::string>& target,
                   const char* help) {
  app_->add_option(name, target, help)->type_name(value)->allow_extra_args(false);
}

void Flags::option(const char* name, const char* value, std::optional<int>& target, int least,
                   int most, const char* help) {
  add_number(*app_, name, value, target, least, most, help);
}

void Flags::option(const char* name, const char* value, std::optional<double>& target, double least,
                   double most, const char* help) {
  add_number(*app_, name, value, target, least, most, help);
}

void Flags::required(const char* name, std::string& target, const char* help) {
  app_->add_option(name, target, help)->type_name(name[0] == '-' ? "FILE" : "")->required();
}

void Flags::files(const char* name, std::vector<std::string>& target, const char* help) {
  app_->add_option(name, target, help)->type_name("");
}

void Flags::words(const char* name, std::vector<std::string>& target, const char* help) {
  files(name, target, help);
  words_ = &target;
}

tl::expected<Invocation, ExitCode> parse(int argc, char** argv,
                                         std::span<const Subcommand> subcommands,
                                         const Subcommand& otherwise) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  const auto named = std::ranges::find_if(subcommands, [&](auto& s) { return first == s.name; });
  const bool is_named = named != subcommands.end();
  const Subcommand& chosen = is_named ? *named : otherwise;

  CLI::App app(chosen.summary != nullptr ? chosen.summary : "",
               is_named ? fmt::format("wattlab {}", chosen.name) : "wattlab");
  Documents documents;
  if (!is_named) documents.declare(app);
  app.footer(fmt::format("{}Example:\n  {}", is_named ? "" : list_of(subcommands), chosen.example));
#if CLI11_VERSION_MAJOR > 2 || CLI11_VERSION_MINOR >= 6
  // These versions would reflow the list of commands.
  app.get_formatter()->enable_footer_formatting(false);
#endif
  Flags flags(app);
  const Action action = chosen.declare(flags);
  // CLI11 would split a word such as "[a,b]", so it does not see those after "--".
  char** const end = argv + argc;
  char** const dashes = flags.takes_words() ? std::find(argv, end, std::string_view("--")) : end;
  try {
    app.parse(static_cast<int>(dashes - argv) - (is_named ? 1 : 0), argv + (is_named ? 1 : 0));
  } catch (const CLI::ParseError& error) {
    return tl::unexpected(app.exit(error) == 0 ? ExitCode::done : ExitCode::bad_input);
  }
  if (dashes != end) flags.add_words({dashes + 1, end});
  if (!documents.wanted()) return Invocation{app.get_name(), action};
  std::vector commands{help_of(otherwise, app)};
  add_help(subcommands, commands);
  const auto print = [text = documents.text(commands)] {
    fmt::print("{}", text);
    return ExitCode::done;
  };
  return Invocation{app.get_name(), print};
}

}  // namespace wattlab::app
