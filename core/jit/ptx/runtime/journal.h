#pragma once

#include <map>
#include <vector>

#include "core/jit/ptx/runtime/memory.h"

namespace wattlab::jit::simt {

/// Keeps the old contents of the pages of global memory that a launch writes.
class Journal {
 public:
  /// Contents by their place in the host's memory.
  using Pages = std::map<std::byte*, std::vector<std::byte>>;

  /// Before a write at `offset`.
  void note(const Region& region, std::uint64_t offset);
  /// Puts the old contents back. Gives the pages that had changed, as they were left.
  Pages undo();
  /// Writes what `undo` gave.
  static void redo(const Pages& pages);

 private:
  Pages saved_;
  const std::byte* last_ = nullptr;
};

}  // namespace wattlab::jit::simt
