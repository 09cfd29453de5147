#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "app/manual.h"

namespace wattlab::app {
namespace {

/// What a shell can offer for a value.
struct Offer {
  enum class Kind { nothing, file, folder, program, word };
  Kind kind = Kind::nothing;
  /// With spaces between them.
  std::string words;
};
using enum Offer::Kind;

Offer offer_for(const ArgumentHelp& argument) {
  constexpr std::array<std::string_view, 4> file_values{"FILE", "LOG", "OUT", "SESSION"};
  std::string value = argument.value;
  if (value == "D") return {word, "cpu cuda ane"};
  if (value == "DIR") return {folder};
  if (value == "COMMAND") return {program};
  if (argument.flags.empty() || std::ranges::count(file_values, value) > 0) return {file};
  if (value.find('|') == std::string::npos) return {};
  std::ranges::replace(value, '|', ' ');
  return {word, value};
}

bool takes_value(const ArgumentHelp& argument) { return !argument.value.empty(); }

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

/// As one word of zsh or of fish, in both of which `expanded` is what double quotes let through.
std::string in_quotes(std::string_view text, std::string_view expanded) {
  return '"' + escaped(text, expanded) + '"';
}
std::string zsh_word(std::string_view text) { return in_quotes(text, "\\\"$`"); }
std::string fish_word(std::string_view text) { return in_quotes(text, "\\\"$"); }

std::string names_of(std::span<const CommandHelp> commands) {
  std::vector<std::string_view> names;
  for (const CommandHelp& command : commands) {
    if (!command.name.empty()) names.emplace_back(command.name);
  }
  return fmt::format("{}", fmt::join(names, " "));
}

std::string bash_action(const Offer& offer) {
  switch (offer.kind) {
    case nothing:
      return ":";
    case file:
      return "compopt -o default";
    case folder:
      return "compopt -o dirnames";
    case program:
      return "compopt -o default; offer=(-c)";
    case word:
      return fmt::format("offer=(-W '{}')", offer.words);
  }
  return {};
}

std::string zsh_action(const Offer& offer) {
  switch (offer.kind) {
    case nothing:
      return " ";
    case file:
      return "_files";
    case folder:
      return "_files -/";
    case program:
      return "_command_names -e";
    case word:
      return fmt::format("({})", offer.words);
  }
  return {};
}

std::string fish_action(const Offer& offer) {
  switch (offer.kind) {
    case nothing:
      return "-f";
    case file:
      return "-F";
    case folder:
      return "-f -a '(__fish_complete_directories)'";
    case program:
      return "-F -a '(__fish_complete_command)'";
    case word:
      return fmt::format("-f -a '{}'", offer.words);
  }
  return {};
}

/// The arguments of zsh's `_arguments`, each on a line of its own.
std::string zsh_specifications(const CommandHelp& command) {
  std::string lines = " '--help[Print the help]'";
  const auto add = [&](const std::string& text) { lines += " \\\n      " + zsh_word(text); };
  for (const ArgumentHelp& argument : command.arguments) {
    const std::string_view repeats = argument.repeats ? "*" : "";
    const Offer offer = offer_for(argument);
    const std::string value =
        takes_value(argument) ? ":" + escaped(argument.value, ":") + ":" + zsh_action(offer) : "";
    for (const std::string& flag : argument.flags) {
      const std::string_view joins = takes_value(argument) && flag.starts_with("--") ? "=" : "";
      add(fmt::format("{}{}{}[{}]{}", repeats, flag, joins, escaped(argument.text, "\\[]:"),
                      value));
    }
    if (!argument.flags.empty()) continue;
    add(offer.kind == program ? "*:::COMMAND:_normal" : fmt::format("{}{}", repeats, value));
  }
  return lines;
}

constexpr std::string_view bash_template = R"(_wattlab() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} name= offer=()
  local names='{names}'
  ((COMP_CWORD > 1)) && [[ " $names " == *" ${{COMP_WORDS[1]}} "* ]] && name=${{COMP_WORDS[1]}}
  # Bash parts --flag=value into three words.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  if [[ " ${{COMP_WORDS[*]:0:COMP_CWORD-1}} " == *' -- '* ]]; then
    compopt -o default
    return
  fi
  case "$name,$before,$word" in
{cases}  esac
  ((${{#offer[@]}})) || return 0
  COMPREPLY=($(compgen "${{offer[@]}}" -- "$word"))
}}
complete -F _wattlab wattlab
)";

constexpr std::string_view zsh_template = R"(#compdef wattlab

local -a names=(
{names})
if ((CURRENT == 2)); then
  _describe command names
elif [[ -n ${{(M)names:#$words[2]:*}} ]]; then
  local name=$words[2]
  shift words
  ((CURRENT--))
  case $name in
{cases}  esac
  return
fi
_arguments -S{otherwise}
)";

}  // namespace

std::string bash_completion(std::span<const CommandHelp> commands) {
  std::string cases;
  for (const CommandHelp& command : commands) {
    std::string flags = "--help";
    std::string positional = ":";
    for (const ArgumentHelp& argument : command.arguments) {
      const std::string action = bash_action(offer_for(argument));
      if (argument.flags.empty()) positional = action;
      for (const std::string& flag : argument.flags) {
        flags += " " + flag;
        if (!takes_value(argument)) continue;
        cases += fmt::format("    {},{},*) {} ;;\n", command.name, flag, action);
      }
    }
    if (command.name.empty()) positional += R"(; ((COMP_CWORD > 1)) || offer=(-W "$names"))";
    cases += fmt::format("    {0},*,-*) offer=(-W '{1}') ;;\n    {0},*) {2} ;;\n", command.name,
                         flags, positional);
  }
  return fmt::format(bash_template, fmt::arg("names", names_of(commands)),
                     fmt::arg("cases", cases));
}

std::string zsh_completion(std::span<const CommandHelp> commands) {
  std::string names;
  std::string cases;
  std::string otherwise;
  for (const CommandHelp& command : commands) {
    if (command.name.empty()) {
      otherwise = zsh_specifications(command);
      continue;
    }
    names += fmt::format("  {}\n", zsh_word(command.name + ":" + command.summary));
    cases += fmt::format("    {}) _arguments -S{} ;;\n", command.name, zsh_specifications(command));
  }
  return fmt::format(zsh_template, fmt::arg("names", names), fmt::arg("cases", cases),
                     fmt::arg("otherwise", otherwise));
}

std::string fish_completion(std::span<const CommandHelp> commands) {
  std::string script = "complete -c wattlab -f\ncomplete -c wattlab -l help -d 'Print the help'\n";
  for (const CommandHelp& command : commands) {
    std::string condition = "not __fish_seen_subcommand_from " + names_of(commands);
    if (!command.name.empty()) {
      condition = "__fish_seen_subcommand_from " + command.name;
      script += fmt::format("complete -c wattlab -n __fish_use_subcommand -a {} -d {}\n",
                            command.name, fish_word(command.summary));
    }
    for (const ArgumentHelp& argument : command.arguments) {
      script += fmt::format("complete -c wattlab -n '{}'", condition);
      for (const std::string& flag : argument.flags) {
        script += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      }
      if (takes_value(argument)) {
        script += (argument.flags.empty() ? " " : " -r ") + fish_action(offer_for(argument));
      }
      script += argument.flags.empty() ? "\n" : " -d " + fish_word(argument.text) + "\n";
    }
  }
  return script;
}

}  // namespace wattlab::app
