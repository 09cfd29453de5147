#include "core/jit/mlir/gpu/teams.h"

#include "core/jit/mlir/gpu/elements.h"

namespace wattlab::jit::grids {
namespace {

using mlir::Value;

constexpr std::int64_t largest_block = 1024;
/// The elements of a row that one thread has at a time.
constexpr std::int64_t usual_share = 16;
constexpr std::int64_t largest_share = 32;
/// So many threads read a whole sector of `f32`.
constexpr std::int64_t fewest_neighbours = 8;
constexpr std::int64_t max_staged_bytes = 40 << 10;
/// With this many rows in a block, what it stages adds under a tenth to its traffic.
constexpr std::int64_t rows_for_staging = 12;

std::int64_t threads_for(std::int64_t count, std::int64_t each) {
  return llvm::PowerOf2Ceil(llvm::divideCeil(count, each));
}

class Chooser {
 public:
  Chooser(Code& code, const Fusion& fusion, const Space& space)
      : code_(code),
        fusion_(fusion),
        space_(space),
        length_(turns_of(code, space.columns)),
        streams_(space.streams_where([](const Stream& stream) { return stream.per_element; })),
        is_one_pass_(fusion.can_split_rows()) {}

  void choose(llvm::function_ref<void(const Teams&)> write) {
    if (runs_across_rows()) return write(across());
    Loops loops = space_.rows;
    loops.append(space_.columns);
    const int width = space_.vector_width(streams_, loops, fusion_.gathers() ? 1 : 8);
    if (length_.known()) return write(along(width));
    const auto teams = [&](std::int64_t block, bool holds_row) {
      Index size = code_.index(fewest_neighbours);
      for (std::int64_t less = fewest_neighbours; less < block; less *= 2) {
        size = code_.select(length_ <= less * usual_share, size, code_.index(2 * less));
      }
      return Teams{size, 1, block, usual_share / width, width, holds_row};
    };
    if (is_one_pass_) return write(teams(usual_block, false));
    constexpr std::int64_t block = largest_block / 2;
    either(
        code_, length_ <= block * usual_share, [&] { write(teams(block, true)); },
        [&] { write({code_.index(largest_block), 1, largest_block, 8 / width, width}); });
  }

 private:
  /// True if the largest operands are not contiguous along a row, or only for a short way.
  bool runs_across_rows() const {
    if (space_.rows.empty()) return false;
    const Loop& along = space_.columns.back();
    if (space_.columns.size() > 1 && along.extent.known().value_or(warp_size) < fewest_neighbours) {
      return true;
    }
    std::size_t rank = 0;
    for (const unsigned stream : streams_)
      rank = std::max(rank, fusion_.streams[stream].indices.size());
    return llvm::any_of(streams_, [&](unsigned stream) {
      return fusion_.streams[stream].indices.size() == rank &&
             (space_.rows.back().strides[stream].is(1) || !along.strides[stream].is(1));
    });
  }

  Teams fitted(std::int64_t size, Teams teams) const {
    const std::int64_t vectors =
        llvm::divideCeil(length_.known().value_or(INT32_MAX), size * teams.width);
    teams.size = code_.index(size);
    teams.block = std::max(teams.block, size * teams.stride);
    teams.holds_row = vectors * teams.width <= largest_share;
    teams.vectors = teams.holds_row ? vectors : (is_one_pass_ ? usual_share : 8) / teams.width;
    return teams;
  }

  Teams across() const {
    const std::int64_t rows = turns_of(code_, space_.rows).known().value_or(warp_size);
    std::int64_t stride = std::min(warp_size, threads_for(rows, 1));
    const std::int64_t wanted = threads_for(length_.known().value_or(INT32_MAX), largest_share);
    if (is_one_pass_) return fitted(std::min(wanted, usual_block / stride), {.stride = stride});
    while (wanted * stride > largest_block && stride > fewest_neighbours) stride /= 2;
    return fitted(std::min(wanted, largest_block / stride), {.stride = stride});
  }

  Teams along(int width) const {
    const std::int64_t length = *length_.known();
    const Numbers staged = worth_staging();
    std::int64_t size = threads_for(length, usual_share);
    if (size > usual_block || !staged.empty()) size = threads_for(length, largest_share);
    size = std::max(size, std::min(warp_size, threads_for(length, width)));
    size = std::min(size, is_one_pass_ ? usual_block : largest_block);
    Teams teams = fitted(size, {.width = width, .staged = staged});
    if (staged.empty()) return teams;
    teams.block = std::max(teams.block, std::min(size * 16, largest_block / 2));
    teams.turns = llvm::divideCeil(rows_for_staging, teams.block / size);
    return teams;
  }

  /// Such as the gain and the bias of a layer norm.
  Numbers worth_staging() const {
    if (is_one_pass_ ||
        turns_of(code_, space_.rows).known().value_or(INT32_MAX) < rows_for_staging) {
      return {};
    }
    std::int64_t bytes = 0;
    Numbers staged;
    for (const unsigned stream : streams_) {
      const auto stands_still = [&](const Loop& loop) { return loop.strides[stream].is(0); };
      if (!llvm::all_of(space_.rows, stands_still) ||
          !space_.columns.back().strides[stream].is(1)) {
        continue;
      }
      bytes += *length_.known() * bytes_of(fusion_.streams[stream].element());
      if (bytes <= max_staged_bytes) staged.push_back(stream);
    }
    return staged;
  }

  Code& code_;
  const Fusion& fusion_;
  const Space& space_;
  Index length_;
  Numbers streams_;
  bool is_one_pass_;
};

}  // namespace

void choose_teams(Code& code, const Fusion& fusion, const Space& space,
                  llvm::function_ref<void(const Teams&)> write) {
  Chooser(code, fusion, space).choose(write);
}

Value reduce_in_team(Thread& thread, const Teams& teams, mlir::Operation* combiner, Value value) {
  Code& code = thread.code;
  const Index span = teams.size * teams.stride;
  const std::int64_t widest = span.known().value_or(teams.block);
  for (std::int64_t distance = teams.stride; distance < std::min(widest, warp_size);
       distance *= 2) {
    const Value joined = combine(code, combiner, value, shuffle_xor(code, value, distance));
    value = span.known() ? joined
                         : mlir::arith::SelectOp::create(code, span <= distance, value, joined);
  }
  if (widest <= warp_size) return value;

  const Value totals = thread.shared(value.getType(), teams.block / warp_size * teams.stride);
  const Value has_warps = span.known() ? nullptr : code.index(2 * warp_size) <= span;
  return value_if(code, has_warps, {value},
                  [&] {
                    const Index row = thread.number % teams.stride;
                    when(code, thread.number % warp_size <= teams.stride - 1, [&] {
                      code.store(value, totals, thread.number / warp_size * teams.stride + row);
                    });
                    thread.barrier();
                    const Index warps = span / warp_size;
                    const auto total_of = [&](Index warp) {
                      return code.load(totals,
                                       (thread.number / span * warps + warp) * teams.stride + row);
                    };
                    const auto add = [&](Index warp, const Values& total) {
                      return Values{combine(code, combiner, total[0], total_of(warp + 1))};
                    };
                    return code.fold(warps - 1, {total_of(code.index(0))}, add, LoopHint::unroll);
                  })
      .front();
}

}  // namespace wattlab::jit::grids
