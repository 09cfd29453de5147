#include "core/lab/remote/handshake.h"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/runner/untrusted.h"

namespace wattlab::lab {
namespace {

/// Raise it when a message, a job or a run changes its form.
constexpr int protocol_version = 2;
constexpr std::size_t max_greeting_bytes = 1 << 20;
constexpr std::string_view command_indent = "\n    ";

std::string local_program() { return program_folder() / "wattlab"; }

std::string candidates(const Route& route) {
  if (route.program.starts_with("~/")) return "\"$HOME\"" + join_words({route.program.substr(1)});
  if (!route.program.empty()) return join_words({route.program});
  // A cluster shares its folders, so this very file may be there; but not if another user put it.
  return fmt::format(R"sh("$HOME/.local/bin/wattlab" wattlab )sh"
                     R"sh("$(find {} -prune \( -user 0 -o -user "$(id -u)" \) 2>/dev/null)")sh",
                     join_words({local_program()}));
}

/// One line, so that the shell has read all of it before the agent takes over its input.
std::string bootstrap(const Route& route) {
  return fmt::format(
      R"sh(for p in {}; do [ -n "$p" ] && command -v "$p" >/dev/null 2>&1 || continue; )sh"
      R"sh(v=$("$p" agent --identify </dev/null 2>/dev/null); )sh"
      R"sh([ "$v" = '{}' ] && exec "$p" agent --timeout {}; )sh"
      R"sh([ -n "$v" ] || v=$("$p" --version </dev/null 2>&1 | head -n 1); )sh"
      R"sh(printf '\nWATTLAB-LINK other %s says "%s"\n' "$(command -v "$p")" "$v"; done; )sh"
      R"sh(printf '\nWATTLAB-LINK none %s\n' "$(uname -sm)"; exit 127)sh"
      "\n",
      candidates(route), link_identity(), route.timeout.count());
}

/// The rest of the first whole line that begins "WATTLAB-LINK word".
std::optional<std::string> said(std::string_view output, std::string_view word) {
  const std::string mark = fmt::format("\nWATTLAB-LINK {} ", word);
  const std::size_t at = output.find(mark);
  const std::size_t end = at == output.npos ? at : output.find('\n', at + 1);
  if (end == output.npos) return std::nullopt;
  return last_lines(output.substr(at + mark.size(), end - at - mark.size()), 1);
}

bool is_ssh(const std::string& word) { return fs::path(word).filename() == "ssh"; }

std::string copy_command(const Route& route) {
  const std::string prefix = join_words(route.prefix);
  const std::string program = join_words({local_program()});
  if (route.prefix.size() == 2 && route.prefix[0] == "ssh" &&
      route.prefix[1].find(':') == std::string::npos) {
    return fmt::format("{} mkdir -p .local/bin && scp {} {}:.local/bin/", prefix, program,
                       join_words({route.prefix[1]}));
  }
  return fmt::format(
      "{0} {1}sh -c 'mkdir -p ~/.local/bin && cd ~/.local/bin && cat >wattlab.new && "
      "chmod +x wattlab.new && mv wattlab.new wattlab'{1} < {2}",
      prefix, std::ranges::any_of(route.prefix, is_ssh) ? "\"" : "", program);
}

std::string this_system() {
  utsname names{};
  ::uname(&names);
  return fmt::format("{} {}", +names.sysname, +names.machine);
}

Failed explain_absence(const Route& route, std::string_view output, const std::string& system) {
  const std::string there = fmt::format("the machine that `{}` reaches", join_words(route.prefix));
  std::string text;
  if (const auto other = said(output, "other")) {
    text = fmt::format("{} has a wattlab that does not match this one ({}): {}", there,
                       link_identity(), *other);
  } else if (route.program.empty()) {
    text = fmt::format("{} has no wattlab in ~/.local/bin or along PATH", there);
  } else {
    text = fmt::format("{} has no program {}", there, route.program);
  }
  if (system != this_system()) {
    return fail(FailureKind::unavailable,
                "{}.\nIt is {} and this is {}, so a copy would not run: install {} there from a "
                "package for that system.",
                text, system, this_system(), "Wattlab " WATTLAB_VERSION);
  }
  return fail(FailureKind::unavailable, "{}.\nCopy this one there{}:{}{}", text,
              route.program.empty() ? "" : ", and then name no remote program", command_indent,
              copy_command(route));
}

Failed explain_end(const Route& route, Exit exit, std::string_view errors) {
  const std::string prefix = join_words(route.prefix);
  const std::string complaint = last_lines(errors, 6);
  std::string text =
      fmt::format("`{}` ended with {} {} before Wattlab answered{}{}", prefix,
                  exit.signal != 0 ? "signal" : "code", exit.signal != 0 ? exit.signal : exit.code,
                  complaint.empty() ? "" : ":\n", complaint);
  if (exit.succeeded()) {
    text += "\nThe prefix must run the command that follows it, and pass its input on.";
  } else if (!route.may_prompt && is_ssh(route.prefix.front()) &&
             (complaint.find("Permission denied") != text.npos ||
              complaint.find("Host key") != text.npos)) {
    text += fmt::format(
        "\nssh has no terminal here in which to ask. Let it log in with a key (ssh-copy-id, "
        "ssh-add), and check in a terminal that this asks nothing:{}{} true",
        command_indent, prefix);
  }
  return fail(FailureKind::unavailable, "{}", text);
}

class Handshake {
 public:
  Handshake(Child& transport, const Route& route) : transport_(transport), route_(route) {}

  Result<std::string> perform(const std::stop_token& stop, const Waiting& waiting) {
    // A transport that has ended already is noticed by its output.
    std::jthread([&] {
      survive_broken_pipes();
      transport_.input.write_all(bootstrap(route_));
    }).join();
    // Long enough to type a password.
    const Seconds limit = 6 * route_.timeout;
    for (const Instant start = Clock::now(); !stop.stop_requested();) {
      const bool is_open = read(50);
      if (const std::size_t at = output_.find(ready_line); at != output_.npos) {
        return output_.substr(at + ready_line.size());
      }
      if (const auto system = said(output_, "none"))
        return explain_absence(route_, output_, *system);
      if (!is_open) return ended();
      if (output_.size() > max_greeting_bytes) {
        return give_up(
            fmt::format("printed over {} that is not Wattlab's", format_bytes(max_greeting_bytes)));
      }
      if (!route_.waits_in_a_queue() && elapsed_since(start) > limit) {
        return give_up(fmt::format("gave no answer within {}", wattlab::to_string(limit)));
      }
      if (waiting) waiting(last_lines(errors_, 1));
    }
    transport_.finish(Seconds(0));
    return fail(FailureKind::cancelled, "stopped");
  }

 private:
  /// False once the output has ended.
  bool read(int milliseconds) {
    std::array<pollfd, 2> streams{
        {{transport_.output.number(), POLLIN, 0}, {transport_.errors.number(), POLLIN, 0}}};
    if (::poll(streams.data(), streams.size(), milliseconds) <= 0) return true;
    if (streams[1].revents != 0 && !transport_.errors.read_some(errors_)) {
      transport_.errors = Descriptor();
    }
    if (errors_.size() > max_wire_name_bytes)
      errors_.erase(0, errors_.size() - max_wire_name_bytes);
    return streams[0].revents == 0 || transport_.output.read_some(output_);
  }

  Failed ended() {
    const Exit exit = transport_.finish(Seconds(2));
    read(0);
    return explain_end(route_, exit, errors_);
  }

  Failed give_up(std::string_view why) {
    transport_.finish(Seconds(0));
    const std::string complaint = last_lines(errors_, 3);
    return fail(FailureKind::unavailable, "`{}` {}{}{}", join_words(route_.prefix), why,
                complaint.empty() ? "" : ":\n", complaint);
  }

  Child& transport_;
  const Route& route_;
  std::string output_;
  std::string errors_;
};

}  // namespace

std::string link_identity() {
  return fmt::format("wattlab {}, protocol {}", WATTLAB_VERSION, protocol_version);
}

Result<std::string> shake_hands(Child& transport, const Route& route, const std::stop_token& stop,
                                const Waiting& waiting) {
  return Handshake(transport, route).perform(stop, waiting);
}

Remedy split_remedy(const Failure& failure) {
  const std::string text = failure.message();
  const std::size_t at = text.rfind(command_indent);
  if (at == text.npos) return {text};
  return {text.substr(0, at), text.substr(at + command_indent.size())};
}

std::string last_lines(std::string_view text, std::size_t count) {
  constexpr std::size_t longest_line = 300;
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const std::string plain = plain_text(line.substr(0, longest_line));
    if (!trim(plain).empty()) lines.emplace_back(trim(plain));
  }
  return fmt::format("{}", fmt::join(std::span(lines).last(std::min(count, lines.size())), "\n"));
}

}  // namespace wattlab::lab
