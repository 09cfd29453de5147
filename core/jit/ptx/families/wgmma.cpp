// `wgmma.wait_group` is a barrier of the warpgroup, in translate/endings.cpp: kernels let one
// thread free a buffer after it, on behalf of all four warps.

#include "core/jit/ptx/families/wgmma.h"

#include <algorithm>

#include "core/jit/ptx/families/async.h"
#include "core/jit/ptx/runtime/accumulators.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

/// Whether `value` was just read from that row, as the result of the wgmma before.
bool is_still_in_row(const Lanes& value, int row) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value.first());
  llvm::BasicBlock* block = value.builder().GetInsertBlock();
  if (load == nullptr || load->getParent() != block || value.pattern() != nullptr) return false;
  const llvm::MDNode* mark = load->getMetadata("row");
  if (mark == nullptr ||
      llvm::mdconst::extract<llvm::ConstantInt>(mark->getOperand(0))->getSExtValue() != row) {
    return false;
  }
  return std::none_of(
      load->getIterator(), std::as_const(*block).end(),
      [](const llvm::Instruction& later) { return llvm::isa<llvm::CallInst>(later); });
}

Lanes get_accumulator(Translator& t, int row) {
  Builder& builder = t.builder();
  const Lanes value = t.get(row, builder.getInt32Ty());
  llvm::cast<llvm::Instruction>(value.first())
      ->setMetadata("row", llvm::MDNode::get(builder.getContext(),
                                             llvm::ConstantAsMetadata::get(builder.getInt32(row))));
  return value;
}

void multiply(Translator& t) {
  const ptx::WgmmaOperands operands = ptx::wgmma_operands(t.instruction());
  const auto constant = [](const ptx::Operand* operand) {
    return operand == nullptr ? 0 : static_cast<int>(operand->value);
  };
  Product product{ptx::product_of(t.mnemonic())};
  product.is_wgmma = true;
  product.negates = constant(operands.scale_a) != constant(operands.scale_b);
  product.selector = constant(operands.selector);
  product.a_in_registers = operands.a->kind == ptx::OperandKind::vector;
  product.transposes_a = constant(operands.transpose_a) != 0;
  product.transposes_b = constant(operands.transpose_b) != 0;
  Site& site = new_product(t, product);
  site.is_async = t.unit().program.is_async = true;

  int row = accumulator_row;
  for (const ptx::Operand& part : operands.d->elements) {
    const Lanes sum = t.read(part, Type::b32);
    if (!is_still_in_row(sum, row)) t.put(row, sum);
    ++row;
  }
  row = 0;
  if (!product.a_in_registers) t.put(0, t.read(*operands.a, Type::b64));
  for (const ptx::Operand& part : operands.a->elements) t.put(row++, t.read(part, Type::b32));
  t.put(wgmma_b_row, t.read(*operands.b, Type::b64));
  t.put(wgmma_scale_row, t.read(*operands.scale_d, Type::pred).resized(32));
  if (product.is_sparse) t.put(metadata_row, t.read(*operands.metadata, Type::b32));
  if (t.unit().sanitize) t.call(note_warp_sync, t.new_site());
  t.call(multiply_in_warpgroup, site);
  row = accumulator_row;
  for (const ptx::Operand& part : operands.d->elements) t.write(part, get_accumulator(t, row++));
}

}  // namespace

Site& new_product(Translator& t, Product product) {
  product.architecture = t.unit().module.architecture;
  product.saturates = t.has("satfinite");
  product.uses_xor = t.has("xor");
  std::vector<Product>& products = t.unit().program.products;
  products.push_back(product);
  return t.new_site(static_cast<int>(products.size() - 1));
}

void translate_wgmma(Translator& t) {
  if (t.has("mma_async")) multiply(t);
  if (t.has("commit_group")) note_groups(t, Queue::products);
  if (t.has("fence") && t.unit().sanitize) {
    t.unit().program.is_async = true;
    t.call(check_accumulators, t.new_site());
  }
}

std::unordered_set<ptx::SymbolId> accumulators_of(const ptx::Function& function) {
  std::unordered_multimap<ptx::SymbolId, const ptx::Operand*> moves;
  std::vector<const ptx::Operand*> work;
  for (const ptx::Statement& statement : function.body) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (instruction == nullptr) continue;
    const ptx::Operand* to = instruction->operands.data();
    if (instruction->mnemonic->has("mma_async")) {
      work.push_back(to);
      for (const ptx::Operand& part : instruction->operands[1].elements) work.push_back(&part);
    }
    if (instruction->opcode() != ptx::Opcode::mov) continue;
    const ptx::Operand* from = &instruction->operands[1];
    visit_registers(*from, [&](ptx::SymbolId symbol) { moves.emplace(symbol, to); });
    visit_registers(*to, [&](ptx::SymbolId symbol) { moves.emplace(symbol, from); });
  }
  std::unordered_set<ptx::SymbolId> found;
  while (!work.empty()) {
    const ptx::Operand* holder = work.back();
    work.pop_back();
    visit_registers(*holder, [&](ptx::SymbolId symbol) {
      if (!found.insert(symbol).second) return;
      for (auto [move, end] = moves.equal_range(symbol); move != end; ++move) {
        work.push_back(move->second);
      }
    });
  }
  return found;
}

void watch_accumulators(Translator& t, const std::unordered_set<ptx::SymbolId>& accumulators) {
  bool names_one = false;
  for (const ptx::Operand& operand : t.instruction().operands) {
    visit_registers(operand, [&](ptx::SymbolId one) { names_one |= accumulators.contains(one); });
  }
  if (names_one) t.call(check_accumulators, t.new_site());
}

}  // namespace wattlab::jit::simt
