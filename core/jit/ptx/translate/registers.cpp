#include "core/jit/ptx/translate/registers.h"

#include <llvm/ADT/DenseSet.h>

#include <algorithm>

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

void store_blended(Builder& builder, llvm::Value* mask, llvm::Value* fresh, llvm::LoadInst* old) {
  // Volatile, or LLVM would make it a masked store, which AMD's processors do very slowly.
  builder.CreateAlignedStore(builder.CreateSelect(builder.lanes_of(mask).vector(), fresh, old),
                             old->getPointerOperand(), old->getAlign(), true);
}

Registers::Registers(Builder& builder, const std::vector<BasicBlock>& blocks, llvm::Value* frame)
    : builder_(builder), frame_(frame), sources_(blocks.size()), uses_(blocks.size()) {
  for (BlockId id = 0; id < blocks.size(); ++id) {
    const BasicBlock& block = blocks[id];
    const auto note = [&](const ptx::Operand& operand) {
      if (operand.kind == ptx::OperandKind::reg) writers_[operand.symbol].insert(id);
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
  find_dominators();
}

/// Cooper, Harvey and Kennedy's iteration. Each block but the first has a source before it.
void Registers::find_dominators() {
  dominators_.assign(1, 0);
  for (bool changed = true; std::exchange(changed, false);) {
    for (BlockId id = 1; id < sources_.size(); ++id) {
      BlockId common = std::ranges::min(sources_[id]);
      for (BlockId source : sources_[id]) {
        while (source < dominators_.size() && source != common) {
          BlockId& later = source > common ? source : common;
          later = dominators_[later];
        }
      }
      if (id == dominators_.size()) dominators_.push_back(id);
      changed |= std::exchange(dominators_[id], common) != common;
    }
  }
}

bool Registers::dominates(BlockId first, BlockId second) const {
  while (second > first) second = dominators_[second];
  return second == first;
}

llvm::Value* Registers::address(std::optional<std::uint32_t>& offset, std::uint32_t bytes) {
  if (!offset) {
    offset = round_up(bytes_, bytes > 8 ? vector_alignment : bytes);
    bytes_ = *offset + bytes;
  }
  return builder_.CreateConstGEP1_32(builder_.getInt8Ty(), frame_, *offset);
}

Held Registers::read(RegisterId id) {
  const auto [found, added] = current_->try_emplace(id.key());
  if (added) found->second = {id, load(id)};
  return found->second.held;
}

/// The block whose value the current one starts with, if that is the same on every path.
std::optional<BlockId> Registers::only_writer(ptx::SymbolId symbol) {
  constexpr std::size_t max_searched_blocks = 256;
  const std::set<BlockId>& writers = writers_[symbol];
  if (writers.size() == 1) return *writers.begin();
  std::optional<BlockId> found;
  llvm::DenseSet<BlockId> seen;
  for (std::vector<BlockId> work = sources_[current_block()]; !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    if (!seen.insert(block).second) continue;
    if (seen.size() > max_searched_blocks) return std::nullopt;
    if (!writers.contains(block)) {
      work.insert(work.end(), sources_[block].begin(), sources_[block].end());
    } else if (std::exchange(found, block)) {
      return std::nullopt;
    }
  }
  return found;
}

std::optional<Held> Registers::load_invariant(RegisterId id) {
  if (id.symbol == carry_flag.symbol) return std::nullopt;
  const std::optional<BlockId> writer = only_writer(id.symbol);
  if (!writer || *writer >= current_block() || !dominates(*writer, current_block()))
    return std::nullopt;
  const auto found = uses_[*writer].find(id.key());
  if (found == uses_[*writer].end()) return std::nullopt;
  Use& use = found->second;
  const Lanes& value = use.held.value;
  if (!use.written || !use.held.invariant) return std::nullopt;
  if (llvm::isa<llvm::Constant>(value.first())) return use.held;
  if (value.is_vector()) return std::nullopt;
  llvm::Value* first =
      builder_.CreateLoad(value.type(), address(use.first_lane_offset, (id.bits + 7) / 8));
  builder_.assume(first, builder_.bounds(value.first()));
  return Held{{builder_, first, value.pattern()}, true, use.held.host_nan};
}

Held Registers::load(RegisterId id) {
  if (const std::optional<Held> invariant = load_invariant(id)) return *invariant;
  Home& home = homes_[id.key()];
  home.readers.push_back(current_block());
  llvm::Type* type = builder_.getIntNTy(id.bits);
  llvm::Value* place = address(home.offset, bytes_of(id.bits));
  if (id.bits == 1) return {builder_.lanes_of(builder_.CreateLoad(builder_.getInt32Ty(), place))};
  return {{builder_, builder_.CreateAlignedLoad(llvm::FixedVectorType::get(type, warp_size), place,
                                                alignment_of(id.bits))}};
}

void Registers::write(RegisterId id, const Held& held) {
  // No instruction names a function's parameters as results, so they are noted only now.
  writers_[id.symbol].insert(current_block());
  llvm::BasicBlock* place = builder_.GetInsertBlock();
  (*current_)[id.key()] = {id, held, true, place, place->empty() ? nullptr : &place->back()};
}

Registers::Reaching Registers::writers_that_reach(std::uint64_t key, const Home& home) {
  Reaching found;
  llvm::DenseSet<BlockId> seen;
  for (std::vector<BlockId> work = home.readers; !work.empty();) {
    const BlockId block = work.back();
    work.pop_back();
    found.may_be_unset |= block == 0;
    for (const BlockId source : sources_[block]) {
      if (!seen.insert(source).second) continue;
      const auto use = uses_[source].find(key);
      (use != uses_[source].end() && use->second.written ? found.writers : work).push_back(source);
    }
  }
  return found;
}

void Registers::move_after(const Use& use) {
  builder_.SetInsertPoint(use.place, use.after == nullptr || llvm::isa<llvm::PHINode>(use.after)
                                         ? use.place->getFirstInsertionPt()
                                         : std::next(use.after->getIterator()));
}

void Registers::store(const Use& use, llvm::Value* mask) {
  move_after(use);
  const Lanes value = use.held.exact();
  llvm::Value* place = address(homes_[use.id.key()].offset, 0);
  if (use.id.bits == 1) {
    const Lanes old = builder_.uniform(builder_.CreateLoad(builder_.getInt32Ty(), place));
    const Lanes changes = (old ^ builder_.uniform(value.mask())) & builder_.uniform(mask);
    builder_.CreateStore((old ^ changes).first(), place);
    return;
  }
  llvm::Value* fresh = value.vector();
  store_blended(builder_, mask, fresh,
                builder_.CreateAlignedLoad(fresh->getType(), place, alignment_of(use.id.bits)));
}

std::uint32_t Registers::finish(llvm::Value* mask, llvm::BasicBlock* start) {
  for (auto& [key, home] : homes_) {
    const Reaching reaching = writers_that_reach(key, home);
    for (const BlockId writer : reaching.writers) store(uses_[writer][key], mask);
    if (!reaching.may_be_unset) continue;
    // Otherwise it would hold what the frame's last user left.
    const int bits = uses_[home.readers.front()][key].id.bits;
    builder_.SetInsertPoint(start, start->begin());
    builder_.CreateMemSet(address(home.offset, 0), builder_.getInt8(0), bytes_of(bits),
                          alignment_of(bits));
  }
  for (Uses& uses : uses_) {
    for (auto& [key, use] : uses) {
      if (!use.first_lane_offset) continue;
      move_after(use);
      builder_.CreateStore(use.held.value.first(), address(use.first_lane_offset, 0));
    }
  }
  return bytes_;
}

}  // namespace wattlab::jit::simt
