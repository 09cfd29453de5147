#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/ptx/matrix.h"

namespace wattlab::jit::simt {

/// An `mma`, `wmma` or `wgmma`, decoded once.
struct Product : ptx::MatrixProduct {
  /// Whose tensor cores round it: 80 for sm_80.
  int architecture = 0;
  bool is_wgmma = false;
  bool saturates = false;
  /// Bits are combined by xor, and not by and.
  bool uses_xor = false;
  bool negates = false;
  /// Which lanes hold the metadata of a sparse A.
  int selector = 0;
  // Only for wgmma.
  bool a_in_registers = false;
  bool transposes_a = false;
  bool transposes_b = false;
};

inline constexpr int line_size = 8;
/// The bits of neighbouring elements. For .b1, each is a word of 32 along K.
using Line = std::array<std::uint32_t, line_size>;
/// Eight rows of A or eight columns of B, with a line for each step along K.
using Strip = std::array<Line, 128>;

/// The steps along K that `elements` take in a Strip.
constexpr int steps_of(int elements, ptx::Type type) {
  return type == ptx::Type::b1 ? elements / 32 : elements;
}

/// Multiplies up to 32 rows by one strip of columns after another, and rounds as the hardware
/// does. Not for f64.
class TensorCore {
 public:
  static constexpr int max_rows = 32;
  static constexpr int max_depth = 64;

  /// A stored element of A.
  struct Term {
    double value;
    std::int32_t exponent;
    /// The line of B that it meets.
    std::uint32_t step;
  };
  using Terms = std::array<Term, max_depth>;

  /// `metadata` has a word for each lane, and is read only for a sparse A.
  TensorCore(const Product& product, std::span<const Strip> a,
             const std::array<std::uint32_t, 32>& metadata);

  /// `sums` has a line for each row, which goes in as C and comes out as D.
  void multiply(const Strip& b, std::span<Line> sums) const;

 private:
  void count_bits(const Strip& b, std::span<Line> sums) const;
  void multiply_integers(const Strip& b, std::span<Line> sums) const;

  const Product& product_;
  std::array<Terms, max_rows> rows_;
};

}  // namespace wattlab::jit::simt
