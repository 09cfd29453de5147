#pragma once

#include <optional>

#include "core/ptx/syntax.h"

// What `mma`, `wmma` and `wgmma` say in their modifiers and operands.

namespace wattlab::ptx {

struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
};
/// All zeros if it names none.
MatrixShape shape_of(const Mnemonic& mnemonic);

/// D = A * B + C.
struct MatrixProduct {
  MatrixShape shape;
  Type d = Type::none;
  Type a = Type::none;
  Type b = Type::none;
  Type c = Type::none;
  /// Half of A is zeros, which are not stored.
  bool is_sparse = false;

  /// The stored elements in a row of A.
  int depth() const { return is_sparse ? shape.k / 2 : shape.k; }
};
MatrixProduct product_of(const Mnemonic& mnemonic);

/// The operands of `wgmma.mma_async`. Those that its form lacks are null.
struct WgmmaOperands {
  const Operand* d = nullptr;
  /// A descriptor, or registers in braces.
  const Operand* a = nullptr;
  const Operand* b = nullptr;
  const Operand* metadata = nullptr;
  const Operand* selector = nullptr;
  const Operand* scale_d = nullptr;
  const Operand* scale_a = nullptr;
  const Operand* scale_b = nullptr;
  const Operand* transpose_a = nullptr;
  const Operand* transpose_b = nullptr;
  /// How many the form takes. The others mean something only if the instruction has as many.
  std::size_t count = 0;
};
WgmmaOperands wgmma_operands(const Instruction& instruction);

}  // namespace wattlab::ptx
