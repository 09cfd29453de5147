#pragma once

#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/gpu/thread.h"

namespace wattlab::jit::grids {

/// How the threads of a block share rows. Those that work on one row are a team.
struct Teams {
  /// A power of two.
  Index size;
  /// From one member to the next. Above 1, neighbouring threads have neighbouring rows.
  std::int64_t stride = 1;
  std::int64_t block = usual_block;
  /// A thread takes this many vectors of `width` at a time.
  std::int64_t vectors = 1;
  int width = 1;
  /// True if that covers a row, which then stays in registers from pass to pass.
  bool holds_row = false;
  /// How many rows a team takes, one after another.
  std::int64_t turns = 1;
  /// Streams that are the same for each row, which a block copies to shared memory.
  Numbers staged;

  Index elements_at_once() const { return size * (vectors * width); }
};

/// Calls `write` with each version that the sizes may need, under its condition.
void choose_teams(Code& code, const Fusion& fusion, const Space& space,
                  llvm::function_ref<void(const Teams&)> write);

/// Combines a value of each member of a team, and gives the result to all. Every thread of the
/// block must take part.
mlir::Value reduce_in_team(Thread& thread, const Teams& teams, mlir::Operation* combiner,
                           mlir::Value value);

}  // namespace wattlab::jit::grids
