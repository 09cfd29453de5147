// Rules that single instructions have beyond their row in the table.

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/checker/checker.h"

namespace wattlab::ptx {
namespace {

struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
};

std::optional<MatrixShape> read_shape(std::string_view word) {
  const std::size_t n = word.find('n');
  const std::size_t k = word.find('k');
  if (!word.starts_with('m') || k == std::string_view::npos || n > k) return std::nullopt;
  const auto number = [word](std::size_t after, std::size_t end) {
    return int{parse_integer<std::uint8_t>(word.substr(after + 1, end - after - 1)).value_or(0)};
  };
  const MatrixShape shape{number(0, n), number(n, k),
                          word.ends_with("k256") ? 256 : number(k, word.size())};
  return shape.m * shape.n * shape.k == 0 ? std::nullopt : std::optional(shape);
}

}  // namespace

Finding check_barrier(const Site& site) {
  const Mnemonic& mnemonic = site.mnemonic();
  if ((mnemonic.opcode != Opcode::bar && mnemonic.opcode != Opcode::barrier) ||
      mnemonic.has("warp"))
    return std::nullopt;
  auto operands = site.instruction.operands;
  if (mnemonic.has("red")) operands = operands.subspan(1, operands.size() - 2);
  if (operands[0].kind == OperandKind::integer &&
      static_cast<std::uint32_t>(operands[0].value) > 15) {
    return problem(operands[0].position, "a block has the barriers 0 to 15");
  }
  if (operands.size() > 1 && operands[1].kind == OperandKind::integer &&
      operands[1].value % 32 != 0) {
    return problem(operands[1].position,
                   "a barrier counts whole warps, so this must be a multiple of 32");
  }
  return std::nullopt;
}

Finding check_fragments(const Site& site) {
  const Mnemonic& mnemonic = site.mnemonic();
  if (mnemonic.opcode != Opcode::mma || mnemonic.has("kind::f8f6f4")) return std::nullopt;
  std::optional<MatrixShape> shape;
  for (const std::string_view modifier : mnemonic.modifiers) {
    if (!shape) shape = read_shape(modifier);
  }
  // In the oldest shape each quarter of the warp has matrices of its own.
  if (!shape || (mnemonic.has("m8n8k4") && mnemonic.type(1) == Type::f16)) return std::nullopt;
  const auto [m, n, k] = *shape;
  const std::array elements{m * n, m * k, k * n, m * n};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const Operand& fragment = site.instruction.operands[i];
    const int bits = bit_width(mnemonic.type(i));
    const std::size_t registers = elements[i] / 32 * bits / std::max(bits, 32);
    if (fragment.kind == OperandKind::vector && fragment.elements.size() != registers) {
      return problem(fragment.position, "this fragment of {} has {}, not {}", mnemonic.text,
                     counted(registers, "register"), fragment.elements.size());
    }
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
