#include "core/jit/ptx/runtime/mbarriers.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {

/// The 64 bits of an mbarrier. CUDA's headers read the phase from the top bit.
struct Mbarriers::State {
  static constexpr std::int64_t max_count = (1 << count_bits) - 1;

  std::uint64_t pending : count_bits;
  std::uint64_t expected : count_bits;
  /// The bytes that are still to come. Those that come before their `expect_tx` make it negative.
  std::int64_t bytes : count_bits + 1;
  /// This bit is clear in shared memory that nothing has written.
  std::uint64_t is_initialized : 1;
  /// This phase has had an `expect_tx`.
  std::uint64_t expects_bytes : 1;
  std::uint64_t phase : 1;

  static State at(const std::byte* host) {
    State state;
    std::memcpy(&state, host, sizeof state);
    return state;
  }
};

namespace {

bool refuse(Warp& warp, const Access& access, int lane, std::string_view why) {
  warp.block->fault(warp, lane, access.site.instruction->position,
                    fmt::format("uses the mbarrier at {}, {}",
                                describe_place(warp, access.addresses[lane]), why));
  return false;
}

}  // namespace

void Mbarriers::operate(Warp& warp, const Access& access, Phased operation) {
  Row& row = warp.rows[0];
  Sanitizer* sanitizer = warp.block->sanitizer();
  const std::byte* passed = nullptr;
  for (const int lane : each(access.lanes)) {
    const State state = State::at(access.host[lane]);
    const auto operand = row.get<std::uint64_t>(lane);
    if (operation != Phased::test && operation != Phased::test_parity) {
      if (!change(warp, access, lane, operation, operand)) return;
      row.set(lane, state);
      continue;
    }
    if (state.is_initialized == 0) {
      return void(refuse(warp, access, lane, "which has had no mbarrier.init"));
    }
    const bool is_over = state.phase != (operation == Phased::test ? operand >> 63 : operand & 1);
    row.set<std::uint64_t>(lane, is_over ? 1 : 0);
    if (!is_over) {
      warp.stall = {warp.stall.lanes | bit(lane), &access.site, access.host[lane]};
      // Only another warp can change that, so the loop gives way at once.
      warp.fuel = 1;
      continue;
    }
    warp.stall.lanes &= ~bit(lane);
    if (sanitizer != nullptr && std::exchange(passed, access.host[lane]) != access.host[lane]) {
      sanitizer->in_flight().pass(warp, passed);
    }
  }
}

bool Mbarriers::complete(Warp& warp, const Access& access, int lane, std::uint32_t bytes) {
  return change(warp, access, lane, Phased::complete, bytes);
}

bool Mbarriers::change(Warp& warp, const Access& access, int lane, Phased operation,
                       std::uint64_t operand) {
  using enum Phased;
  std::byte* host = access.host[lane];
  Sanitizer* sanitizer = warp.block->sanitizer();
  State state = State::at(host);
  ++changes_;
  if (operation == init || operation == invalidate) {
    if (operation == init && operand - 1 >= State::max_count) {
      return refuse(
          warp, access, lane,
          fmt::format("whose count of {} must be from 1 to {}", operand, State::max_count));
    }
    if (sanitizer != nullptr && state.bytes < 0 && report_wrong_count(host)) return false;
    state = {.pending = operand, .expected = operand, .is_initialized = operation == init ? 1U : 0};
    std::memcpy(host, &state, sizeof state);
    expectations_.erase(host);
    if (sanitizer != nullptr) sanitizer->in_flight().reset(host);
    return true;
  }
  if (state.is_initialized == 0)
    return refuse(warp, access, lane, "which has had no mbarrier.init");

  const bool expects =
      operation == expect || operation == arrive_expecting || operation == drop_expecting;
  const bool counts_bytes = expects || operation == Phased::complete;
  const std::uint64_t arrivals = !counts_bytes ? operand : expects && operation != expect ? 1 : 0;
  if (arrivals > state.pending) {
    if (report_wrong_count(host)) return false;
    return refuse(warp, access, lane,
                  fmt::format("with {} where its phase lacks only {}", counted(arrivals, "arrival"),
                              std::uint64_t{state.pending}));
  }
  const auto amount = static_cast<std::int64_t>(counts_bytes ? operand : 0);
  const std::int64_t bytes = state.bytes + (expects ? amount : -amount);
  if (std::abs(bytes) > State::max_count) {
    return refuse(warp, access, lane,
                  fmt::format("which counts at most {} bytes", State::max_count));
  }
  if (expects) {
    Expectation& expectation = expectations_[host];
    expectation = {&warp, lane, &access.site, access.addresses[lane],
                   amount + (state.expects_bytes != 0 ? expectation.bytes : 0)};
    Debugger::remember(warp, host);
    state.expects_bytes = 1;
  }
  state.bytes = bytes;
  state.pending -= arrivals;
  if (operation == drop || operation == drop_expecting) state.expected -= arrivals;
  if (sanitizer != nullptr) {
    if (operation == arrive_after_copies) sanitizer->in_flight().attach_copies(warp, lane, host);
    if (operation != expect) sanitizer->in_flight().arrive(warp, lane, host);
  }
  if (state.pending == 0 && state.bytes == 0) {
    state.pending = state.expected;
    state.expects_bytes = 0;
    state.phase ^= 1;
    if (sanitizer != nullptr) sanitizer->in_flight().end_phase(host);
  }
  std::memcpy(host, &state, sizeof state);
  return true;
}

bool Mbarriers::report_wrong_count(const std::byte* barrier, Diagnostics notes) const {
  const auto found = expectations_.find(barrier);
  const std::int64_t lacking = State::at(barrier).bytes;
  if (found == expectations_.end() || lacking == 0) return false;
  const auto& [warp, lane, site, address, bytes] = found->second;
  Debugger::blame(*warp, barrier);
  warp->block->fault(
      *warp, lane, site->instruction->position,
      fmt::format("has the wrong expect_tx count: the mbarrier at {} expects {}, but its copies "
                  "bring {}",
                  describe_place(*warp, address), counted(bytes, "byte"), bytes - lacking),
      std::move(notes));
  return true;
}

bool Mbarriers::report_surplus() const {
  const std::byte* first = nullptr;
  const auto order = [&](const std::byte* barrier) {
    const Expectation& expectation = expectations_.at(barrier);
    return std::pair(expectation.warp->slot, expectation.address);
  };
  for (const auto& [barrier, expectation] : expectations_) {
    if (has_surplus(barrier) && (first == nullptr || order(barrier) < order(first))) {
      first = barrier;
    }
  }
  return first != nullptr && report_wrong_count(first);
}

bool Mbarriers::lacks_only_bytes(const std::byte* barrier) {
  return State::at(barrier).pending == 0;
}

bool Mbarriers::has_surplus(const std::byte* barrier) { return State::at(barrier).bytes < 0; }

std::string Mbarriers::explain_wait(const std::byte* barrier) {
  const State state = State::at(barrier);
  if (state.pending == 0 && state.bytes < 0) {
    return fmt::format("its copies bring {} that no expect_tx has announced",
                       counted(-state.bytes, "byte"));
  }
  return fmt::format("its phase of parity {} lacks {} of {}", std::uint64_t{state.phase},
                     std::uint64_t{state.pending}, counted(state.expected, "arrival"));
}

void phased_barrier(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  if (lanes == 0) return;
  const auto operation = static_cast<Phased>(site.variant);
  const bool tests = operation == Phased::test || operation == Phased::test_parity;
  const Intent intent = operation == Phased::init ? Intent::write
                        : tests                   ? Intent::read
                                                  : Intent::update;
  Access access(warp, site, intent, lanes, base);
  // Lanes that name one mbarrier make one access.
  const int first = first_lane(lanes);
  bool is_uniform = true;
  for (const int lane : each(lanes))
    is_uniform &= access.addresses[lane] == access.addresses[first];
  if (is_uniform) access.lanes = bit(first);
  // Threads may all set the same count, which the sanitizer tells by the value.
  Row initial;
  if (operation == Phased::init) {
    for (const int lane : each(lanes)) {
      const auto count = warp.rows[0].get<std::uint64_t>(lane);
      initial.set(lane, count | count << Mbarriers::count_bits | std::uint64_t{1} << 61);
    }
    access.values = &initial;
  }
  if (!locate(warp, access)) return;
  if (const Mask strays = access.lanes & ~access.shared) {
    return void(refuse(warp, access, first_lane(strays), "which is not in shared memory"));
  }
  if (is_uniform) access.host.fill(access.host[first]);
  access.lanes = lanes;
  warp.block->cluster().mbarriers().operate(warp, access, operation);
}

}  // namespace wattlab::jit::simt
