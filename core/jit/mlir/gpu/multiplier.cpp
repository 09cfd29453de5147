#include "core/jit/mlir/gpu/multiplier.h"

#include <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
namespace nvgpu = mlir::nvgpu;
namespace vector = mlir::vector;
using mlir::Value;

/// The threads form a square, and each has 4 × 4 results in every 64 × 64 of the tile.
class ScalarMultiplier final : public Multiplier {
 public:
  explicit ScalarMultiplier(const Tile& tile) : tile_(tile) {
    depth = tile.size[0] * tile.size[1] > span * span ? 8 : 16;
  }

  std::int64_t slab_size(int factor) const override { return depth * pitch(factor); }
  Index place(Code&, int factor, Index x, Index k) const override { return k * pitch(factor) + x; }
  bool keeps_vectors(int factor) const override { return !tile_.along_depth[factor]; }
  /// Eight depths fall into different banks as they are transposed.
  std::int64_t run(int factor) const override {
    return tile_.along_depth[factor] ? 8 : tile_.size[factor];
  }

  Values zeros(Code& code) const override {
    return Values(pieces(0) * lanes * pieces(1),
                  zero_of(code, mlir::VectorType::get({lanes}, tile_.element)));
  }

  Values multiply(Thread& thread, Value shared, PerFactor<Index> slabs,
                  Values sums) const override {
    Code& code = thread.code;
    const PerFactor<Index> corner = corner_of(thread);
    for (std::int64_t k = 0; k < depth; ++k) {
      PerFactor<Values> parts;
      for (const int factor : {0, 1}) {
        const Index start = slabs[factor] + corner[factor];
        for (std::int64_t piece = 0; piece < pieces(factor); ++piece) {
          parts[factor].push_back(
              load_aligned(code, shared, start + (k * pitch(factor) + piece * span), lanes));
        }
      }
      Value* sum = sums.begin();
      for (const Value piece : parts[0]) {
        for (const Value scalar : lanes_of(code, piece)) {
          const Value left = vector::BroadcastOp::create(code, piece.getType(), scalar);
          for (const Value right : parts[1]) {
            *sum = multiply_add(code, left, right, *sum);
            ++sum;
          }
        }
      }
    }
    return sums;
  }

  void unload(Thread& thread, const Values& sums, std::int64_t slice, Value shared,
              std::int64_t pitch) const override {
    const auto [top, left] = corner_of(thread);
    for (std::int64_t row = 0; row < lanes; ++row) {
      for (std::int64_t piece = 0; piece < pieces(1); ++piece) {
        store_aligned(thread.code, sums[(slice * lanes + row) * pieces(1) + piece], shared,
                      top * pitch + left + (row * pitch + piece * span));
      }
    }
  }

 private:
  static constexpr std::int64_t side = 16;
  static constexpr int lanes = 4;
  static constexpr std::int64_t span = side * lanes;

  std::int64_t pitch(int factor) const { return tile_.size[factor] + lanes; }
  std::int64_t pieces(int factor) const { return tile_.size[factor] / span; }
  static PerFactor<Index> corner_of(Thread& thread) {
    return {thread.number / side * lanes, thread.number % side * lanes};
  }

  Value multiply_add(Code& code, Value left, Value right, Value sum) const {
    if (tile_.element.isFloat()) return vector::FMAOp::create(code, left, right, sum);
    return arith::AddIOp::create(code, sum, arith::MulIOp::create(code, left, right));
  }

  Tile tile_;
};

/// The warps form two rows, and take the tile's squares of 16 × 16 in turn. A slab lies as it does
/// in global memory, and `ldmatrix` transposes it where needed.
class TensorCoreMultiplier final : public Multiplier {
 public:
  TensorCoreMultiplier(const Tile& tile, std::int64_t block)
      : tile_(tile), warps_{2, block / warp_size / 2} {
    threads = block;
    depth = 32;
  }

  std::int64_t slab_size(int factor) const override { return depth * tile_.size[factor]; }

  /// Each line has its 16-byte chunks in another order, so that the eight lines of a matrix fall
  /// into different banks with no padding.
  Index place(Code& code, int factor, Index x, Index k) const override {
    const bool is_short = tile_.along_depth[factor];
    const Index line = is_short ? x : k;
    const Index turn = is_short ? line / 2 % 4 : line % 8;
    const Value swizzled =
        code.createOrFold<arith::XOrIOp>(Value(is_short ? k : x), Value(turn * chunk));
    return line * run(factor) + Index(code, swizzled);
  }

  bool keeps_vectors(int) const override { return true; }
  std::int64_t run(int factor) const override {
    return tile_.along_depth[factor] ? depth : tile_.size[factor];
  }

  Values zeros(Code& code) const override {
    return Values(squares(0) * squares(1) * 2,
                  zero_of(code, mlir::VectorType::get({2, 2}, code.getF32Type())));
  }

  Values multiply(Thread& thread, Value shared, PerFactor<Index> slabs,
                  Values sums) const override {
    Code& code = thread.code;
    for (std::int64_t k = 0; k < depth; k += square) {
      const Values left = load_squares(thread, 0, shared, slabs[0], k);
      Values right;
      for (const Value pair : load_squares(thread, 1, shared, slabs[1], k)) {
        for (const std::int64_t half : {0, 2}) {
          right.push_back(vector::ExtractStridedSliceOp::create(code, pair, llvm::ArrayRef(half),
                                                                llvm::ArrayRef<std::int64_t>{2},
                                                                llvm::ArrayRef<std::int64_t>{1}));
        }
      }
      Value* sum = sums.begin();
      for (const Value a : left) {
        for (const Value b : right) {
          *sum = nvgpu::MmaSyncOp::create(code, a, b, *sum, code.getI64ArrayAttr({16, 8, 16}));
          ++sum;
        }
      }
    }
    return sums;
  }

  void unload(Thread& thread, const Values& sums, std::int64_t slice, Value shared,
              std::int64_t pitch) const override {
    const Index lane = thread.number % warp_size;
    const Index corner =
        (first_of(thread, 0) + lane / 4) * pitch + first_of(thread, 1) + lane % 4 * 2;
    const std::int64_t in_slice = slice_rows / (warps_[0] * square);
    const Value* sum = &sums[slice * in_slice * squares(1) * 2];
    for (std::int64_t row = 0; row < in_slice; ++row) {
      for (std::int64_t half = 0; half < squares(1) * 2; ++half) {
        const std::int64_t x = half / 2 * warps_[1] * square + half % 2 * chunk;
        std::int64_t y = row * warps_[0] * square;
        for (const Value pair : lanes_of(thread.code, *sum++)) {
          store_aligned(thread.code, pair, shared, corner + (y * pitch + x));
          y += chunk;
        }
      }
    }
  }

 private:
  static constexpr std::int64_t square = 16;
  /// The side of what `ldmatrix` calls a matrix.
  static constexpr std::int64_t chunk = 8;

  std::int64_t squares(int factor) const { return tile_.size[factor] / warps_[factor] / square; }
  Index first_of(Thread& thread, int factor) const {
    const Index warp = thread.number / warp_size;
    return (factor == 0 ? warp / warps_[1] : warp % warps_[1]) * square;
  }

  /// A lane gives the address of one line of one of four matrices, which `mma` wants with `x`
  /// changing first in A and `k` changing first in B.
  Values load_squares(Thread& thread, int factor, Value shared, Index slab, std::int64_t k) const {
    Code& code = thread.code;
    const bool along_depth = tile_.along_depth[factor];
    const Index line = thread.number % chunk;
    const Index fast = thread.number / chunk % 2 * chunk;
    const Index slow = thread.number / (2 * chunk) % 2 * chunk;
    const Index x = first_of(thread, factor) + (factor == 0 ? fast : slow);
    const Index deep = factor == 0 ? slow : fast;
    Values loaded;
    for (std::int64_t i = 0; i < squares(factor); ++i) {
      // Whole squares of lines keep the order of the chunks, so they are a constant offset.
      const std::int64_t further = i * warps_[factor] * square;
      const Index at = along_depth
                           ? slab + place(code, factor, x + line, deep + k) + further * run(factor)
                           : slab + place(code, factor, x + further, deep + line) + k * run(factor);
      loaded.push_back(nvgpu::LdMatrixOp::create(code, mlir::VectorType::get({4, 2}, tile_.element),
                                                 shared, Value(at), !along_depth, 4));
    }
    return loaded;
  }

  Tile tile_;
  PerFactor<std::int64_t> warps_;
};

}  // namespace

std::unique_ptr<Multiplier> scalar_multiplier(const Tile& tile) {
  return std::make_unique<ScalarMultiplier>(tile);
}

std::unique_ptr<Multiplier> tensor_core_multiplier(const Tile& tile, std::int64_t threads) {
  return std::make_unique<TensorCoreMultiplier>(tile, threads);
}

}  // namespace wattlab::jit::grids
