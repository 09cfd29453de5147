#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#ifdef __APPLE__
#include <xlocale.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#endif

namespace wattlab {
namespace {

/// Insertions, deletions, changes and swaps of neighbours each count one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
    older.swap(last);
    last.swap(row);
  }
  return last.back();
}

#ifdef __APPLE__
/// std::from_chars reads no doubles before macOS 26.
std::optional<double> parse_magnitude(std::string_view digits, bool hexadecimal) {
  // strtod would pass over spaces and a sign.
  if (digits.empty() || digits.front() <= ' ' || digits.front() == '+') return std::nullopt;
  static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string text = (hexadecimal ? "0x" : "") + std::string(digits);
  char* stop = nullptr;
  errno = 0;
  const double value = ::strtod_l(text.c_str(), &stop, plain);
  // It reports subnormal numbers as out of range too.
  if (errno == ERANGE && (value == 0 || std::isinf(value))) return std::nullopt;
  return stop == text.c_str() + text.size() ? std::optional(value) : std::nullopt;
}
#else
std::optional<double> parse_magnitude(std::string_view digits, bool hexadecimal) {
  double value = 0;
  const char* begin = std::to_address(digits.begin());
  const auto format = hexadecimal ? std::chars_format::hex : std::chars_format::general;
  const auto [stop, error] = std::from_chars(begin, begin + digits.size(), value, format);
  if (error != std::errc() || stop != begin + digits.size()) return std::nullopt;
  return value;
}
#endif

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::optional<double> parse_double(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  if (text.starts_with('-')) return std::nullopt;
  const std::optional<double> size = parse_magnitude(text, hexadecimal);
  return size && negative ? -*size : size;
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  // Nobody types a longer word, and comparing two takes the square of their length.
  constexpr std::size_t longest_word = 200;
  if (word.size() > longest_word) return std::nullopt;
  const std::string lower = to_lower(word);
  std::size_t bound = std::clamp<std::size_t>(word.size() / 3, 1, 3) + 1;
  std::optional<std::string_view> best;
  for (const std::string_view candidate : candidates) {
    if (std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size()) >= bound)
      continue;
    const std::size_t distance = edit_distance(lower, to_lower(candidate));
    if (distance < bound) {
      bound = distance;
      best = candidate;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  const auto match = nearest(word, candidates);
  return match ? fmt::format("; did you mean {}?", *match) : "";
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace wattlab
