#include "core/jit/ptx/translate/registers.h"

#include <llvm/ADT/DenseSet.h>

namespace wattlab::jit::simt {
namespace {

constexpr std::uint32_t vector_alignment = 64;

llvm::Align alignment_of(int bits) { return llvm::Align(bits < 16 ? 4 : vector_alignment); }

std::uint32_t bytes_of(int bits) { return bits * warp_size / 8; }

}  // namespace

Lanes Held::exact() const {
  if (!host_nan) return value;
  const Lanes real = value.as_float();
  const Lanes nan = value.like(0x7fffffff).as_float();
  return select(compare(llvm::CmpInst::FCMP_UNO, real, real), nan, real).as_integer();
}

Registers::Registers(Builder& builder, const std::vector<BasicBlock>& blocks, llvm::Value* frame)
    : builder_(builder), frame_(frame), sources_(blocks.size()), uses_(blocks.size()) {
  for (BlockId id = 0; id < blocks.size(); ++id) {
    const BasicBlock& block = blocks[id];
    const auto note = [&](const ptx::Operand& operand) {
      if (operand.kind != ptx::OperandKind::reg) return;
      const auto [found, added] = writers_.try_emplace(operand.symbol, id);
      if (found->second != id) found->second.reset();
    };
    // Only the first operand is ever written; to count one that is not costs only speed.
    const auto note_first = [&](const ptx::Instruction* instruction) {
      if (instruction == nullptr || instruction->operands.empty()) return;
      note(instruction->operands[0]);
      for (const ptx::Operand& element : instruction->operands[0].elements) note(element);
    };
    note_first(block.resumed);
    for (const ptx::Instruction* instruction : block.body) note_first(instruction);

    if (block.ending == Ending::branch) sources_[block.target].push_back(id);
    if (block.ending != Ending::leave && block.ending != Ending::table) {
      sources_[block.next].push_back(id);
    }
    for (const BlockId target : block.targets) sources_[target].push_back(id);
  }
}

llvm::Value* Registers::address(Home& home, std::uint32_t bytes) {
  if (!home.offset) {
    home.offset = round_up(bytes_, bytes > 8 ? vector_alignment : bytes);
    bytes_ = *home.offset + bytes;
  }
  return builder_.CreateConstGEP1_32(builder_.getInt8Ty(), frame_, *home.offset);
}

Held Registers::read(RegisterId id) {
  const auto [found, added] = current_->try_emplace(id.key());
  if (added) found->second = {id, load(id)};
  return found->second.held;
}

Held Registers::load(RegisterId id) {
  Home& home = homes_[id.key()];
  if (home.invariant && llvm::isa<llvm::Constant>(home.invariant->value.first())) {
    return *home.invariant;
  }
  home.readers.push_back(current_ - uses_.data());
  llvm::Type* type = builder_.getIntNTy(id.bits);
  if (home.invariant) {
    llvm::Value* first = builder_.CreateLoad(type, address(home, (id.bits + 7) / 8));
    builder_.assume(first, *home.bounds);
    return {{builder_, first, home.invariant->value.pattern()}, true};
  }
  llvm::Value* place = address(home, bytes_of(id.bits));
  if (id.bits == 1) return {builder_.lanes_of(builder_.CreateLoad(builder_.getInt32Ty(), place))};
  return {{builder_, builder_.CreateAlignedLoad(llvm::FixedVectorType::get(type, warp_size), place,
                                                alignment_of(id.bits))}};
}

void Registers::write(RegisterId id, const Held& held) {
  llvm::BasicBlock* place = builder_.GetInsertBlock();
  (*current_)[id.key()] = {id, held, true, place, place->empty() ? nullptr : &place->back()};
}

void Registers::end_block() {
  const auto block = static_cast<BlockId>(current_ - uses_.data());
  for (const auto& [key, use] : *current_) {
    const Lanes& value = use.held.value;
    const auto writer = writers_.find(use.id.symbol);
    if (!use.written || writer == writers_.end()) continue;
    // No instruction writes a function's parameters.
    if (writer->second != block) writer->second.reset();
    Home& home = homes_[key];
    if (!writer->second || !use.held.invariant || !home.readers.empty()) continue;
    if (value.is_vector() && !llvm::isa<llvm::Constant>(value.first())) continue;
    home.invariant = use.held;
    if (!value.is_vector()) home.bounds = builder_.bounds(value.first());
  }
}

std::vector<BlockId> Registers::writers_that_reach(std::uint64_t key, const Home& home) {
  std::vector<BlockId> writers;
  llvm::DenseSet<BlockId> seen;
  for (std::vector<BlockId> work = home.readers; !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    for (const BlockId source : sources_[block]) {
      if (!seen.insert(source).second) continue;
      const auto use = uses_[source].find(key);
      (use != uses_[source].end() && use->second.written ? writers : work).push_back(source);
    }
  }
  return writers;
}

void Registers::store(const Use& use, llvm::Value* mask) {
  builder_.SetInsertPoint(use.place, use.after == nullptr || llvm::isa<llvm::PHINode>(use.after)
                                         ? use.place->getFirstInsertionPt()
                                         : std::next(use.after->getIterator()));
  Home& home = homes_[use.id.key()];
  const Lanes value = use.held.exact();
  if (home.invariant) {
    builder_.CreateStore(value.first(), address(home, 0));
    return;
  }
  llvm::Value* place = address(home, 0);
  if (use.id.bits == 1) {
    const Lanes old = builder_.uniform(builder_.CreateLoad(builder_.getInt32Ty(), place));
    const Lanes changes = (old ^ builder_.uniform(value.mask())) & builder_.uniform(mask);
    builder_.CreateStore((old ^ changes).first(), place);
    return;
  }
  llvm::Value* fresh = value.vector();
  const llvm::Align alignment = alignment_of(use.id.bits);
  llvm::Value* old = builder_.CreateAlignedLoad(fresh->getType(), place, alignment);
  builder_.CreateAlignedStore(builder_.CreateSelect(builder_.lanes_of(mask).vector(), fresh, old),
                              place, alignment);
}

std::uint32_t Registers::finish(llvm::Value* mask) {
  for (const auto& [key, home] : homes_) {
    for (const BlockId writer : writers_that_reach(key, home)) store(uses_[writer][key], mask);
  }
  return bytes_;
}

}  // namespace wattlab::jit::simt
