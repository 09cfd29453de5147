#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wattlab {

std::string_view trim(std::string_view text);
/// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Changes ASCII letters only, whatever the locale.
std::string to_lower(std::string_view text);

/// The whole of `text` as an integer.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const char* begin = std::to_address(text.begin());
  const auto [stop, error] = std::from_chars(begin, begin + text.size(), value, base);
  if (error != std::errc() || stop != begin + text.size()) return std::nullopt;
  return value;
}

/// The whole of `text` as a decimal or 0x-hexadecimal number, whatever the locale.
std::optional<double> parse_double(std::string_view text);

/// The candidate that `word` most likely misspells, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);
/// "; did you mean x?", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// "1 argument", "2 arguments".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace wattlab
