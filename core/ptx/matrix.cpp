#include "core/ptx/matrix.h"

#include "core/base/text.h"

namespace wattlab::ptx {

MatrixShape shape_of(const Mnemonic& mnemonic) {
  for (const std::string_view word : mnemonic.modifiers) {
    const std::size_t n = word.find('n');
    const std::size_t k = word.find('k');
    if (!word.starts_with('m') || k == std::string_view::npos || n > k) continue;
    const auto number = [word](std::size_t letter, std::size_t end) {
      const int size = parse_integer<int>(word.substr(letter + 1, end - letter - 1)).value_or(0);
      return size <= 1024 ? size : 0;
    };
    const MatrixShape shape{number(0, n), number(n, k), number(k, word.size())};
    return shape.m * shape.n * shape.k == 0 ? MatrixShape{} : shape;
  }
  return {};
}

MatrixProduct product_of(const Mnemonic& mnemonic) {
  const MatrixShape shape = shape_of(mnemonic);
  const Type d = mnemonic.type(0);
  if (mnemonic.opcode == Opcode::wmma && mnemonic.types.size() == 2) {
    return {shape, d, Type::f16, Type::f16, mnemonic.type(1)};
  }
  return {.shape = shape,
          .d = d,
          .a = mnemonic.type(1),
          .b = mnemonic.type(2),
          .c = mnemonic.opcode == Opcode::wgmma ? d : mnemonic.type(3),
          .is_sparse = mnemonic.has("sp") || mnemonic.has("sp::ordered_metadata")};
}

WgmmaOperands wgmma_operands(const Instruction& instruction) {
  const MatrixProduct product = product_of(*instruction.mnemonic);
  WgmmaOperands found;
  const auto take = [&](const Operand*& operand) {
    if (found.count < instruction.operands.size()) operand = &instruction.operands[found.count];
    ++found.count;
  };
  for (const Operand** operand : {&found.d, &found.a, &found.b}) take(*operand);
  if (product.is_sparse) {
    take(found.metadata);
    take(found.selector);
  }
  take(found.scale_d);
  if (!is_float(product.a)) return found;
  take(found.scale_a);
  take(found.scale_b);
  if (bit_width(product.a) != 16) return found;
  if (found.a == nullptr || found.a->kind != OperandKind::vector) take(found.transpose_a);
  take(found.transpose_b);
  return found;
}

}  // namespace wattlab::ptx
