#pragma once

#include "core/jit/mlir/tune/nest.h"

// Ways to keep the memory busy with other rows while the core works on one.

namespace wattlab::jit {

struct Stream {
  mlir::Value memory;
  Index start;
};

/// Writes a nest of one loop in chunks, and before each calls `meanwhile` with its turns.
void write_in_chunks(Code& code, Nest& nest,
                     llvm::function_ref<void(Index first, Index count)> meanwhile);

/// Asks for a chunk of the stream, from its element `first` on.
void write_prefetch(Code& code, const Stream& stream, Index first);

/// True if `output` is too large for the caches, and its rows of `length` are whole cache lines.
bool can_bypass_caches(mlir::Value output, std::int64_t length);

/// Copies whole cache lines of `row` straight to memory, which then need not read them first.
void write_past_caches(Code& code, mlir::Value row, const Stream& to, Index first, Index count);

}  // namespace wattlab::jit
