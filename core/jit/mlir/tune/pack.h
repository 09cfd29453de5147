#pragma once

#include "core/jit/mlir/tune/code.h"
#include "core/jit/mlir/tune/tune.h"

namespace wattlab::jit {

/// A stretch of a table of offsets.
struct Span {
  Index start;
  Index count;
};

/// Copies part of a matrix, in any layout, to where a product reads it in whole vectors.
struct Packing {
  mlir::Value source;
  /// The element at `x` of line `y` is at `base + table[x] + table[y]`.
  Index base;
  mlir::Value table;
  Span x;
  Span y;

  /// The chunk of `width` elements that starts at `x` goes to `x × x_pitch + y × y_pitch`. Zeros
  /// fill the last one.
  mlir::Value packed;
  std::int64_t width = 0;
  Index x_pitch;
  Index y_pitch;
  /// What widens an element on the way, if anything.
  mlir::Operation* cast = nullptr;
};

/// Calls a function that does it, which the module gets once for each choice of types and width.
void write_packing(Code& code, const Packing& packing, const Machine& machine);

/// True if the `count` offsets at `at` follow one another in memory.
mlir::Value is_run(Code& code, mlir::Value table, Index at, std::int64_t count);

}  // namespace wattlab::jit
