#include "core/experiment/toml_limits.h"

#include <algorithm>
#include <vector>

namespace wattlab::lab {
namespace {

/// Of brackets and parts of keys together.
constexpr int max_nesting = 100;
constexpr std::size_t max_values = 1'000'000;
/// Headings and parts of keys. toml++ takes the square of their number.
constexpr std::size_t max_tables = 20'000;

/// The length of the string that `text` starts with.
std::size_t string_length(std::string_view text) {
  const char quote = text[0];
  const bool triple = text.size() > 2 && text[1] == quote && text[2] == quote;
  const std::string_view closing = text.substr(0, triple ? 3 : 1);
  for (std::size_t at = closing.size(); at < text.size(); ++at) {
    if (text[at] == '\n' && !triple) return at;
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      // A long string may end in quotes of its own.
      return triple ? std::min(text.find_first_not_of(quote, at), text.size()) : at + 1;
    }
  }
  return text.size();
}

/// Follows the punctuation outside strings and comments.
class Tally {
 public:
  Status add(char letter) {
    switch (letter) {
      case '.':
        ++dots_;
        break;
      case '=':
        ++values_;
        tables_ += dots_;
        break;
      case '[':
      case '{':
        open_.push_back(depth() + 1);
        dots_ = 0;
        in_heading_ |= at_line_start_;
        break;
      case ']':
      case '}':
        if (std::exchange(in_heading_, false)) tables_ += dots_ + 1;
        if (!open_.empty()) open_.pop_back();
        dots_ = 0;
        break;
      case ',':
        ++values_;
        [[fallthrough]];
      case '\n':
        dots_ = 0;
        break;
      default:
        break;
    }
    if (letter != ' ' && letter != '\t') at_line_start_ = letter == '\n' && open_.empty();
    return check();
  }

 private:
  int depth() const { return (open_.empty() ? 0 : open_.back()) + dots_; }

  Status check() const {
    if (depth() > max_nesting) return fail("this nests deeper than the limit of {}", max_nesting);
    if (tables_ > max_tables) return fail("there are more tables than the limit of {}", max_tables);
    if (values_ <= max_values) return {};
    return fail("there are more values than the limit of {}; put the data in an .npy file",
                max_values);
  }

  /// The depth inside each bracket that is open.
  std::vector<int> open_;
  int dots_ = 0;
  std::size_t values_ = 0;
  std::size_t tables_ = 0;
  bool at_line_start_ = true;
  bool in_heading_ = false;
};

}  // namespace

Status check_toml_limits(const Source& toml) {
  const std::string_view text = toml.text;
  Tally tally;
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '#') {
      at = text.find('\n', at);
    } else if (text[at] == '"' || text[at] == '\'') {
      at += string_length(text.substr(at));
    } else if (Status added = tally.add(text[at++]); !added) {
      const auto line = 1 + std::ranges::count(text.substr(0, at), '\n');
      return Failed(std::move(added.error()).at(toml.at({static_cast<int>(line)})));
    }
  }
  return {};
}

}  // namespace wattlab::lab
