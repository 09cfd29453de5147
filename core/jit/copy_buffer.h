#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <span>

namespace wattlab::jit {

/// A large one is copied on two threads, since one core cannot keep the memory busy.
inline void copy_buffer(std::span<const std::byte> from, std::span<std::byte> to) {
  constexpr std::size_t large = std::size_t{32} << 20;
  if (from.size() < large) {
    std::ranges::copy(from, to.begin());
    return;
  }
  const std::size_t half = from.size() / 2;
  auto second = std::async([=] { std::ranges::copy(from.subspan(half), &to[half]); });
  std::ranges::copy(from.first(half), to.begin());
  second.get();
}

}  // namespace wattlab::jit
