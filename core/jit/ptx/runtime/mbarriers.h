#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "core/jit/ptx/runtime/access.h"

namespace wattlab::jit::simt {

enum class Phased {
  init,
  invalidate,
  arrive,
  drop,
  /// These two expect as many bytes as the operand says, and arrive once.
  arrive_expecting,
  drop_expecting,
  expect,
  complete,
  /// cp.async.mbarrier.arrive, whose copies are done already. The operand is 1 for `.noinc`.
  arrive_after_copies,
  test,
  test_parity
};

/// The mbarriers of a cluster. Their counts are in shared memory; this has what explains them.
class Mbarriers {
 public:
  /// The pending count is the lowest part of an mbarrier.
  static constexpr int count_bits = 20;

  void clear() { expectations_.clear(); }
  /// Grows whenever something happens that could end a wait.
  std::uint64_t changes() const { return changes_; }

  /// For located accesses. The operands and results are in row 0.
  void operate(Warp& warp, const Access& access, Phased operation);
  /// False after a fault.
  bool complete(Warp& warp, const Access& access, int lane, std::uint32_t bytes);

  /// Faults at the `expect_tx` that the copies to this mbarrier do not add up to, if there is one.
  bool report_wrong_count(const std::byte* barrier, Diagnostics notes = {}) const;
  /// The same for any that has been brought more bytes than it expects.
  bool report_surplus() const;
  /// Whether its phase has all its arrivals, and so lacks only bytes.
  static bool lacks_only_bytes(const std::byte* barrier);
  /// Whether more bytes have come than it expects.
  static bool has_surplus(const std::byte* barrier);
  /// "its phase of parity 1 lacks 2 of 128 arrivals"
  static std::string explain_wait(const std::byte* barrier);

 private:
  struct State;
  /// Of an mbarrier's latest phase that had an `expect_tx`.
  struct Expectation {
    Warp* warp = nullptr;
    int lane = 0;
    const Site* site = nullptr;
    std::uint64_t address = 0;
    std::int64_t bytes = 0;
  };

  bool change(Warp& warp, const Access& access, int lane, Phased operation, std::uint64_t operand);

  std::unordered_map<const std::byte*, Expectation> expectations_;
  std::uint64_t changes_ = 0;
};

}  // namespace wattlab::jit::simt
