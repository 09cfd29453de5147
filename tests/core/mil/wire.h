#pragma once

#include <cstdint>
#include <string>

// Protobuf is written by hand in the tests, with the field numbers of coremltools' mlmodel/format,
// so that those of Wattlab's schema are checked too.

namespace wattlab::testing {

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

inline std::string number(unsigned field, std::uint64_t value) {
  return varint(field << 3U) + varint(value);
}

inline std::string part(unsigned field, const std::string& bytes) {
  return varint(field << 3U | 2U) + varint(bytes.size()) + bytes;
}

}  // namespace wattlab::testing
