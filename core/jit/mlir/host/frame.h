#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/jit/mlir/host/abi.h"
#include "core/jit/mlir/host/guarded_block.h"
#include "core/kernel/kernel.h"

namespace wattlab::jit {

/// The arguments and results of a call, laid out as lowered code expects them.
class Frame {
 public:
  /// Tensors are borrowed where they are aligned and unguarded; buffers are copied.
  static Result<Frame> bind(const Abi& abi, std::span<const Argument> arguments, Guard guard);
  /// Copies the named buffers over those that it holds.
  Status restore(const Abi& abi, std::span<const Argument> arguments,
                 std::span<const std::string> names);

  /// Fails if a call went outside a guarded argument.
  Status check_guards(const Abi& abi) const;
  /// Moves the arguments to ordinary memory, which is aligned. Results are then stale.
  Status drop_guards(const Abi& abi);
  /// Moves each buffer that a tensor from `read` still shares to a copy, so that it may be written.
  /// True if one moved; results are then stale.
  Result<bool> reclaim(const Abi& abi);

  void** pointers() { return pointers_.data(); }
  const std::string& name(std::size_t argument) const { return held_[argument].argument.name; }
  /// Empty unless it is passed as a buffer.
  std::span<std::byte> buffer(std::size_t argument);
  /// Lends the buffers until `reclaim`, and copies the results that the latest call returned.
  Result<Outputs> read(const Abi& abi) const;

 private:
  struct Held {
    /// In the type that the kernel sees.
    Argument argument;
    ElementType given_type;
    /// If set, the kernel works on this copy.
    std::shared_ptr<GuardedBlock> guarded;

    std::span<const std::byte> bytes() const {
      return guarded ? guarded->bytes() : argument.data.bytes();
    }
    Status drop_guard();
  };

  void lay_out(const Abi& abi);
  void add(const Abi& abi, const Slot& slot, Held& held);
  void add_word(std::uint64_t word);

  std::vector<Held> held_;
  std::deque<std::uint64_t> words_;
  std::vector<std::vector<std::byte>> unranked_;
  std::vector<std::uint64_t> results_;
  std::vector<void*> pointers_;
};

}  // namespace wattlab::jit
