#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/jit/mlir/host/abi.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// The arguments and results of a call, laid out as lowered code expects them.
class Frame {
 public:
  /// Tensors are borrowed where they are aligned; buffers are copied.
  static Result<Frame> bind(const Abi& abi, std::span<const Argument> arguments);

  void** pointers() { return pointers_.data(); }
  /// Copies the buffers, and the results that the latest call returned.
  Result<Outputs> read(const Abi& abi) const;

 private:
  Status add(const Abi& abi, const Slot& slot, const Argument& argument);
  void add_word(std::uint64_t word);

  /// As given, and as the kernel sees them.
  std::vector<Argument> arguments_;
  std::vector<ElementType> given_types_;
  std::deque<std::uint64_t> words_;
  std::vector<std::vector<std::byte>> unranked_;
  std::vector<std::uint64_t> results_;
  std::vector<void*> pointers_;
};

}  // namespace wattlab::jit
