#pragma once

#include <vector>

#include "core/jit/ptx/runtime/program.h"

namespace wattlab::jit::simt {

enum class Ending : std::uint8_t {
  jump,
  /// To `target` where the guard of `last` holds, otherwise to `next`.
  branch,
  table,
  /// The way back to the head of a loop that may be waiting for another thread.
  poll,
  warp_sync,
  barrier,
  call,
  leave,
};

/// Instructions that lanes run together from first to last.
struct BasicBlock {
  /// What ended the block before, where that has something left to do once the wait is over.
  const ptx::Instruction* resumed = nullptr;
  std::vector<const ptx::Instruction*> body;
  Ending ending = Ending::jump;
  /// Null where the text has no instruction for the ending. Only a branch looks at its guard.
  const ptx::Instruction* last = nullptr;
  BlockId next = 0;
  BlockId target = 0;
  std::vector<BlockId> targets;
  /// A common barrier that lanes go round by way of `next` or `target`, where that can be told
  /// from an early return.
  const ptx::Instruction* bypassed_by_next = nullptr;
  const ptx::Instruction* bypassed_by_target = nullptr;
  /// An atomic, or a call that may make one, can come after the body.
  bool atomic_ahead = false;

  /// A guarded instruction that ends a block starts at the branch that tests its guard.
  bool starts_last() const {
    return last != nullptr && (last->guard == nullptr || ending == Ending::branch);
  }
};

bool is_atomic(const ptx::Instruction* instruction);
bool is_aligned_barrier(const ptx::Instruction& barrier);
/// Whether the instruction is an aligned barrier with no count, as `__syncthreads()` is.
bool is_common_barrier(const ptx::Instruction& barrier);

/// The reachable blocks, in an order in which running the lowest first brings lanes together again:
/// each comes after all that lead to it, and a loop is all in one piece with one way back.
std::vector<BasicBlock> basic_blocks(const ptx::Module& module, const ptx::Function& function);

}  // namespace wattlab::jit::simt
