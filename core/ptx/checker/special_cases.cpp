// Rules that single instructions have beyond their row in the table.

#include "core/base/text.h"
#include "core/ptx/checker/checker.h"

namespace wattlab::ptx {

Violation check_barrier(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  if ((mnemonic.opcode != Opcode::bar && mnemonic.opcode != Opcode::barrier) ||
      mnemonic.has("warp") || mnemonic.has("cluster"))
    return std::nullopt;
  auto operands = context.instruction.operands;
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

Violation check_register_count(const InstructionContext& context) {
  if (context.mnemonic().opcode != Opcode::setmaxnreg) return std::nullopt;
  const Operand& count = context.instruction.operands[0];
  if (count.kind != OperandKind::integer ||
      (count.value >= 24 && count.value <= 256 && count.value % 8 == 0)) {
    return std::nullopt;
  }
  return problem(count.position, "the number of registers is a multiple of 8 from 24 to 256");
}

Violation check_pixel_offsets(const InstructionContext& context) {
  if (!context.mnemonic().has("im2col")) return std::nullopt;
  const std::size_t wanted = context.mnemonic().has("3d")   ? 1
                             : context.mnemonic().has("4d") ? 2
                                                            : 3;
  const Operand& offsets = context.instruction.operands[context.mnemonic().has("prefetch") ? 1 : 3];
  if (offsets.kind == OperandKind::vector && offsets.elements.size() == wanted) return std::nullopt;
  return problem(offsets.position, "this im2col copy needs {} here, in braces",
                 counted(wanted, "offset"));
}

}  // namespace wattlab::ptx
