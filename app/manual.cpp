#include "app/manual.h"

#include <fmt/format.h>

#include <string_view>

#include "core/base/text.h"

namespace wattlab::app {
namespace {

/// One line of text, with nothing that roff would act on or restyle.
std::string roff(std::string_view text) {
  std::string line = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '`':
        line += "\\(ga";
        break;
      case '\n':
        line += ' ';
        break;
      default:
        line += c;
    }
  }
  return line;
}

std::string usage_of(const ArgumentHelp& argument) {
  std::vector<std::string> flags;
  flags.reserve(argument.flags.size());
  for (const std::string& flag : argument.flags) flags.push_back("\\fB" + roff(flag) + "\\fR");
  std::string usage = fmt::format("{}", fmt::join(flags, ", "));
  if (!argument.value.empty()) {
    usage += fmt::format("{}\\fI{}\\fR", usage.empty() ? "" : " ", roff(argument.value));
  }
  return argument.repeats ? usage + "..." : usage;
}

std::string synopsis_of(const CommandHelp& command) {
  std::string line = fmt::format("\\fB{}\\fR [\\fIOPTIONS\\fR]", trim("wattlab " + command.name));
  for (ArgumentHelp argument : command.arguments) {
    if (!argument.required && !argument.flags.empty()) continue;
    if (argument.flags.size() > 1) argument.flags.resize(1);
    line += argument.required ? " " + usage_of(argument) : " [" + usage_of(argument) + "]";
  }
  return line;
}

std::string entry_of(const CommandHelp& command) {
  const std::string_view summary = command.summary;
  std::string entry = roff(summary) + (summary.ends_with('.') ? "\n" : ".\n");
  for (const ArgumentHelp& argument : command.arguments) {
    entry += fmt::format(".TP\n{}\n{}\n", usage_of(argument), roff(argument.text));
  }
  entry += ".PP\nExample:\n.RS\n.EX\n";
  for (const std::string_view line : split(command.example, '\n')) entry += roff(trim(line)) + '\n';
  return entry + ".EE\n.RE\n";
}

constexpr std::string_view closing_sections = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
It ran, but an expectation, a test or a comparison failed.
.TP
2
Bad input or usage.
.TP
3
The kernel faulted or ran out of time, or the sanitizer found something.
.TP
4
The device is unavailable.
.SH FILES
These are under the prefix that Wattlab is installed in, such as \fI/usr\fR.
.TP
.IR bin/wattlab\-gui ", " bin/wattlab\-jit
The window, and the runner for the CPU.
\fBwattlab\fR starts them when it needs them.
.TP
.I share/wattlab/examples
Kernels and models to start from.
.TP
.I share/doc/wattlab
The manual.
.SH NOTES
A kernel is native code with your rights.
Its runner process contains crashes, not malice.
)";

}  // namespace

std::string manual_page(std::span<const CommandHelp> commands, const std::string& version) {
  std::string synopses;
  std::string description;
  std::string entries;
  for (const CommandHelp& command : commands) {
    synopses += synopsis_of(command) + "\n.br\n";
    if (command.name.empty()) {
      description = entry_of(command);
    } else {
      entries += fmt::format(".SS {}\n{}", roff(command.name), entry_of(command));
    }
  }
  return fmt::format(
      ".TH WATTLAB 1 \"\" \"Wattlab {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nwattlab \\- check compute kernels, and measure their time and energy\n"
      ".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.SH COMMANDS\n{}{}",
      version, synopses, description, entries, closing_sections);
}

}  // namespace wattlab::app
