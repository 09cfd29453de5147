#include "ui/ptx/assistance.h"

#include <algorithm>

#include "core/ptx/assist.h"
#include "core/ptx/dsl/lua/assist.h"

namespace wattlab::ui {
namespace {

Suggestions to_suggestions(const ptx::Completions& completions, std::size_t cursor) {
  Suggestions suggestions{cursor - completions.start};
  for (const ptx::Completion& choice : completions.choices)
    suggestions.words.push_back(choice.text);
  std::ranges::sort(suggestions.words);
  const auto repeats = std::unique(suggestions.words.begin(), suggestions.words.end());
  suggestions.words.erase(repeats, suggestions.words.end());
  return suggestions;
}

/// Keeps to what can be parsed between two keystrokes.
void narrow(std::string_view& text, std::size_t& offset) {
  constexpr std::size_t reach = 128 << 10;
  const std::size_t start = offset > reach ? offset - reach : 0;
  text = text.substr(std::min(start, text.size()), 2 * reach);
  offset -= start;
}

}  // namespace

void assist_with_ptx(CodeEditor& editor) {
  editor.set_completer([](std::string_view text, std::size_t cursor) {
    narrow(text, cursor);
    return to_suggestions(ptx::complete(text, cursor), cursor);
  });
  editor.set_helper([](std::string_view text, std::size_t offset) {
    narrow(text, offset);
    return ptx::hover(text, offset).value_or("");
  });
}

void assist_with_lua(CodeEditor& editor, const std::vector<ptx::dsl::ScriptName>& names) {
  editor.set_completer([&names](std::string_view text, std::size_t cursor) {
    return to_suggestions(ptx::dsl::complete_lua(text, cursor, names), cursor);
  });
  editor.set_helper([&names](std::string_view text, std::size_t offset) {
    return ptx::dsl::hover_lua(text, offset, names).value_or("");
  });
}

}  // namespace wattlab::ui
