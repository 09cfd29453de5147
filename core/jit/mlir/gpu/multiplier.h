#pragma once

#include <array>
#include <memory>

#include "core/jit/mlir/gpu/thread.h"

namespace wattlab::jit::grids {

/// One value for each factor of a product: A, which has its rows, and B, which has its columns.
template <typename T>
using PerFactor = std::array<T, 2>;

/// The part of a product that a block computes.
struct Tile {
  /// Its rows and its columns, each 64 or 128.
  PerFactor<std::int64_t> size;
  /// Whether a factor is contiguous along the depth in global memory.
  PerFactor<bool> along_depth;
  /// Of the factors in shared memory.
  mlir::Type element;
};

/// Finished sums go through shared memory, this many rows at a time.
inline constexpr std::int64_t slice_rows = 64;

/// Multiplies slabs of two factors that lie in shared memory, and decides how they lie there. In a
/// slab, `x` is the row of A or the column of B, and `k` is the depth.
class Multiplier {
 public:
  virtual ~Multiplier() = default;

  /// The elements that one slab takes.
  virtual std::int64_t slab_size(int factor) const = 0;
  virtual Index place(Code& code, int factor, Index x, Index k) const = 0;
  /// True if neighbours in global memory are neighbours in the slab.
  virtual bool keeps_vectors(int factor) const = 0;
  /// How far along its contiguous direction neighbouring threads should copy a factor.
  virtual std::int64_t run(int factor) const = 0;

  virtual Values zeros(Code& code) const = 0;
  virtual Values multiply(Thread& thread, mlir::Value shared, PerFactor<Index> slabs,
                          Values sums) const = 0;
  /// Writes the sums of a slice as rows that are `pitch` apart.
  virtual void unload(Thread& thread, const Values& sums, std::int64_t slice, mlir::Value shared,
                      std::int64_t pitch) const = 0;

  std::int64_t threads = usual_block;
  /// Of a slab.
  std::int64_t depth = 0;
};

/// Each thread sums up to 8 × 8 results with fused multiply-adds.
std::unique_ptr<Multiplier> scalar_multiplier(const Tile& tile);
/// Each warp sums its results with `mma`, in `f32`. `threads` is 128 or 256.
std::unique_ptr<Multiplier> tensor_core_multiplier(const Tile& tile, std::int64_t threads);

}  // namespace wattlab::jit::grids
