#include "core/abi/record.h"

namespace wattlab::abi {

std::uint64_t load_bits(std::span<const std::byte> bytes, std::size_t first, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t bit = 0; bit < width; ++bit) {
    const std::size_t place = first + bit;
    value |= (std::to_integer<std::uint64_t>(bytes[place / 8]) >> place % 8 & 1) << bit;
  }
  return value;
}

void store_bits(std::span<std::byte> bytes, std::size_t first, std::size_t width,
                std::uint64_t value) {
  for (std::size_t bit = 0; bit < width; ++bit) {
    const std::size_t place = first + bit;
    const std::byte mask = std::byte{1} << place % 8;
    std::byte& target = bytes[place / 8];
    target = (value >> bit & 1) != 0 ? target | mask : target & ~mask;
  }
}

}  // namespace wattlab::abi
