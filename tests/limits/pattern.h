#pragma once

#include <string>
#include <string_view>

namespace wattlab::testing {

inline const std::string ptx_header = ".version 8.0\n.target sm_80\n.address_size 64\n";
/// Up to the first op of a function with the input x0.
inline const std::string mil_header = "program(1.3) { func main<ios18>(tensor<fp16, [4]> x0) {\n";

/// Writes each part of `pattern` that is in `backquotes` out `count` times. There `~` is the number
/// of the turn, from 0, and `^` the next number. Elsewhere `~` is the count.
inline std::string expand(std::string_view pattern, int count) {
  std::string text;
  for (bool repeated = false; !pattern.empty(); repeated = !repeated) {
    const std::string_view part = pattern.substr(0, pattern.find('`'));
    for (int turn = repeated ? 0 : count; turn < count + int{!repeated}; ++turn) {
      for (const char letter : part) {
        if (letter == '~' || letter == '^') {
          text += std::to_string(turn + int{letter == '^'});
        } else {
          text += letter;
        }
      }
    }
    pattern.remove_prefix(std::min(part.size() + 1, pattern.size()));
  }
  return text;
}

/// An .npy file of format version 2.
inline std::string npy_file(std::string_view header, std::string_view data = {}) {
  std::string file("\x93NUMPY\2\0", 8);
  for (int shift = 0; shift < 32; shift += 8) file += static_cast<char>(header.size() >> shift);
  return file.append(header).append(data);
}

}  // namespace wattlab::testing
