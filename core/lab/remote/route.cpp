#include "core/lab/remote/route.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/shell.h"
#include "core/base/text.h"

namespace wattlab::lab {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Result<std::string> take_word(std::string_view& text) {
  std::string word;
  if (text.starts_with("~/") && !variable("HOME").empty()) {
    word = variable("HOME");
    text.remove_prefix(1);
  }
  char quote = 0;
  for (; !text.empty() && (quote != 0 || blanks.find(text[0]) == blanks.npos);
       text.remove_prefix(1)) {
    const char next = text[0];
    const bool escapes = next == '\\' && text.size() > 1 && quote != '\'' &&
                         (quote == 0 || std::string_view("\"\\$`").find(text[1]) != text.npos);
    if (escapes) {
      text.remove_prefix(1);
      word += text[0];
    } else if (quote == 0 ? next == '"' || next == '\'' : next == quote) {
      quote = quote == 0 ? next : '\0';
    } else if (quote == 0 && std::string_view("|&;<>").find(next) != text.npos) {
      return fail("the prefix is not run by a shell, so '{}' needs quotes or a script", next);
    } else {
      word += next;
    }
  }
  if (quote != 0) return fail("the prefix has a {} that is not closed", quote);
  return word;
}

}  // namespace

bool Route::waits_in_a_queue() const {
  return std::ranges::any_of(prefix, [](const std::string& word) {
    const fs::path name = fs::path(word).filename();
    return name == "srun" || name == "salloc" || name == "qrsh" || name == "bsub";
  });
}

Result<Route> make_route(std::string_view prefix, std::string program) {
  Route route{TRY(split_words(prefix)),
              program.empty() ? variable("WATTLAB_REMOTE_PROGRAM") : std::move(program)};
  if (route.prefix.empty()) return fail("the prefix is empty; an example is \"ssh HOST\"");
  if (const std::string text = variable("WATTLAB_LINK_TIMEOUT"); !text.empty()) {
    const double seconds = parse_double(text).value_or(0);
    if (!(seconds >= 0.5 && seconds <= 86400)) {
      return fail("WATTLAB_LINK_TIMEOUT is '{}', and not from 0.5 to 86400 seconds", text);
    }
    route.timeout = Seconds(seconds);
  }
  return route;
}

Result<Command> split_words(std::string_view text) {
  Command words;
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (text.empty()) return words;
    words.push_back(TRY(take_word(text)));
  }
}

std::string join_words(const Command& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + shell_word(word);
  return text;
}

Result<Child> start_transport(const Route& route) {
  Command command = route.prefix;
  command.emplace_back("sh");
  const Descriptor terminal(route.may_prompt ? ::open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1);
  const bool prompts = terminal && ::tcgetpgrp(terminal.number()) == ::getpgrp();
  Result<Child> child =
      Child::spawn(command, prompts ? Standing::shared_terminal : Standing::own_session);
  const std::string& first = command.front();
  if (std::error_code ignored;
      !child && route.prefix.size() == 1 && !find_program(first) && !fs::exists(first, ignored)) {
    return fail(FailureKind::unavailable, "{}; for a host, write \"ssh {}\"",
                child.error().message(), first);
  }
  return child;
}

}  // namespace wattlab::lab
