#include <cfenv>
#include <cmath>

#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/profiler.h"

namespace wattlab::jit::simt {
namespace {

__extension__ using Signed128 = __int128;
__extension__ using Unsigned128 = unsigned __int128;

template <typename T>
T calculate(Arithmetic operation, T a, T b, T c) {
  switch (operation) {
    case Arithmetic::add:
      return a + b;
    case Arithmetic::multiply:
      return a * b;
    case Arithmetic::fused:
      return std::fma(a, b, c);
    case Arithmetic::divide:
      return a / b;
    default:
      return std::sqrt(a);
  }
}

// Not inlined, so that no arithmetic moves across the change of rounding mode.
template <typename T>
[[gnu::noinline]] void calculate_rows(Arithmetic operation, Row* rows, Mask lanes) {
  for (const int lane : each(lanes)) {
    rows[0].set(lane, calculate(operation, rows[0].get<T>(lane), rows[1].get<T>(lane),
                                rows[2].get<T>(lane)));
  }
}

std::uint64_t calculate_long(LongOp operation, std::uint64_t a, std::uint64_t b) {
  const auto x = static_cast<std::int64_t>(a);
  const auto y = static_cast<std::int64_t>(b);
  if (operation == LongOp::high_signed) return static_cast<Signed128>(x) * y >> 64;
  if (operation == LongOp::high_unsigned) return static_cast<Unsigned128>(a) * b >> 64;
  if (b == 0) return ~std::uint64_t{0};
  if (operation == LongOp::div_unsigned) return a / b;
  if (operation == LongOp::rem_unsigned) return a % b;
  if (operation == LongOp::div_signed) return y == -1 ? -a : x / y;
  return y == -1 ? 0 : x % y;
}

std::uint32_t nth_bit(std::uint32_t bits, std::uint32_t start, std::int64_t offset) {
  constexpr std::uint32_t none = ~0U;
  if (offset == 0) return start < 32 && (bits >> start & 1) != 0 ? start : none;
  std::int64_t left = std::abs(offset);
  for (std::uint32_t at = start; at < 32; at += offset > 0 ? 1 : -1) {
    if ((bits >> at & 1) != 0 && --left == 0) return at;
  }
  return none;
}

}  // namespace

void directed(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  const ptx::Rounding rounding = site.mnemonic().rounding;
  const auto operation = static_cast<Arithmetic>(site.variant);
  std::fesetround(rounding == ptx::Rounding::rz   ? FE_TOWARDZERO
                  : rounding == ptx::Rounding::rm ? FE_DOWNWARD
                                                  : FE_UPWARD);
  if (site.size == 4) {
    calculate_rows<float>(operation, warp.rows, lanes);
  } else {
    calculate_rows<double>(operation, warp.rows, lanes);
  }
  std::fesetround(FE_TONEAREST);
}

void long_arithmetic(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  Row* rows = warp.rows;
  for (const int lane : each(lanes)) {
    rows[0].set(lane,
                calculate_long(static_cast<LongOp>(site.variant), rows[0].get<std::uint64_t>(lane),
                               rows[1].get<std::uint64_t>(lane)));
  }
}

void find_nth_bit(Warp& warp, const Site& /*site*/, Mask lanes, std::uint64_t /*scalar*/) {
  Row* rows = warp.rows;
  for (const int lane : each(lanes)) {
    rows[0].set(lane, nth_bit(rows[0].get<std::uint32_t>(lane), rows[1].get<std::uint32_t>(lane),
                              rows[2].get<std::int32_t>(lane)));
  }
}

void read_clock(Warp& warp, const Site& /*site*/, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  // Otherwise the steps of a kernel that waits for the clock would depend on the host's speed.
  constexpr std::uint64_t nanoseconds_per_step = 10;
  if (warp.steps != nullptr) return warp.rows[0].set(0, *warp.steps * nanoseconds_per_step);
  const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
  warp.rows[0].set<std::uint64_t>(0, now.count());
}

void trap(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes == 0) return;
  warp.block->fault(warp, first_lane(lanes), site.instruction->position,
                    fmt::format("stops the kernel with {}", site.mnemonic().text));
}

void count_tally(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  warp.block->profiler()->count(site.variant, lanes);
}

}  // namespace wattlab::jit::simt
