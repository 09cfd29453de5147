// A contraction is a batch of matrix products once its loops are sorted into batch, rows, columns
// and depth. A block computes one tile. It copies slabs of both factors into shared memory some
// turns ahead of multiplying them, and finds each element by its own offset, so that a convolution
// needs no copy of its windows.

#include <fmt/format.h>
#include <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>

#include "core/jit/mlir/gpu/elements.h"
#include "core/jit/mlir/gpu/multiplier.h"
#include "core/jit/mlir/gpu/schedules.h"
#include "core/jit/mlir/ir.h"

namespace wattlab::jit::grids {
namespace {

namespace nvgpu = mlir::nvgpu;
using mlir::Value;

constexpr std::int64_t small_side = 64;
constexpr std::int64_t large_side = 128;
/// With fewer large tiles than this, multiprocessors would stand idle.
constexpr std::int64_t enough_tiles = 96;
constexpr std::int64_t smallest_async_copy = 4;
/// 16 bytes of 16-bit floats.
constexpr int widest_vector = 8;
/// A factor that meets this many rows or columns of the other repays the time to copy it.
constexpr std::int64_t worth_a_copy = 256;

struct Factor {
  unsigned stream = 0;
  mlir::Operation* cast = nullptr;
  /// The rows of A or the columns of B, and the depth, each joined for this factor alone.
  Loops across;
  Loops depth;
  bool along_depth = false;
  /// If set, it takes the place of the stream. Its lines are padded with zeros to whole vectors.
  Value copy;
  /// Of the copy.
  Index matrix_size;

  Index offset_of(Code& code, const Loops& loops, Index turn) const {
    Index offset = code.index(0);
    const auto turns = unravel(code, loops, turn);
    for (const auto [loop, each] : llvm::zip(loops, turns)) {
      offset = offset + each * loop.strides[stream];
    }
    return offset;
  }
};

/// What all versions of the kernel share.
struct Product {
  Product(Code& code, const Fusion& fusion, const Space& space, bool has_tensor_cores)
      : fusion(fusion), space(space), depth(turns_of(code, space.columns)) {
    const Contraction& contraction = *fusion.contraction;
    const Step& step = fusion.steps[fusion.seed];
    for (const Loop& loop : space.rows) {
      const Contraction::Group role = contraction.groups[loop.dimension];
      (role == Contraction::batch ? batch : outer[role == Contraction::columns]).push_back(loop);
    }
    sum = total_type(step.combiners[0]);
    for (const int i : {0, 1}) {
      const unsigned stream = step.origins[contraction.factors[i].operand].number;
      Factor& factor =
          factors[i] = {stream, contraction.factors[i].cast, space.joined(outer[i], stream),
                        space.joined(space.columns, stream)};
      const auto run_of = [&](const Loops& loops) {
        const bool is_run = !loops.empty() && loops.back().strides[stream].is(1);
        return is_run ? loops.back().extent.known().value_or(INT32_MAX) : 0;
      };
      factor.along_depth = run_of(factor.depth) > run_of(factor.across);
      size[i] = turns_of(code, outer[i]);
    }
    const mlir::Type stored = stored_type(0);
    uses_tensor_cores = has_tensor_cores && (stored.isF16() || stored.isBF16()) &&
                        stored == stored_type(1) && sum.isF32();
  }

  mlir::Type stored_type(int factor) const {
    return fusion.streams[factors[factor].stream].element();
  }

  const Fusion& fusion;
  const Space& space;
  Loops batch;
  PerFactor<Loops> outer;
  PerFactor<Factor> factors;
  PerFactor<Index> size;
  Index depth;
  mlir::Type sum;
  bool uses_tensor_cores = false;
};

/// Of the vectors in which the factors are read and the results are written.
struct Widths {
  Widths(const Product& product, Assumptions* assumed) {
    for (const int i : {0, 1}) {
      const Factor& factor = product.factors[i];
      Loops loops = product.batch;
      loops.append(factor.along_depth ? factor.across : factor.depth);
      loops.append(factor.along_depth ? factor.depth : factor.across);
      const bool repeats = loops.back().strides[factor.stream].is(0);
      const int most = product.uses_tensor_cores ? widest_vector : 4;
      factors[i] = factor.copy ? most
                               : product.space.vector_width(factor.stream, loops,
                                                            repeats ? 1 : most, assumed);
    }
    Loops loops = product.batch;
    for (const Loops& outer : product.outer) loops.append(outer);
    const Numbers streams =
        product.space.streams_where([](const Stream& stream) { return !stream.per_element; });
    results = product.space.vector_width(streams, loops, 4, assumed);
  }

  PerFactor<int> factors{};
  int results = 1;
};

/// Launches a kernel that copies a factor into lines that start at multiples of 16 bytes.
void align_factor(Code& code, Product& product, int i) {
  constexpr std::int64_t at_once = 8;
  Factor& factor = product.factors[i];
  const Index length = factor.along_depth ? product.depth : product.size[i];
  const Index pitch = length.ceil_div(widest_vector) * widest_vector;
  const Index lines = factor.along_depth ? product.size[i] : product.depth;
  const Loops shape{
      {.extent = turns_of(code, product.batch)}, {.extent = lines}, {.extent = pitch}};
  const Index count = turns_of(code, shape);
  const auto type = mlir::MemRefType::get({count.known().value_or(mlir::ShapedType::kDynamic)},
                                          product.stored_type(i));
  factor.copy = mlir::memref::AllocOp::create(code, type, count.known() ? Values() : Values{count});

  const auto copy = [&](Thread& thread) {
    llvm::SmallVector<std::pair<Value, Index>> loaded;
    for (std::int64_t part = 0; part < at_once; ++part) {
      const Index at = (thread.block * at_once + part) * usual_block + thread.number;
      const auto turns = unravel(code, shape, at);
      const Index from =
          advance(code, product.space.origin, product.batch, turns[0]).offsets[factor.stream] +
          factor.offset_of(code, factor.across, turns[factor.along_depth ? 1 : 2]) +
          factor.offset_of(code, factor.depth, turns[factor.along_depth ? 2 : 1]);
      const Value exists = both(code, at + 1 <= count, turns[2] + 1 <= length);
      loaded.emplace_back(load_aligned(code, thread.memory[factor.stream], from, 1, exists), at);
    }
    for (const auto& [value, at] : loaded) {
      when(code, at + 1 <= count, [&] { code.store(value, factor.copy, at); });
    }
  };
  launch(code, product.fusion, "copy of a factor, to align its rows",
         count.ceil_div(at_once * usual_block), usual_block, copy);

  const auto one_loop = [&](Index extent, Index stride) {
    Loop loop{.extent = extent};
    loop.strides.assign(factor.stream + 1, stride);
    return Loops{loop};
  };
  factor.across = one_loop(product.size[i], factor.along_depth ? pitch : code.index(1));
  factor.depth = one_loop(product.depth, factor.along_depth ? code.index(1) : pitch);
  factor.matrix_size = lines * pitch;
}

/// `cp.async` cannot move a row of 16-bit floats that starts at an odd element. The windows of a
/// convolution overlap, and stay where they are.
Product with_aligned_factors(Code& code, Product product) {
  const Widths widths(product, nullptr);
  for (const int i : {0, 1}) {
    const Stream& stream = product.fusion.streams[product.factors[i].stream];
    if (product.uses_tensor_cores && widths.factors[i] == 1 &&
        llvm::all_of(stream.indices, llvm::IsaPred<mlir::AffineDimExpr>) &&
        product.size[1 - i].known().value_or(worth_a_copy) >= worth_a_copy) {
      align_factor(code, product, i);
    }
  }
  return product;
}

class Version {
 public:
  Version(Code& code, const Product& product, PerFactor<std::int64_t> size, const Widths& widths)
      : code_(code),
        product_(product),
        widths_(widths),
        tile_{size,
              {product.factors[0].along_depth, product.factors[1].along_depth},
              product.uses_tensor_cores ? product.stored_type(0) : product.sum} {
    // Copies through registers need more threads to share them.
    multiplier_ = product.uses_tensor_cores
                      ? tensor_core_multiplier(tile_, is_async(0) && is_async(1) ? 128 : 256)
                      : scalar_multiplier(tile_);
    stages_ = is_async(0) || is_async(1) ? 3 : 2;
    for (const int i : {0, 1}) {
      widths_.factors[i] =
          std::min<int>(widths_.factors[i], slab_elements(i) / multiplier_->threads);
    }
  }

  void write() {
    const PerFactor<Index> tiles{product_.size[0].ceil_div(tile_.size[0]),
                                 product_.size[1].ceil_div(tile_.size[1])};
    const Index blocks = turns_of(code_, product_.batch) * tiles[0] * tiles[1];
    const std::string method = fmt::format("product{}, in tiles of {} × {} × {}",
                                           product_.uses_tensor_cores ? " on tensor cores" : "",
                                           tile_.size[0], tile_.size[1], multiplier_->depth);
    when(code_, code_.index(1) <= blocks, [&] {
      launch(code_, product_.fusion, method, blocks, multiplier_->threads, [&](Thread& thread) {
        const Index rest = thread.block / tiles[1];
        first_ = {rest % tiles[0] * tile_.size[0], thread.block % tiles[1] * tile_.size[1]};
        matrix_ = rest / tiles[0];
        base_ = advance(code_, product_.space.origin, product_.batch, matrix_);
        if (fits_twice()) ask_for_blocks(thread.launch, 2);
        allocate(thread);
        store_results(thread, sum_slabs(thread));
      });
    });
  }

 private:
  /// What one thread copies of each slab with one instruction.
  struct Piece {
    int factor = 0;
    Index k;
    /// In global memory, but for the depth.
    Index offset;
    Value is_inside;
    /// For each lane, or for the whole vector.
    llvm::SmallVector<Index> places;
  };

  bool is_async(int factor) const {
    return product_.uses_tensor_cores &&
           widths_.factors[factor] * bytes_of(tile_.element) >= smallest_async_copy;
  }
  /// Left alone, ptxas gives a large `f32` tile a few registers too many for two blocks to share
  /// a multiprocessor. With whole tiles and simple addresses it does without them, and spills none.
  bool fits_twice() const {
    const auto is_simple = [&](int i) {
      const Factor& factor = product_.factors[i];
      return tile_.size[i] == large_side && widths_.factors[i] > 1 && factor.cast == nullptr &&
             factor.depth.size() == 1 && product_.size[i].known().value_or(1) % large_side == 0;
    };
    return !product_.uses_tensor_cores && is_simple(0) && is_simple(1) &&
           product_.depth.known().value_or(1) % multiplier_->depth == 0;
  }
  std::int64_t slab_elements(int factor) const { return tile_.size[factor] * multiplier_->depth; }
  std::int64_t stage_size() const { return multiplier_->slab_size(0) + multiplier_->slab_size(1); }
  /// Four rows of a warp's sums then fall into different banks.
  std::int64_t slice_pitch() const { return tile_.size[1] + 8; }

  PerFactor<Index> slabs_of(Index stage) const {
    return {stage * stage_size(), stage * stage_size() + multiplier_->slab_size(0)};
  }

  /// The results take the place of the slabs.
  void allocate(Thread& thread) {
    const std::int64_t slabs = stages_ * stage_size();
    const std::int64_t slice = slice_rows * slice_pitch();
    const Value bytes = thread.shared(code_.getI8Type(), std::max(slabs * bytes_of(tile_.element),
                                                                  slice * bytes_of(product_.sum)));
    const auto view = [&](mlir::Type element, std::int64_t count) -> Value {
      return mlir::memref::ViewOp::create(code_, shared_type(element, count), bytes,
                                          Value(code_.index(0)), mlir::ValueRange());
    };
    slabs_ = view(tile_.element, slabs);
    slice_ = view(product_.sum, slice);
  }

  void plan_pieces(Thread& thread, int i) {
    const Factor& factor = product_.factors[i];
    const int width = widths_.factors[i];
    const std::int64_t run = multiplier_->run(i);
    const std::int64_t lines = factor.along_depth ? tile_.size[i] : multiplier_->depth;
    // All sizes are powers of two, so the thread's part and the piece's part add without a carry.
    const auto along = [&](Index element) { return element % run + element / (run * lines) * run; };
    const auto line = [&](Index element) { return element / run % lines; };
    const Index own = thread.number * width;
    const Index start = factor.copy ? matrix_ * factor.matrix_size : base_.offsets[factor.stream];
    for (std::int64_t first = 0; first < slab_elements(i); first += multiplier_->threads * width) {
      Index x = line(own) + line(code_.index(first));
      Index k = along(own) + along(code_.index(first));
      if (!factor.along_depth) std::swap(x, k);
      Piece piece{i, k, start + factor.offset_of(code_, factor.across, first_[i] + x),
                  inside(first_[i] + x, product_.size[i], tile_.size[i])};
      for (int lane = 0; lane < (multiplier_->keeps_vectors(i) ? 1 : width); ++lane) {
        piece.places.push_back(multiplier_->place(code_, i, x, k + lane));
      }
      pieces_.push_back(std::move(piece));
    }
  }

  /// Starts to copy the slabs of a turn. Gives what then waits in registers, null for a piece that
  /// goes straight to shared memory. Whatever lies outside a factor becomes zero.
  Values start_copies(Thread& thread, Index turn, Index stage) {
    Values waiting;
    for (const Piece& piece : pieces_) {
      const Factor& factor = product_.factors[piece.factor];
      const int width = widths_.factors[piece.factor];
      const Index k = turn * multiplier_->depth + piece.k;
      const Value active = both(code_, piece.is_inside, k + 1 <= product_.depth);
      const Value memory = factor.copy ? factor.copy : thread.memory[factor.stream];
      const Index from = piece.offset + factor.offset_of(code_, factor.depth, k);
      if (!is_async(piece.factor)) {
        waiting.push_back(load_aligned(code_, memory, from, width, active));
        continue;
      }
      const Index zero = code_.index(0);
      const bool skips_l1 = width * bytes_of(tile_.element) == widest_access;
      nvgpu::DeviceAsyncCopyOp::create(
          code_, token_type(), slabs_, Value(slabs_of(stage)[piece.factor] + piece.places[0]),
          memory, Value(code_.select(active, from, zero)), code_.getIndexAttr(width),
          code_.select(active, code_.index(width), zero), skips_l1 ? code_.getUnitAttr() : nullptr);
      waiting.push_back(nullptr);
    }
    if (stages_ > 2) {
      const Value group = nvgpu::DeviceAsyncCreateGroupOp::create(code_, token_type(), Values());
      if (!token_) token_ = group;
    }
    return waiting;
  }

  void finish_copies(const Values& waiting, Index stage) {
    for (const auto [piece, loaded] : llvm::zip(pieces_, waiting)) {
      if (!loaded) continue;
      const Value value = as_staged(product_.factors[piece.factor], loaded);
      const Values parts = piece.places.size() > 1 ? lanes_of(code_, value) : Values{value};
      for (const auto [part, place] : llvm::zip(parts, piece.places)) {
        store_aligned(code_, part, slabs_, slabs_of(stage)[piece.factor] + place);
      }
    }
  }

  Value as_staged(const Factor& factor, Value value) {
    if (factor.cast != nullptr && !product_.uses_tensor_cores) {
      const mlir::Type type = with_element(value.getType(), factor.cast->getResult(0).getType());
      value = code_
                  .OpBuilder::create(code_.getLoc(), factor.cast->getName().getIdentifier(), value,
                                     type)
                  ->getResult(0);
    }
    return as_type(code_, value, tile_.element);
  }

  mlir::Type token_type() { return nvgpu::DeviceAsyncTokenType::get(code_.getContext()); }

  /// Waits until all threads' copies have arrived, but for those of the latest turns.
  void wait(Thread& thread, int turns_in_flight) {
    if (token_) {
      nvgpu::DeviceAsyncWaitOp::create(code_, token_, code_.getI32IntegerAttr(turns_in_flight));
    }
    thread.barrier();
  }

  Values sum_slabs(Thread& thread) {
    for (const int i : {0, 1}) plan_pieces(thread, i);
    const int ahead = stages_ - 1;
    for (int turn = 0; turn < ahead; ++turn) {
      finish_copies(start_copies(thread, code_.index(turn), code_.index(turn)), code_.index(turn));
    }
    // The loop also carries the stage to multiply, and the one before it, which is free again.
    Values start = multiplier_->zeros(code_);
    start.append({code_.index(0), code_.index(ahead)});
    const auto step = [&](Index turn, Values carried) {
      const Index free(code_, carried.pop_back_val());
      const Index stage(code_, carried.pop_back_val());
      wait(thread, ahead - 1);
      const Values waiting = start_copies(thread, turn + ahead, free);
      carried = multiplier_->multiply(thread, slabs_, slabs_of(stage), std::move(carried));
      finish_copies(waiting, free);
      carried.append({code_.select(stage <= ahead - 1, stage + 1, code_.index(0)), stage});
      return carried;
    };
    return code_.fold(product_.depth.ceil_div(multiplier_->depth), start, step, LoopHint::leave);
  }

  /// By way of shared memory, so that a warp writes whole rows whatever sums its lanes hold.
  void store_results(Thread& thread, const Values& sums) {
    const Fusion& fusion = product_.fusion;
    const Numbers stored = product_.space.streams_where(
        [](const Stream& stream) { return stream.stored.has_value(); });
    const int width = widths_.results;
    const std::int64_t rows_at_once = multiplier_->threads * width / tile_.size[1];
    const Index x = thread.number * width % tile_.size[1];
    const Point top = advance(code_, base_, product_.outer[1], first_[1] + x);
    const Value has_column = inside(first_[1] + x, product_.size[1], tile_.size[1]);
    for (std::int64_t slice = 0; slice < tile_.size[0] / slice_rows; ++slice) {
      wait(thread, 0);
      multiplier_->unload(thread, sums, slice, slice_, slice_pitch());
      thread.barrier();
      const auto store_rows = [&](Index turn) {
        const Index y = turn * rows_at_once + thread.number * width / tile_.size[1];
        const Index row = first_[0] + slice * slice_rows + y;
        when(code_, both(code_, has_column, inside(row, product_.size[0], tile_.size[0])), [&] {
          Elements results(thread, fusion,
                           {advance(code_, top, product_.outer[0], row), nullptr,
                            &product_.outer[1].back(), width});
          const Value totals = load_aligned(code_, slice_, y * slice_pitch() + x, width);
          finish_reduction(code_, fusion, results, fusion.seed, lanes_of(code_, totals));
          store_all(fusion, results, stored);
        });
      };
      code_.loop(code_.index(slice_rows / rows_at_once), store_rows);
    }
  }

  Code& code_;
  const Product& product_;
  Widths widths_;
  Tile tile_;
  std::unique_ptr<Multiplier> multiplier_;
  int stages_ = 2;

  // Of the kernel that is being written.
  PerFactor<Index> first_;
  /// In the batch.
  Index matrix_;
  Point base_;
  Value slabs_;
  Value slice_;
  Value token_;
  llvm::SmallVector<Piece, 0> pieces_;
};

void write_tiles(Code& code, const Product& product, const Widths& widths) {
  const auto write = [&](PerFactor<std::int64_t> size) {
    Version(code, product, size, widths).write();
  };
  const PerFactor<std::int64_t> small{small_side, small_side};
  PerFactor<std::int64_t> large = small;
  Index tiles = turns_of(code, product.batch);
  for (const int i : {0, 1}) {
    if (product.size[i].known().value_or(large_side) <= small_side) continue;
    large[i] = large_side;
    // A side that fits a small tile counts as none.
    tiles = tiles * product.size[i].ceil_div(large_side) *
            (product.size[i] / (small_side + 1)).at_most(1);
  }
  if (large == small || bytes_of(product.sum) > 4) return write(small);
  either(code, tiles <= enough_tiles - 1, [&] { write(small); }, [&] { write(large); });
}

}  // namespace

void write_product(Code& code, const Fusion& fusion, const Space& space, bool has_tensor_cores) {
  const Product product(code, fusion, space, has_tensor_cores);
  const auto write_for_any_size = [&] {
    const Product aligned = with_aligned_factors(code, product);
    write_tiles(code, aligned, Widths(aligned, nullptr));
  };
  // Only tensor cores are fast enough to be held up by narrow loads.
  Assumptions assumed;
  const Widths hoped(product, product.uses_tensor_cores ? &assumed : nullptr);
  const Value holds = assumed.condition(code);
  if (!holds) return write_for_any_size();
  either(code, holds, [&] { write_tiles(code, product, hoped); }, write_for_any_size);
}

}  // namespace wattlab::jit::grids
