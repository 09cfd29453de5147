#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "core/jit/ptx/runtime/program.h"

namespace wattlab::jit::simt {

class Block;

/// What shared and local memory hold until they are written. Zeros would hide a forgotten
/// initialization, and what the last block left would depend on the number of host threads.
inline constexpr std::uint32_t poison = 0xcdcdcdcd;

/// One operand of every lane, packed at its own width.
struct alignas(64) Row {
  std::array<std::byte, warp_size * sizeof(std::uint64_t)> bytes;

  template <typename T>
  T get(int lane) const {
    T value;
    std::memcpy(&value, &bytes[lane * sizeof(T)], sizeof(T));
    return value;
  }
  PerLane<std::uint32_t> words() const { return get<PerLane<std::uint32_t>>(0); }
  template <typename T>
  void set(int lane, T value) {
    std::memcpy(&bytes[lane * sizeof(T)], &value, sizeof(T));
  }
};

/// Operands and results count from row 0; these have rows of their own.
inline constexpr int address_row = 24;
/// The low and then the high words of what lanes offer each other in a shuffle, vote or match.
inline constexpr int exchange_row = 25;
/// The results of a matrix product, of which wgmma has up to 128.
inline constexpr int accumulator_row = exchange_row + 2;
using Rows = std::array<Row, accumulator_row + 128>;

/// One call of a function by some lanes of a warp.
struct Frame {
  const Routine* routine = nullptr;
  Frame* caller = nullptr;
  const Stop* call = nullptr;
  int depth = 0;
  /// Those that have not yet returned.
  Mask lanes = 0;
  std::uint32_t local_base = 0;
  std::uint32_t local_top = 0;
  Storage registers;
  std::uint32_t register_capacity = 0;
};

/// Lanes that are at one place.
struct Group {
  Frame* frame = nullptr;
  BlockId block = 0;
  Mask lanes = 0;
  /// The lanes that it has just met, if it had to wait for them.
  Mask partners = 0;
};

struct Waiter {
  Group group;
  const Stop* stop = nullptr;
  std::uint32_t barrier = 0;
};

/// Lanes whose last test of an mbarrier failed, and so are likely to be waiting for it.
struct Stall {
  Mask lanes = 0;
  const Site* site = nullptr;
  const std::byte* barrier = nullptr;
};

struct Warp {
  // Compiled code reads and writes these.
  /// Code goes straight on only to a block below this one, where other lanes are due.
  BlockId limit = 0;
  Mask alive = 0;
  /// The lanes that take part in the current shuffle, vote or match.
  Mask present = 0;
  /// Those whose predicate held at a branch or barrier.
  Mask taken = 0;
  /// Turns of a polling loop before it gives way.
  std::uint32_t fuel = 0;
  std::uint32_t local_base = 0;
  std::uint32_t barrier = 0;
  /// 0 for the whole block.
  std::uint32_t barrier_threads = 0;
  std::uint32_t votes_for = 0;
  /// 1 if the predicate failed in any thread at the last barrier.
  std::uint32_t dissent = 0;
  std::uint32_t index = 0;
  std::array<std::uint32_t, 3> ctaid{};
  std::array<std::uint32_t, 3> nctaid{};
  std::array<std::uint32_t, 3> cluster_size{};
  std::uint32_t cluster_rank = 0;
  std::uint32_t is_explicit_cluster = 0;
  /// The high and the low half of Launch::grid_workspace.
  std::array<std::uint32_t, 2> grid_workspace{};
  std::byte* shared = nullptr;
  std::byte* frame_local = nullptr;
  const std::byte* parameters = nullptr;
  const std::byte* constants = nullptr;
  const Region* regions = nullptr;
  std::uint64_t region_count = 0;
  Row* rows = nullptr;
  /// SanitizerState::steps.
  std::uint64_t* steps = nullptr;
  std::uint64_t max_steps = 0;

  Block* block = nullptr;
  Frame* frame = nullptr;
  Frame* root = nullptr;
  /// Its index among the warps of the cluster.
  std::uint32_t slot = 0;
  /// How often it has arrived at the cluster's barrier, and waited there.
  std::uint32_t cluster_arrivals = 0;
  std::uint32_t cluster_waits = 0;
  Stall stall;
  Mask launched = 0;
  Mask at_barrier = 0;
  Mask at_warp_sync = 0;
  Mask barrier_votes = 0;
  /// The next to run is last.
  std::vector<Group> ready;
  std::vector<Group> yielded;
  std::vector<Waiter> waiting;
  /// Word `w` of lane `l` is at `w * 32 + l`, so that one variable of all lanes is one vector.
  std::vector<std::uint32_t> local;

  alignas(64) std::array<PerLane<std::uint32_t>, 3> tid{};
  PerLane<Mask> awaited{};
  std::array<PerLane<std::uint32_t>, 2> offered{};
  std::array<PerLane<std::uint32_t>, 2> received{};

  std::uint32_t& local_word(std::uint64_t offset, int lane) {
    return local[offset / 4 * warp_size + lane];
  }
  void poison_local(Mask lanes, std::uint64_t start, std::uint64_t end) {
    PerLane<std::uint32_t> chosen{};
    for (int lane = 0; lane < warp_size; ++lane) chosen[lane] = 0 - (lanes >> lane & 1);
    for (std::uint64_t at = start; at < end; at += 4) {
      std::uint32_t* words = &local_word(at, 0);
      for (int i = 0; i < warp_size; ++i) words[i] ^= (words[i] ^ poison) & chosen[i];
    }
  }
};

constexpr Mask bit(int lane) { return Mask{1} << lane; }
constexpr int first_lane(Mask lanes) { return std::countr_zero(lanes); }

/// For `for (const int lane : each(lanes))`.
class LaneRange {
 public:
  constexpr explicit LaneRange(Mask lanes) : rest_(lanes) {}
  constexpr LaneRange begin() const { return *this; }
  static constexpr LaneRange end() { return LaneRange(0); }
  constexpr int operator*() const { return first_lane(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const LaneRange&) const = default;

 private:
  Mask rest_;
};
constexpr LaneRange each(Mask lanes) { return LaneRange(lanes); }

/// A thread's %tid. The outermost dimension that is in use goes on past the end of the block.
constexpr std::array<std::uint32_t, 3> thread_coordinates(Dim3 block, std::uint32_t thread) {
  if (block.y == 1 && block.z == 1) return {thread, 0, 0};
  if (block.z == 1) return {thread % block.x, thread / block.x, 0};
  return {thread % block.x, thread / block.x % block.y, thread / block.x / block.y};
}

}  // namespace wattlab::jit::simt
