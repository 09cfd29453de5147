#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace wattlab::lab {

/// The sequence of std::mt19937_64, less the 11 low bits that a double has no room for. It is made
/// a block at a time, in loops that compile to vector code and so are several times as fast.
class Twister {
 public:
  explicit Twister(std::uint64_t seed);

  /// The next numbers, each from 0 up to 1.
  void draw_fractions(std::span<double> into);

 private:
  static constexpr std::size_t words = 312;

  void twist();

  std::array<std::uint64_t, words> state_{};
  std::size_t used_ = words;
};

}  // namespace wattlab::lab
