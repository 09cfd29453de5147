#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What an editor asks about PTX text that may be half typed. Offsets count bytes.

namespace wattlab::ptx {

enum class CompletionKind { opcode, modifier, directive, name, special };

struct Completion {
  /// A modifier comes without its dot, a directive with it.
  std::string text;
  CompletionKind kind = CompletionKind::name;
  /// A line of help, or a name's declaration.
  std::string detail;
};

struct Completions {
  /// A choice replaces the text from here to the cursor.
  std::size_t start = 0;
  std::vector<Completion> choices;
};

/// Opcodes, modifiers, directives or names in scope, whichever fit at the cursor. This parses the
/// text when it needs names, so keep large texts off the UI thread.
Completions complete(std::string_view text, std::size_t cursor);
/// The ways to finish the last word of "ld.global.f", or of "l".
std::vector<Completion> complete_mnemonic(std::string_view typed);

/// Plain text about the word at `offset`.
std::optional<std::string> hover(std::string_view text, std::size_t offset);
/// Plain text about the word at `offset` within a mnemonic such as "mad.lo.u32".
std::optional<std::string> explain_mnemonic(std::string_view mnemonic, std::size_t offset = 0);

}  // namespace wattlab::ptx
