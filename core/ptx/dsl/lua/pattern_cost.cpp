#include "core/ptx/dsl/lua/pattern_cost.h"

#include <cctype>
#include <optional>
#include <vector>

namespace wattlab::ptx::dsl {
namespace {

constexpr std::size_t steps_between_interrupts = 4096;
/// Lua gives up at 200.
constexpr int max_recursion = 256;

/// Lua raises an error at this point of the search, so it does no more work either.
struct Malformed {};

bool in_class(unsigned char c, unsigned char letter) {
  int (*test)(int) = nullptr;
  switch (std::tolower(letter)) {
      // clang-format off
    case 'a': test = isalpha; break;
    case 'c': test = iscntrl; break;
    case 'd': test = isdigit; break;
    case 'g': test = isgraph; break;
    case 'l': test = islower; break;
    case 'p': test = ispunct; break;
    case 's': test = isspace; break;
    case 'u': test = isupper; break;
    case 'w': test = isalnum; break;
    case 'x': test = isxdigit; break;
    case 'z': test = [](int code) { return code == 0 ? 1 : 0; }; break;
    default: return c == letter;
      // clang-format on
  }
  return (test(c) != 0) != (std::isupper(letter) != 0);
}

/// `set` is what stands between the brackets.
bool in_set(unsigned char c, std::string_view set) {
  const bool negated = set.starts_with('^');
  const auto at = [&](std::size_t i) -> unsigned char { return i < set.size() ? set[i] : ']'; };
  for (std::size_t i = negated ? 1 : 0; i < set.size(); ++i) {
    bool found = at(i) == c;
    if (set[i] == '%') {
      found = in_class(c, at(++i));
    } else if (i + 2 < set.size() && set[i + 1] == '-') {
      found = at(i) <= c && c <= at(i + 2);
      i += 2;
    }
    if (found) return !negated;
  }
  return negated;
}

class Rehearsal {
 public:
  /// Where a match ends.
  using End = std::optional<std::size_t>;

  Rehearsal(std::string_view subject, const std::function<void()>& interrupt)
      : subject_(subject), interrupt_(interrupt) {}

  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ < steps_between_interrupts) return;
    steps_ = 0;
    interrupt_();
  }

  End match_text(std::size_t at, std::string_view text) {
    const bool may_match = text.empty() || (at < subject_.size() && subject_[at] == text[0]);
    spend(1 + (may_match ? text.size() / 16 : 0));
    return subject_.substr(at).starts_with(text) ? End(at + text.size()) : std::nullopt;
  }

  End match(std::size_t at, std::string_view pattern, int depth) {
    if (depth > max_recursion) throw Malformed{};
    for (End next = at; next; at = next.value_or(0)) {
      spend(1);
      if (pattern.empty()) return at;
      if (pattern == "$") return at == subject_.size() ? End(at) : std::nullopt;
      if (pattern[0] == '(' || pattern[0] == ')') return match_bracket(at, pattern, depth);
      if (is_special_escape(pattern)) {
        next = match_escape(at, pattern);
        continue;
      }
      const std::string_view item = take_item(pattern);
      const char repeat = pattern.empty() ? ' ' : pattern[0];
      const bool repeats = std::string_view("?*+-").find(repeat) != std::string_view::npos;
      if (repeats) pattern.remove_prefix(1);
      if (!accepts(item, at)) {
        if (!repeats || repeat == '+') return std::nullopt;
      } else if (!repeats) {
        next = at + 1;
      } else if (repeat != '?') {
        return match_run(at, item, repeat, pattern, depth);
      } else if (const End end = match(at + 1, pattern, depth + 1)) {
        return end;
      }
    }
    return std::nullopt;
  }

 private:
  struct Capture {
    std::size_t start = 0;
    End end;
    bool is_position = false;
  };

  static bool is_special_escape(std::string_view pattern) {
    return pattern.size() > 1 && pattern[0] == '%' &&
           (pattern[1] == 'b' || pattern[1] == 'f' || (pattern[1] >= '0' && pattern[1] <= '9'));
  }

  /// Removes one character, class or set from the front.
  std::string_view take_item(std::string_view& pattern) {
    std::size_t size = pattern[0] == '%' ? 2 : 1;
    if (pattern[0] == '[') {
      if (pattern.starts_with("[^")) ++size;
      do {
        size += size < pattern.size() && pattern[size] == '%' ? 2 : 1;
      } while (size < pattern.size() && pattern[size] != ']');
      ++size;
    }
    if (size > pattern.size()) throw Malformed{};
    spend(size);
    const std::string_view item = pattern.substr(0, size);
    pattern.remove_prefix(size);
    return item;
  }

  bool accepts(std::string_view item, std::size_t at) {
    spend(item.size());
    if (at >= subject_.size()) return false;
    if (item[0] == '[') return in_set(subject_[at], item.substr(1, item.size() - 2));
    if (item[0] == '%') return in_class(subject_[at], item[1]);
    return item[0] == '.' || item[0] == subject_[at];
  }

  /// `item` is known to match once.
  End match_run(std::size_t at, std::string_view item, char repeat, std::string_view rest,
                int depth) {
    if (repeat == '-') {
      for (;; ++at) {
        if (const End end = match(at, rest, depth + 1)) return end;
        if (!accepts(item, at)) return std::nullopt;
      }
    }
    std::size_t stop = at;
    while (accepts(item, stop)) ++stop;
    for (const std::size_t shortest = repeat == '+' ? at + 1 : at;; --stop) {
      if (const End end = match(stop, rest, depth + 1)) return end;
      if (stop == shortest) return std::nullopt;
    }
  }

  End match_bracket(std::size_t at, std::string_view pattern, int depth) {
    if (pattern[0] == '(') {
      const bool is_position = pattern.starts_with("()");
      captures_.push_back({at, is_position ? End(at) : std::nullopt, is_position});
      const End end = match(at, pattern.substr(is_position ? 2 : 1), depth + 1);
      captures_.pop_back();
      return end;
    }
    std::size_t open = captures_.size();
    while (open > 0 && captures_[open - 1].end) --open;
    if (open == 0) throw Malformed{};
    captures_[open - 1].end = at;
    const End end = match(at, pattern.substr(1), depth + 1);
    captures_[open - 1].end.reset();
    return end;
  }

  /// `%bxy`, `%f[set]` or `%1`, which it removes from the front.
  End match_escape(std::size_t at, std::string_view& pattern) {
    const char kind = pattern[1];
    pattern.remove_prefix(2);
    if (kind == 'b') {
      if (pattern.size() < 2) throw Malformed{};
      const std::string_view pair = pattern.substr(0, 2);
      pattern.remove_prefix(2);
      return match_balanced(at, pair[0], pair[1]);
    }
    if (kind == 'f') {
      if (!pattern.starts_with('[')) throw Malformed{};
      const std::string_view item = take_item(pattern);
      const std::string_view set = item.substr(1, item.size() - 2);
      const char before = at == 0 ? '\0' : subject_[at - 1];
      const char here = at < subject_.size() ? subject_[at] : '\0';
      return !in_set(before, set) && in_set(here, set) ? End(at) : std::nullopt;
    }
    const std::size_t index = kind - '1';
    if (kind == '0' || index >= captures_.size() || !captures_[index].end) throw Malformed{};
    const Capture& capture = captures_[index];
    if (capture.is_position) return std::nullopt;
    return match_text(at, subject_.substr(capture.start, *capture.end - capture.start));
  }

  End match_balanced(std::size_t at, char open, char close) {
    if (at >= subject_.size() || subject_[at] != open) return std::nullopt;
    for (std::size_t level = 1; ++at < subject_.size(); spend(1)) {
      if (subject_[at] == close) {
        if (--level == 0) return at + 1;
      } else if (subject_[at] == open) {
        ++level;
      }
    }
    return std::nullopt;
  }

  std::string_view subject_;
  const std::function<void()>& interrupt_;
  std::size_t steps_ = 0;
  std::vector<Capture> captures_;
};

}  // namespace

std::size_t rehearse(const PatternSearch& search, const std::function<void()>& interrupt) {
  Rehearsal rehearsal(search.subject, interrupt);
  const bool anchored = !search.plain && search.may_anchor && search.pattern.starts_with('^');
  const std::string_view pattern = search.pattern.substr(anchored ? 1 : 0);
  Rehearsal::End previous;
  std::size_t matches = 0;
  try {
    for (std::size_t at = search.start;
         at <= search.subject.size() && matches < search.max_matches;) {
      const Rehearsal::End end =
          search.plain ? rehearsal.match_text(at, pattern) : rehearsal.match(at, pattern, 0);
      if (end && end != previous) {
        rehearsal.spend(search.steps_per_match);
        ++matches;
        at = *end;
        previous = end;
      } else {
        ++at;
      }
      if (anchored) break;
    }
  } catch (const Malformed&) {
    return matches;
  }
  return matches;
}

}  // namespace wattlab::ptx::dsl
