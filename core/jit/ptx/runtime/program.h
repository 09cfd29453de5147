#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "core/jit/ptx/runtime/memory.h"
#include "core/jit/ptx/runtime/tensor_core.h"
#include "core/ptx/syntax.h"

// What the translation leaves for the run: machine code, and the constants that it points at.

namespace wattlab::jit::simt {

inline constexpr int warp_size = 32;
/// In warps.
inline constexpr std::uint32_t warpgroup_size = 4;
inline constexpr std::uint32_t barrier_count = 16;
/// After the barriers that a kernel names come one for each warpgroup, and that of the cluster.
inline constexpr std::uint32_t cluster_barrier = barrier_count + warp_size / warpgroup_size;
inline constexpr std::uint32_t max_local_bytes = 512 << 10;

/// A bit for each lane.
using Mask = std::uint32_t;
inline constexpr Mask all_lanes = ~Mask{0};

template <typename T>
using PerLane = std::array<T, warp_size>;

/// The index of a basic block in its function. Lanes at a lower one run first.
using BlockId = std::uint32_t;

struct Warp;

/// The threads for which a fence orders accesses.
enum class Scope : std::uint8_t { block, grid };

/// How a helper finds each lane's address, given the scalar that it is passed.
enum class Addressing : std::uint8_t {
  /// Adds Site::offsets.
  pattern,
  /// Adds the address row, in 32 bits.
  narrow,
  /// Adds the address row.
  wide,
};

/// An instruction, as a helper needs to know it.
struct Site {
  const ptx::Instruction* instruction = nullptr;
  /// In CompiledEntry::sites.
  std::uint32_t index = 0;
  /// A value of the enumeration that the helper names.
  int variant = 0;
  ptx::Space space = ptx::Space::generic;
  /// Of one element in bytes, and the number of elements.
  std::uint32_t size = 0;
  std::uint32_t count = 1;
  /// Volatile or atomic, and so no party to a race with its like.
  bool ordered = false;
  /// Its thread may act on what it reads, and so follow the thread that wrote that.
  bool acquires = false;
  /// An atomic may come after it.
  bool precedes_atomic = false;
  /// Its accesses last until the kernel has waited for it.
  bool is_async = false;
  Addressing addressing = Addressing::pattern;
  PerLane<std::uint64_t> offsets{};
  /// The least offset, and the end of the greatest one's bytes.
  std::int64_t low = 0;
  std::int64_t high = 0;

  int line() const { return instruction->position.line; }
  const ptx::Mnemonic& mnemonic() const { return *instruction->mnemonic; }
};

/// What compiled code calls for the rare and the intricate. Operands and results are in the rows.
using Helper = void(Warp& warp, const Site& site, Mask lanes, std::uint64_t scalar);

/// A parameter or an argument, in a frame's local memory.
struct Slot {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

enum class StopKind : std::uint8_t {
  jump,
  /// Warp::taken go to `target`, the rest to `next`.
  split,
  /// Row 0 has each lane's index into `targets`.
  scatter,
  /// A loop that polls memory gives way.
  yield,
  /// Row 0 has the lanes that each lane waits for.
  warp_sync,
  barrier,
  /// As barrier, without the wait for other warps.
  arrive,
  /// Row 0 has each lane's callee.
  call,
  leave,
  exit,
};

/// The warps that meet at a barrier.
enum class Party : std::uint8_t { block, warpgroup, cluster };

/// Why compiled code returned to the scheduler.
struct Stop {
  StopKind kind = StopKind::jump;
  BlockId next = 0;
  BlockId target = 0;
  Position position;
  std::vector<BlockId> targets;
  std::vector<Slot> arguments;
  std::vector<Slot> results;
  /// Set for a barrier that all lanes of a warp must reach by this very instruction.
  const ptx::Instruction* aligned_barrier = nullptr;
  /// So must every thread of the block.
  bool is_common = false;
  Party party = Party::block;
  /// For a call, the site of what a builtin reads.
  const Site* site = nullptr;
};

/// Runs `lanes` from `block` for as long as they stay together and no others are due.
using Code = const Stop*(Warp* warp, std::byte* registers, Mask lanes, BlockId block);
/// A function that the driver would provide. It works on the caller's frame.
using Builtin = void(Warp& warp, const Stop& call, int lane);

struct Routine {
  std::string name;
  Code* code = nullptr;
  Builtin* builtin = nullptr;
  std::uint32_t register_bytes = 0;
  /// For each thread.
  std::uint32_t local_bytes = 0;
  std::uint32_t local_alignment = 16;
  bool declares_local = false;
  std::vector<Extent> locals;
  std::vector<Slot> parameters;
  std::vector<Slot> results;
};

/// Instructions that always run together, and so share a counter in a profile.
struct Tally {
  struct Item {
    int line = 0;
    /// For each active lane.
    double operations = 0;
  };
  std::vector<Item> items;
};

/// An entry and all that it can call, compiled for one shape of block.
struct CompiledEntry {
  /// By index in the module; empty for a function that the entry cannot reach.
  std::vector<Routine> routines;
  int entry = 0;
  std::deque<Site> sites;
  std::deque<Stop> stops;
  std::vector<Tally> tallies;
  /// By Site::variant.
  std::vector<Product> products;

  std::vector<Extent> parameters;
  std::vector<Extent> constants;
  /// The last is the dynamic part.
  std::vector<Extent> shared;
  /// The bytes at the start of shared memory that belong to cooperative groups.
  std::uint64_t reserved_shared = 0;
  /// The fewest bytes that any access to shared memory may touch, at most 4.
  std::uint32_t shared_grain = 4;
  bool declares_dynamic_shared = false;
  bool uses_heap = false;
  bool uses_mbarriers = false;
  /// Some site is, or it waits for one.
  bool is_async = false;
  /// Its blocks meet at a barrier in Launch::grid_workspace.
  bool is_cooperative = false;

  std::uint64_t shared_bytes() const { return shared.back().offset + shared.back().size; }
  /// How far a plain run may reach.
  std::uint64_t shared_reach() const { return round_up(shared_bytes(), 1024); }

  /// The last constant variable that starts at or before `offset`, or null.
  const Extent* constant_at(std::uint64_t offset) const {
    const auto after = std::ranges::upper_bound(constants, offset, {}, &Extent::offset);
    return after == constants.begin() ? nullptr : &after[-1];
  }
};

constexpr std::uint64_t address_of_routine(int index) {
  return start_of(Window::code) + static_cast<std::uint64_t>(index);
}

}  // namespace wattlab::jit::simt
