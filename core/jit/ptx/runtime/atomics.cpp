#include <atomic>
#include <cmath>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

float flush(float value) { return std::fpclassify(value) == FP_SUBNORMAL ? value * 0.0F : value; }

std::uint32_t add_f32(std::uint32_t a, std::uint32_t b, bool flushes) {
  const auto x = std::bit_cast<float>(a);
  const auto y = std::bit_cast<float>(b);
  const float sum = flushes ? flush(flush(x) + flush(y)) : x + y;
  return std::isnan(sum) ? 0x7fffffff : std::bit_cast<std::uint32_t>(sum);
}

std::uint32_t add_halves(std::uint16_t a, std::uint16_t b, bool brain) {
  const float sum = brain ? bf16_to_float(a) + bf16_to_float(b) : f16_to_float(a) + f16_to_float(b);
  if (std::isnan(sum)) return 0x7fff;
  return brain ? to_bf16(sum) : to_f16(sum);
}

std::uint64_t add(std::uint64_t a, std::uint64_t b, Type type, bool global) {
  switch (type) {
    case Type::f32:
      // Only the adder in the L2 cache flushes subnormals.
      return add_f32(a, b, global);
    case Type::f64:
      return std::bit_cast<std::uint64_t>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
    case Type::f16:
    case Type::bf16:
      return add_halves(a, b, type == Type::bf16);
    case Type::f16x2:
    case Type::bf16x2:
      return add_halves(a, b, type == Type::bf16x2) |
             add_halves(a >> 16, b >> 16, type == Type::bf16x2) << 16;
    default:
      return a + b;
  }
}

template <typename T>
T combine(Atomic operation, Type type, bool global, T old, T b, T c) {
  using Signed = std::make_signed_t<T>;
  const bool is_signed = type == Type::s32 || type == Type::s64;
  const bool less = is_signed ? static_cast<Signed>(old) < static_cast<Signed>(b) : old < b;
  switch (operation) {
    case Atomic::add:
      return add(old, b, type, global);
    case Atomic::min:
      return less ? old : b;
    case Atomic::max:
      return less ? b : old;
    case Atomic::bit_and:
      return old & b;
    case Atomic::bit_or:
      return old | b;
    case Atomic::bit_xor:
      return old ^ b;
    case Atomic::exchange:
      return b;
    case Atomic::compare:
      return old == b ? c : old;
    case Atomic::up:
      return old >= b ? 0 : old + 1;
    case Atomic::down:
      return old == 0 || old > b ? b : old - 1;
  }
  return old;
}

template <typename T>
void update(Warp& warp, const Access& access) {
  const auto operation = static_cast<Atomic>(access.site.variant);
  const Type type = access.site.mnemonic().type();
  for (const int lane : each(access.lanes)) {
    const T b = warp.rows[0].get<T>(lane);
    const T c = warp.rows[1].get<T>(lane);
    T* cell = reinterpret_cast<T*>(access.host[lane]);
    T old = __atomic_load_n(cell, __ATOMIC_SEQ_CST);
    if ((access.global & bit(lane)) == 0) {
      // One host thread runs the whole block.
      *cell = combine(operation, type, false, old, b, c);
    } else {
      for (T next = combine(operation, type, true, old, b, c);
           next != old &&
           !__atomic_compare_exchange_n(cell, &old, next, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
           next = combine(operation, type, true, old, b, c)) {
      }
    }
    warp.rows[0].set(lane, old);
  }
}

/// The 64 bits of an mbarrier. CUDA's headers read the phase from the top bit.
struct PhasedState {
  std::uint64_t pending : 21;
  std::uint64_t expected : 21;
  std::uint64_t unused : 21;
  std::uint64_t phase : 1;
};

std::uint64_t step(Phased operation, PhasedState& state, std::uint64_t operand) {
  const auto before = std::bit_cast<std::uint64_t>(state);
  switch (operation) {
    case Phased::init:
      state = {.pending = operand, .expected = operand};
      break;
    case Phased::test:
      return state.phase != operand >> 63 ? 1 : 0;
    case Phased::test_parity:
      return state.phase != (operand & 1) ? 1 : 0;
    case Phased::drop:
      state.expected -= operand;
      [[fallthrough]];
    case Phased::arrive:
      state.pending -= operand;
      if (state.pending == 0) {
        state.pending = state.expected;
        state.phase ^= 1;
      }
      break;
    default:
      break;
  }
  return before;
}

bool locate_atomic(Warp& warp, Access& access) {
  if (!locate(warp, access)) return false;
  if (access.local == 0) return true;
  const int lane = first_lane(access.local);
  warp.block->fault(warp, lane, access.site.instruction->position,
                    describe(warp, access, lane) + ", but local memory has no atomics");
  return false;
}

}  // namespace

void atomic(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  Access access(warp, site, Intent::update, lanes, base);
  if (!locate_atomic(warp, access)) return;
  if (site.size == 2) return update<std::uint16_t>(warp, access);
  if (site.size == 4) return update<std::uint32_t>(warp, access);
  update<std::uint64_t>(warp, access);
}

void note_fence(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  warp.block->sanitizer()->fence(warp, lanes, static_cast<Scope>(site.variant));
}

void fence(Warp& /*warp*/, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void phased_barrier(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  const auto operation = static_cast<Phased>(site.variant);
  const Intent intent = operation == Phased::init ? Intent::write
                        : site.acquires           ? Intent::read
                                                  : Intent::update;
  Access access(warp, site, intent, lanes, base);
  if (!locate_atomic(warp, access)) return;
  for (const int lane : each(lanes)) {
    PhasedState state{};
    access.read(lane, &state);
    warp.rows[0].set(lane, step(operation, state, warp.rows[0].get<std::uint64_t>(lane)));
    access.write(lane, &state);
  }
}

}  // namespace wattlab::jit::simt
