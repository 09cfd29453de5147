#pragma once

#include <string>

#include "core/base/process.h"

namespace wattlab::lab {

/// How to reach another machine. It comes from the user alone, never from a stored file.
struct Route {
  /// Such as {"ssh", "node7"}. It is run with the one more word `sh`, which reads what to do from
  /// its input, so it does not matter whether the prefix joins its words for a shell, as ssh does.
  Command prefix;
  /// Where `wattlab` is there. If empty, the usual places are tried.
  std::string program;
  /// Whether the prefix may use this process's terminal to ask for a password.
  bool may_prompt = false;
  /// A link that is silent for this long has dropped.
  Seconds timeout{10};

  /// Whether the prefix waits for a scheduler, which may take any time.
  bool waits_in_a_queue() const;
};

/// WATTLAB_REMOTE_PROGRAM stands in for an empty `program`, and WATTLAB_LINK_TIMEOUT gives the
/// timeout.
Result<Route> make_route(std::string_view prefix, std::string program = {});

/// Starts the local process that carries a link, such as ssh. It either shares this process's
/// terminal or has none, so that a prompt cannot stop it.
Result<Child> start_transport(const Route& route);

/// Splits at blanks and follows quotes, backslashes and a leading `~/`, as a shell does.
Result<Command> split_words(std::string_view text);
/// The text that a shell, or split_words, turns into these words.
std::string join_words(const Command& words);

}  // namespace wattlab::lab
