// The shapes and fragments of matrix products.

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/checker/checker.h"
#include "core/ptx/matrix.h"

namespace wattlab::ptx {
namespace {

/// `elements` are spread over a warp.
Violation check_fragment(const InstructionContext& context, const Operand& fragment, int elements,
                         Type type) {
  const int bits = bit_width(type);
  const std::size_t registers = elements / 32 * bits / std::max(bits, 32);
  if (fragment.kind != OperandKind::vector || fragment.elements.size() == registers) {
    return std::nullopt;
  }
  return problem(fragment.position, "this fragment of {} has {}, not {}", context.mnemonic().text,
                 counted(registers, "register"), fragment.elements.size());
}

Violation check_choice(const Operand* operand, std::string_view what, int one, int other) {
  if (operand == nullptr || (operand->kind == OperandKind::integer &&
                             (operand->value == one || operand->value == other))) {
    return std::nullopt;
  }
  return problem(operand->position, "{} must be the constant {} or {}", what, one, other);
}

/// Of the four lanes that hold a row, the selector chooses those with its metadata.
Violation check_selector(const Operand& selector, const MatrixProduct& product) {
  const int bits = bit_width(product.a);
  const int choices = std::max((bits >= 16 ? 1024 : 512) / (product.shape.k * bits), 1);
  if (selector.kind == OperandKind::integer && selector.value >= 0 && selector.value < choices) {
    return std::nullopt;
  }
  return problem(selector.position, "the sparsity selector must be {} here",
                 choices == 1 ? "0" : fmt::format("a constant from 0 to {}", choices - 1));
}

Violation check_wgmma_shape(const InstructionContext& context, const MatrixProduct& product) {
  const auto [m, n, k] = product.shape;
  // A row of A has 32 bytes.
  const int wanted_k = 256 / bit_width(product.a) * (product.is_sparse ? 2 : 1);
  const bool by_sixteen = !is_float(product.a) && n > 24;
  if (m == 64 && k == wanted_k && n <= 256 && n % (by_sixteen ? 16 : 8) == 0) return std::nullopt;
  return problem(
      context.instruction.position, "wgmma on .{} has the shapes m64nNk{}, where N is {}",
      to_string(product.a), wanted_k,
      is_float(product.a) ? "a multiple of 8 up to 256" : "8, 24 or a multiple of 16 up to 256");
}

}  // namespace

Violation check_fragments(const InstructionContext& context) {
  const Mnemonic& mnemonic = context.mnemonic();
  if (mnemonic.opcode != Opcode::mma || mnemonic.has("kind::f8f6f4")) return std::nullopt;
  const MatrixProduct product = product_of(mnemonic);
  const auto [m, n, k] = product.shape;
  // In the oldest shape each quarter of the warp has matrices of its own.
  if (m == 0 || (mnemonic.has("m8n8k4") && product.a == Type::f16)) return std::nullopt;
  const std::array elements{m * n, m * product.depth(), k * n, m * n};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const Operand& fragment = context.instruction.operands[i];
    if (Violation found = check_fragment(context, fragment, elements[i], mnemonic.type(i)))
      return found;
  }
  return product.is_sparse ? check_selector(context.instruction.operands.back(), product)
                           : std::nullopt;
}

Violation check_wgmma(const InstructionContext& context) {
  const MatrixProduct product = product_of(context.mnemonic());
  if (Violation found = check_wgmma_shape(context, product)) return found;
  const WgmmaOperands operands = wgmma_operands(context.instruction);
  if (operands.count != context.instruction.operands.size()) {
    return problem(context.instruction.position, "{} takes {} operands here, not {}",
                   context.mnemonic().text, operands.count, context.instruction.operands.size());
  }
  const OperandRule descriptor{.role = Role::source, .type = Type::b64};
  const OperandRule registers{
      .role = Role::source, .type = Type::b32, .lanes = 0, .may_be_braced = true};
  OperandRule accumulators = registers;
  accumulators.role = Role::destination;
  if (operands.d->kind != OperandKind::vector) {
    return problem(operands.d->position, "wgmma needs its accumulators here, in braces");
  }
  const bool a_is_braced = operands.a->kind == OperandKind::vector;
  for (const Violation& found :
       {check_operand(context, *operands.d, accumulators),
        check_fragment(context, *operands.d, 16 * product.shape.n, product.d),
        check_operand(context, *operands.a, a_is_braced ? registers : descriptor),
        check_fragment(context, *operands.a, 16 * product.depth(), product.a),
        check_operand(context, *operands.b, descriptor),
        product.is_sparse
            ? check_operand(context, *operands.metadata, {.role = Role::source, .type = Type::b32})
            : Violation(),
        product.is_sparse ? check_selector(*operands.selector, product) : Violation(),
        check_operand(context, *operands.scale_d, {.role = Role::source, .type = Type::pred}),
        check_choice(operands.scale_a, "the scale of A", 1, -1),
        check_choice(operands.scale_b, "the scale of B", 1, -1),
        check_choice(operands.transpose_a, "the transpose of A", 0, 1),
        check_choice(operands.transpose_b, "the transpose of B", 0, 1)}) {
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
