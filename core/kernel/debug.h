#pragma once

#include "core/kernel/kernel.h"

// A debugged launch runs on one host thread, so it does the same every time. To continue or to step
// is therefore to launch again from the start and stop later.

namespace wattlab {

/// A block's %ctaid or a thread's %tid.
struct Index3 {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t z = 0;

  bool operator==(const Index3&) const = default;
};

struct Breakpoint {
  /// A file's name or path. Empty for the file that is run.
  std::string file;
  int line = 0;
  std::optional<Index3> block;
  std::optional<Index3> thread;
  /// It stops from this hit on. A warp hits it each time that it comes to the line.
  int hit = 1;
  /// The front end fills this, in order.
  std::vector<int> ptx_lines;
};

/// A point in a debugged job: just before one instruction of one warp.
struct Moment {
  /// Instructions of warps, counted from 1 over all the launches.
  std::uint64_t step = 0;
  /// The lane that is followed.
  int lane = 0;
  /// The warp's block, in the order of the grid.
  std::uint64_t block = 0;
};

enum class Motion {
  to_breakpoint,
  /// These two follow the warp. Once it has exited they go on to a breakpoint.
  by_line,
  by_instruction,
  stay,
};

struct BufferElement {
  std::string buffer;
  /// "17" or "2, 5".
  std::string index;
  /// The front end fills these.
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// One block of one of a job's launches.
struct BlockOfLaunch {
  std::size_t launch = 0;
  /// In the order of the grid.
  std::uint64_t block = 0;
};

/// Where a launch on `cpu` is to stop. A fault stops it in any case.
struct DebugRequest {
  std::vector<Breakpoint> breakpoints;
  /// A breakpoint on a line with no instruction moves to the next that has one, and is not refused.
  bool moves_breakpoints = false;
  /// Nothing stops before it.
  std::optional<Moment> from;
  Motion motion = Motion::to_breakpoint;
  /// Stops before the last store to it, in place of all the above.
  std::optional<BufferElement> store;

  // The runner and the front end fill the rest.

  /// By line of PTX, a number for the user's line that it is part of, or 0. If there are none, each
  /// line of PTX is its own.
  std::vector<int> line_numbers;
  /// Earlier launches run plainly, and the other blocks of this one not at all.
  std::optional<BlockOfLaunch> only;
  /// Past it, the launch fails as a timeout.
  std::optional<Seconds> time_limit;
};

/// A register, or one component of a vector register.
struct WarpRegister {
  std::string name;
  /// As declared, or as the instructions use one that is declared as bits.
  ElementType type = ElementType::u32;
  /// Each lane holds two values, the first in the low half.
  bool is_pair = false;
  /// For each lane. Empty if nothing has written the register.
  std::vector<std::uint64_t> bits;
  /// A bit for each lane that has been written.
  std::uint32_t written = 0;
  /// The same for a new value since the last stop, or else since the start of the line before.
  std::uint32_t changed = 0;
  /// The instruction at the stop names it.
  bool is_operand = false;
};

struct SharedVariable {
  std::string name;
  /// As declared, or as the kernel uses shared memory if it is declared as bytes.
  ElementType type = ElementType::u8;
  /// Padded with zeros.
  std::vector<std::uint32_t> words;
  std::size_t bytes = 0;
};

/// Lets a register's value be told as a place in a buffer.
struct BufferAddress {
  std::string name;
  std::uint64_t address = 0;
};

enum class StopCause { breakpoint, step, store, fault };

/// A warp where its launch stopped.
struct StoppedWarp {
  StopCause cause = StopCause::breakpoint;
  /// The place in the user's source, and its text.
  std::string file;
  int line = 0;
  std::string code;
  /// The line that led there in the file that was run, or 0.
  int own_line = 0;
  int ptx_line = 0;
  std::string instruction;

  Index3 block;
  /// The one that is followed.
  Index3 thread;
  BlockOfLaunch owner;
  /// Within its block.
  std::uint32_t warp = 0;
  /// A bit for each lane that is at the instruction.
  std::uint32_t active = 0;
  /// Its step is 0 where the launch was not debugged, and there are then no registers and no
  /// shared memory.
  Moment moment;
  /// Of the function that the lanes are in.
  std::vector<WarpRegister> registers;
  std::vector<SharedVariable> shared;
  std::vector<BufferAddress> buffers;
};

}  // namespace wattlab
