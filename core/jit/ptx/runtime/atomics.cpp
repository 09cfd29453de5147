#include <atomic>
#include <cmath>
#include <mutex>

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
    case Type::tf32:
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

/// As `min` and `max` do, it passes over a NaN, and takes -0 to be less than +0.
std::uint16_t extreme_of_halves(std::uint16_t a, std::uint16_t b, bool brain, bool least) {
  const float x = brain ? bf16_to_float(a) : f16_to_float(a);
  const float y = brain ? bf16_to_float(b) : f16_to_float(b);
  if (std::isnan(x)) return std::isnan(y) ? 0x7fff : b;
  if (std::isnan(y)) return a;
  return (x == y ? std::signbit(x) : x < y) == least ? a : b;
}

std::uint32_t extreme_of_floats(std::uint32_t a, std::uint32_t b, Type type, bool least) {
  const bool brain = type == Type::bf16 || type == Type::bf16x2;
  return extreme_of_halves(a, b, brain, least) |
         static_cast<std::uint32_t>(extreme_of_halves(a >> 16, b >> 16, brain, least)) << 16;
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
      if (ptx::is_float(type)) return extreme_of_floats(old, b, type, true);
      return less ? old : b;
    case Atomic::max:
      if (ptx::is_float(type)) return extreme_of_floats(old, b, type, false);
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

/// Gives the old value.
template <typename T>
T apply(std::byte* host, Atomic operation, Type type, bool global, T b, T c = 0) {
  T* cell = reinterpret_cast<T*>(host);
  T old = __atomic_load_n(cell, __ATOMIC_SEQ_CST);
  if (!global) {
    // One host thread runs the whole cluster.
    *cell = combine(operation, type, false, old, b, c);
    return old;
  }
  for (T next = combine(operation, type, true, old, b, c);
       next != old &&
       !__atomic_compare_exchange_n(cell, &old, next, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
       next = combine(operation, type, true, old, b, c)) {
  }
  return old;
}

/// Each element of a vector is atomic by itself.
template <typename T>
void update(Warp& warp, const Access& access) {
  const auto operation = static_cast<Atomic>(access.site.variant);
  const Type type = access.site.mnemonic().type();
  for (std::uint32_t i = 0; i < access.site.count; ++i) {
    Row& row = warp.rows[i];
    for (const int lane : each(access.lanes)) {
      row.set(lane,
              apply(access.host[lane] + i * sizeof(T), operation, type,
                    (access.global & bit(lane)) != 0, row.get<T>(lane), warp.rows[1].get<T>(lane)));
    }
  }
}

template <typename T>
void reduce_each(std::byte* to, std::span<const std::byte> from, Atomic operation, Type type,
                 bool global) {
  for (std::size_t at = 0; at < from.size(); at += sizeof(T)) {
    T value;
    std::memcpy(&value, &from[at], sizeof value);
    apply(to + at, operation, type, global, value);
  }
}

/// No instruction of the host is needed for these, since all that touch the place take the lock.
void update_wide(Warp& warp, const Access& access) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const bool compares = static_cast<Atomic>(access.site.variant) == Atomic::compare;
  for (const int lane : each(access.lanes)) {
    const auto operand = [&](int row) {
      return std::array{warp.rows[row].get<std::uint64_t>(lane),
                        warp.rows[row + 1].get<std::uint64_t>(lane)};
    };
    std::array<std::uint64_t, 2> old{};
    access.read(lane, &old);
    if (!compares || old == operand(0)) access.write(lane, operand(compares ? 2 : 0).data());
    for (int half = 0; half < 2; ++half) warp.rows[half].set(lane, old[half]);
  }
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
  if (site.size == 8 && site.count == 2) return update_wide(warp, access);
  if (site.size == 2) return update<std::uint16_t>(warp, access);
  if (site.size == 4) return update<std::uint32_t>(warp, access);
  update<std::uint64_t>(warp, access);
}

void reduce_into(std::byte* to, std::span<const std::byte> from, Atomic operation, Type type,
                 bool global) {
  switch (ptx::size_of(type)) {
    case 1:
      return reduce_each<std::uint8_t>(to, from, operation, type, global);
    case 2:
      return reduce_each<std::uint16_t>(to, from, operation, type, global);
    case 4:
      return reduce_each<std::uint32_t>(to, from, operation, type, global);
    default:
      return reduce_each<std::uint64_t>(to, from, operation, type, global);
  }
}

void note_fence(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  warp.block->sanitizer()->fence(warp, lanes, static_cast<Scope>(site.variant));
}

void fence(Warp& /*warp*/, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace wattlab::jit::simt
