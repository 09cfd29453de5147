#include "core/experiment/twister.h"

#include <algorithm>
#include <random>

namespace wattlab::lab {
namespace {

using Standard = std::mt19937_64;

std::uint64_t mixed(std::uint64_t word, std::uint64_t next, std::uint64_t far) {
  constexpr std::uint64_t low_bits = (std::uint64_t{1} << Standard::mask_bits) - 1;
  const std::uint64_t joined = (word & ~low_bits) | (next & low_bits);
  return far ^ (joined >> 1) ^ (-(joined & 1) & Standard::xor_mask);
}

std::uint64_t tempered(std::uint64_t word) {
  word ^= (word >> Standard::tempering_u) & Standard::tempering_d;
  word ^= (word << Standard::tempering_s) & Standard::tempering_b;
  word ^= (word << Standard::tempering_t) & Standard::tempering_c;
  return word ^ (word >> Standard::tempering_l);
}

}  // namespace

Twister::Twister(std::uint64_t seed) {
  static_assert(words == Standard::state_size && words == 2 * Standard::shift_size);
  state_[0] = seed;
  for (std::size_t i = 1; i < words; ++i) {
    state_[i] = Standard::initialization_multiplier * (state_[i - 1] ^ (state_[i - 1] >> 62)) + i;
  }
}

void Twister::twist() {
  constexpr std::size_t half = words / 2;
  for (std::size_t i = 0; i < half; ++i)
    state_[i] = mixed(state_[i], state_[i + 1], state_[i + half]);
  for (std::size_t i = half; i < words - 1; ++i) {
    state_[i] = mixed(state_[i], state_[i + 1], state_[i - half]);
  }
  state_.back() = mixed(state_.back(), state_.front(), state_[half - 1]);
  used_ = 0;
}

void Twister::draw_fractions(std::span<double> into) {
  while (!into.empty()) {
    if (used_ == words) twist();
    const auto drawn = std::span(state_).subspan(used_, std::min(into.size(), words - used_));
    for (std::size_t i = 0; i < drawn.size(); ++i) {
      into[i] = static_cast<double>(static_cast<std::int64_t>(tempered(drawn[i]) >> 11)) * 0x1p-53;
    }
    used_ += drawn.size();
    into = into.subspan(drawn.size());
  }
}

}  // namespace wattlab::lab
