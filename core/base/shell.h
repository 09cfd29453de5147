#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace wattlab {

/// As one word of a POSIX shell.
inline std::string shell_word(std::string_view word) {
  const auto harmless = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-+=:,./@%").find(c) != std::string_view::npos;
  };
  // zsh expands a leading '='.
  if (!word.empty() && word.front() != '=' && std::ranges::all_of(word, harmless)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char c : word) c == '\'' ? quoted += "'\\''" : quoted += c;
  return quoted + "'";
}

}  // namespace wattlab
