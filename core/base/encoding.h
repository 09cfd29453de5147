#pragma once

#include <string_view>

namespace wattlab {

enum class Encoding { utf8, utf16_little_endian, utf16_big_endian };

/// By the byte order mark. Text that opens with ASCII shows its width even without one.
constexpr Encoding encoding_of(std::string_view bytes) {
  const auto has_zeros_from = [&](int first) {
    return bytes.size() >= 4 && !bytes[first] && !bytes[first + 2] && bytes[1 - first] &&
           bytes[3 - first];
  };
  if (bytes.starts_with("\xFF\xFE") || has_zeros_from(1)) return Encoding::utf16_little_endian;
  if (bytes.starts_with("\xFE\xFF") || has_zeros_from(0)) return Encoding::utf16_big_endian;
  return Encoding::utf8;
}

}  // namespace wattlab
