#include <fmt/format.h>

#include "core/jit/mlir/gpu/elements.h"
#include "core/jit/mlir/gpu/schedules.h"

namespace wattlab::jit::grids {
namespace {

using mlir::Value;

constexpr int widest_vector = 8;
/// Without vectors, a thread takes this many elements, to keep enough loads in flight.
constexpr std::int64_t scalars_at_once = 4;
/// How many rows share one load of what is broadcast down them.
constexpr std::int64_t rows_at_once = 8;
constexpr std::size_t max_transposed = 3;

class Map {
 public:
  Map(Code& code, const Fusion& fusion, const Space& space)
      : code_(code),
        fusion_(fusion),
        space_(space),
        loops_(space.rows),
        all_(space.streams_where([](const Stream&) { return true; })),
        stored_(
            space.streams_where([](const Stream& stream) { return stream.stored.has_value(); })) {}

  void write() {
    if (try_tiles()) return;
    const int most = fusion_.gathers() ? 1 : widest_vector;
    Assumptions assumed;
    const int width = space_.vector_width(all_, loops_, most, &assumed);
    either(
        code_, assumed.condition(code_), [&] { write_version(width); },
        [&] { write_version(space_.vector_width(all_, loops_, most)); });
  }

 private:
  void write_version(int width) {
    if (repeats_down_rows()) return write_runs(width, rows_at_once);
    if (width > 1) return write_runs(width, 1);
    const Index count = turns_of(code_, loops_);
    constexpr std::int64_t span = usual_block * scalars_at_once;
    launch(code_, fusion_, "elementwise", count.ceil_div(span), usual_block, [&](Thread& thread) {
      std::vector<Elements> places;
      for (std::int64_t first = 0; first < std::min(span, count.known().value_or(span));
           first += usual_block) {
        const Index turn = thread.block * span + thread.number + first;
        places.emplace_back(thread, fusion_,
                            Elements::Place{advance(code_, space_.origin, loops_, turn),
                                            inside(turn, count, span)});
      }
      store_all(fusion_, places, stored_);
    });
  }

  /// True if an operand, such as a bias, is the same in each row, and the rows come in whole
  /// groups.
  bool repeats_down_rows() const {
    if (loops_.size() < 2) return false;
    const Loop& down = loops_[loops_.size() - 2];
    return down.extent.known().value_or(1) % rows_at_once == 0 &&
           llvm::any_of(all_, [&](unsigned stream) {
             return down.strides[stream].is(0) && !loops_.back().strides[stream].is(0);
           });
  }

  /// A thread takes `width` elements in each of `height` rows.
  void write_runs(int width, std::int64_t height) {
    Loops groups = loops_;
    Loop& down = groups[groups.size() - (height > 1 ? 2 : 1)];
    down.extent = down.extent / height;
    const Index threads = turns_of(code_, groups) / width;
    const std::string method =
        width > 1 ? fmt::format("elementwise, in vectors of {}", width) : "elementwise";
    launch(code_, fusion_, method, threads.ceil_div(usual_block), usual_block, [&](Thread& thread) {
      const Index number = thread.block * usual_block + thread.number;
      when(code_, inside(number, threads, usual_block), [&] {
        const auto turns = unravel(code_, groups, number * width);
        Point point = space_.origin;
        for (const auto [loop, turn] : llvm::zip(groups, turns)) {
          point = point.advanced(loop, &loop == &down ? turn * height : turn);
        }
        std::vector<Elements> places;
        places.reserve(height);
        for (std::int64_t row = 0; row < height; ++row) {
          places.emplace_back(thread, fusion_,
                              Elements::Place{point.advanced(down, code_.index(row)), nullptr,
                                              &loops_.back(), width});
        }
        store_all(fusion_, places, stored_);
      });
    });
  }

  /// Inputs that are contiguous along another loop than the output go through shared memory.
  bool try_tiles() {
    for (std::size_t loop = 0; loop + 1 < loops_.size(); ++loop) {
      Numbers transposed = llvm::filter_to_vector(all_, [&](unsigned stream) {
        const Index stride = loops_.back().strides[stream];
        return !fusion_.streams[stream].stored && loops_[loop].strides[stream].is(1) &&
               !stride.is(0) && !stride.is(1);
      });
      if (transposed.empty()) continue;
      transposed.truncate(std::min(transposed.size(), max_transposed));
      const bool is_narrow = llvm::all_of(transposed, [&](unsigned stream) {
        return bytes_of(fusion_.streams[stream].element()) < 4;
      });
      const std::int64_t side = is_narrow ? 64 : 32;
      const auto at_most = [](std::int64_t size, const Loop& along) {
        return std::min<std::int64_t>(size,
                                      llvm::PowerOf2Ceil(along.extent.known().value_or(size)));
      };
      const std::int64_t width = at_most(side * side / at_most(side, loops_[loop]), loops_.back());
      const std::int64_t height = at_most(side * side / width, loops_[loop]);
      if (width * height < usual_block) return false;
      write_tiles(loop, transposed, height, width);
      return true;
    }
    return false;
  }

  void write_tiles(std::size_t loop, const Numbers& transposed, std::int64_t height,
                   std::int64_t width) {
    const Loop& down = loops_[loop];
    const Loop& across = loops_.back();
    Loops tiles = loops_;
    tiles[loop].extent = down.extent.ceil_div(height);
    tiles.back().extent = across.extent.ceil_div(width);
    const std::string method = fmt::format("transpose, in tiles of {} × {}", height, width);
    launch(code_, fusion_, method, turns_of(code_, tiles), usual_block, [&](Thread& thread) {
      auto turns = unravel(code_, tiles, thread.block);
      const Index top = turns[loop] = turns[loop] * height;
      const Index left = turns.back() = turns.back() * width;
      Point corner = space_.origin;
      for (const auto [each, turn] : llvm::zip(loops_, turns)) corner = corner.advanced(each, turn);
      // An empty space still has one block.
      const Value exists = inside(thread.block, turns_of(code_, tiles), 1);
      const auto place = [&](Index y, Index x) {
        const Value is_inside = both(code_, inside(top + y, down.extent, height),
                                     inside(left + x, across.extent, width));
        return Elements::Place{corner.advanced(down, y).advanced(across, x),
                               both(code_, exists, is_inside)};
      };
      // A bank more than the height, so that a warp reads across a tile without conflicts.
      const auto cell = [&](unsigned stream, Index y, Index x) {
        const std::int64_t bytes = bytes_of(fusion_.streams[stream].element());
        return x * (height + std::max<std::int64_t>(4 / bytes, 1)) + y;
      };

      Values copies;
      for (const unsigned stream : transposed) {
        const Index size = cell(stream, code_.index(0), code_.index(width));
        copies.push_back(thread.shared(fusion_.streams[stream].element(), *size.known()));
        llvm::SmallVector<std::pair<Value, Index>> loaded;
        for (std::int64_t first = 0; first < height * width; first += usual_block) {
          const Index y = thread.number % height + first % height;
          const Index x = thread.number / height + first / height;
          loaded.emplace_back(
              Elements(thread, fusion_, place(y, x)).get({Origin::stream, stream})[0],
              cell(stream, y, x));
        }
        for (const auto& [value, at] : loaded) code_.store(value, copies.back(), at);
      }
      thread.barrier();
      std::vector<Elements> places;
      for (std::int64_t first = 0; first < height * width; first += usual_block) {
        const Index y = thread.number / width + first / width;
        const Index x = thread.number % width + first % width;
        Elements& elements = places.emplace_back(thread, fusion_, place(y, x));
        for (const auto [stream, copy] : llvm::zip(transposed, copies)) {
          elements.redirect(stream, copy, cell(stream, y, x));
        }
      }
      store_all(fusion_, places, stored_);
    });
  }

  Code& code_;
  const Fusion& fusion_;
  const Space& space_;
  const Loops& loops_;
  Numbers all_;
  Numbers stored_;
};

}  // namespace

void write_map(Code& code, const Fusion& fusion, const Space& space) {
  Map(code, fusion, space).write();
}

}  // namespace wattlab::jit::grids
