#include "core/jit/mlir/nesting.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/base/units.h"

namespace wattlab::jit {
namespace {

constexpr std::size_t max_brackets = 256;
/// Of brackets and operators together, with aliases written out.
constexpr std::size_t max_depth = 2000;

bool is_word(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         c == '.';
}

/// The token that `text` starts with, as far as nesting needs to know.
std::string_view first_token(std::string_view text) {
  if (text.starts_with("//")) return text.substr(0, text.find('\n'));
  if (text.starts_with("->") || text.starts_with("<=")) return text.substr(0, 2);
  std::size_t end = 1;
  if (text[0] == '"') {
    while (end < text.size() && text[end] != '"' && text[end] != '\n') {
      end += text[end] == '\\' ? 2 : 1;
    }
    ++end;
  } else if (std::string_view("!#%^").find(text[0]) != std::string_view::npos) {
    while (end < text.size() && (is_word(text[end]) || text[end] == '-')) ++end;
    if (text.substr(end - 1).starts_with("->")) --end;
  } else if (is_word(text[0])) {
    while (end < text.size() && is_word(text[end])) ++end;
  }
  return text.substr(0, end);
}

bool is_operator(std::string_view token) {
  return token == "+" || token == "-" || token == "*" || token.ends_with("mod") ||
         token.ends_with("floordiv") || token.ends_with("ceildiv");
}

class Nesting {
 public:
  Status add(std::string_view token) {
    const char first = token[0];
    if (first == '\n' && open_.empty() && previous_ != "=") defining_ = nullptr;
    if (first <= ' ' || token.starts_with("//")) return {};
    if (token == "=" && open_.empty() &&
        (previous_.starts_with('!') || previous_.starts_with('#'))) {
      defining_ = &(aliases_[previous_] = {});
    }
    follow_brackets(token);
    previous_ = token;
    if (open_.size() > max_brackets) return fail("brackets nest more than {} deep", max_brackets);
    return measure(token);
  }

 private:
  struct Bracket {
    char letter = 0;
    /// Those of the expression that is being read, its own brackets included.
    std::size_t operators = 0;
  };
  /// Of an alias when it is written out.
  struct Extent {
    std::size_t depth = 0;
    std::size_t bytes = 0;
  };

  bool in_expression() const {
    return !open_.empty() && (open_.back().letter == '(' || open_.back().letter == '[');
  }

  void follow_brackets(std::string_view token) {
    if (token == "(" || token == "[" || token == "{" || token == "<") open_.push_back({token[0]});
    if (open_.empty()) return;
    if (token == ")" || token == "]" || token == "}" ||
        (token == ">" && open_.back().letter == '<')) {
      const std::size_t inner = open_.back().operators;
      open_.pop_back();
      if (in_expression()) {
        open_.back().operators += inner;
      } else {
        operators_ -= inner;
      }
    } else if (token == ",") {
      operators_ -= std::exchange(open_.back().operators, 0);
    } else if (in_expression() && is_operator(token)) {
      ++open_.back().operators;
      ++operators_;
    }
  }

  Status measure(std::string_view token) {
    Extent extent{open_.size() + operators_, token.size()};
    if (const auto alias =
            token[0] == '!' || token[0] == '#' ? aliases_.find(token) : aliases_.end();
        alias != aliases_.end() && &alias->second != defining_) {
      extent.depth += alias->second.depth;
      // Types are printed in full. Attributes, of which debug information shares many, are not.
      if (token[0] == '!') extent.bytes = alias->second.bytes;
    }
    if (extent.depth > max_depth) {
      return fail("operators, brackets and aliases nest more than {} deep", max_depth);
    }
    if (defining_ == nullptr) return {};
    *defining_ = {std::max(defining_->depth, extent.depth), defining_->bytes + extent.bytes};
    if (defining_->bytes <= max_source_bytes) return {};
    return fail("written out, this alias is larger than the limit of {}",
                format_bytes(max_source_bytes));
  }

  std::vector<Bracket> open_;
  /// The sum over `open_`.
  std::size_t operators_ = 0;
  std::unordered_map<std::string_view, Extent> aliases_;
  Extent* defining_ = nullptr;
  std::string_view previous_;
};

}  // namespace

Status check_nesting(const Source& source) {
  const std::string_view text = source.text;
  Nesting nesting;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view token = first_token(text.substr(at));
    if (Status added = nesting.add(token); !added) {
      const std::string_view before = text.substr(0, at);
      const Position position{static_cast<int>(std::ranges::count(before, '\n')) + 1,
                              static_cast<int>(at - (before.rfind('\n') + 1)) + 1};
      return Failed(std::move(added.error()).at(source.at(position)));
    }
    at += token.size();
  }
  return {};
}

}  // namespace wattlab::jit
