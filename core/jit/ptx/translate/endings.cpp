// How a Translator ends a basic block.

#include <llvm/IR/MDBuilder.h>

#include "core/jit/ptx/families/async.h"
#include "core/jit/ptx/runtime/builtins.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Type;

llvm::MDNode* likely(Builder& builder) {
  return llvm::MDBuilder(builder.getContext()).createBranchWeights(16, 1);
}

Type bits_type(int bits) { return bits == 64 ? Type::b64 : Type::b32; }

/// What an operand has for the lowest of `lanes`.
llvm::Value* first_of(const Lanes& value, llvm::Value* lanes) {
  if (value.is_uniform()) return value.first();
  Builder& builder = value.builder();
  return builder.CreateExtractElement(
      value.vector(),
      builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, lanes, builder.getTrue()));
}

void watch_bypasses(Translator& t, const BasicBlock& block) {
  const auto watch = [&](const ptx::Instruction* barrier, llvm::Value* lanes) {
    Site& site = t.new_site();
    site.instruction = barrier;
    t.call(note_bypass, site, lanes);
  };
  if (block.bypassed_by_target != nullptr) watch(block.bypassed_by_target, t.active());
  if (block.bypassed_by_next == nullptr) return;
  watch(block.bypassed_by_next, block.ending == Ending::branch
                                    ? t.builder().CreateXor(t.running(), t.active())
                                    : t.running());
}

}  // namespace

void Translator::end(const BasicBlock& block) {
  begin(block.last, block.ending == Ending::branch);
  if (unit_.debug && block.starts_last()) trace_step();
  if (unit_.sanitize) watch_bypasses(*this, block);
  switch (block.ending) {
    case Ending::jump:
      return go_to(block.next);
    case Ending::branch:
      return branch(block);
    case Ending::table:
      put(0, read(0));
      return stop({.kind = StopKind::scatter, .targets = block.targets});
    case Ending::poll:
      return poll(block.next);
    case Ending::warp_sync:
      return sync_warp(block.next);
    case Ending::barrier:
      return wait_at_barrier(block.next);
    case Ending::call:
      return make_call(block.next);
    case Ending::leave:
      return leave();
  }
}

void Translator::stop(Stop stop) {
  stop.position = instruction_ == nullptr ? function_.end : instruction_->position;
  builder_.CreateRet(host_pointer(&unit_.program.stops.emplace_back(std::move(stop))));
}

void Translator::set_word(std::size_t offset, llvm::Value* value) {
  builder_.CreateStore(value, warp_field(offset));
}

void Translator::go_to(BlockId next) {
  llvm::BasicBlock* others_first = new_block();
  const Lanes limit = warp_word(offsetof(Warp, limit));
  builder_.CreateCondBr(less(limit.like(next), limit).first(), starts_[next], others_first,
                        likely(builder_));
  builder_.SetInsertPoint(others_first);
  stop({.kind = StopKind::jump, .next = next});
}

void Translator::branch(const BasicBlock& block) {
  llvm::BasicBlock* all = new_block();
  llvm::BasicBlock* none = new_block();
  if (guard_.is_uniform()) {
    builder_.CreateCondBr(guard_.first(), all, none);
  } else {
    llvm::BasicBlock* any = new_block();
    llvm::BasicBlock* some = new_block();
    llvm::Value* taken = active();
    builder_.CreateCondBr(builder_.CreateIsNull(taken), none, any);
    builder_.SetInsertPoint(any);
    builder_.CreateCondBr(builder_.CreateICmpEQ(taken, mask_), all, some, likely(builder_));
    builder_.SetInsertPoint(some);
    set_word(offsetof(Warp, taken), taken);
    stop({.kind = StopKind::split, .next = block.next, .target = block.target});
  }
  builder_.SetInsertPoint(all);
  go_to(block.target);
  builder_.SetInsertPoint(none);
  go_to(block.next);
}

void Translator::poll(BlockId next) {
  llvm::BasicBlock* again = new_block();
  llvm::BasicBlock* spent = new_block();
  const Lanes fuel = warp_word(offsetof(Warp, fuel)) - 1;
  set_word(offsetof(Warp, fuel), fuel.first());
  builder_.CreateCondBr(builder_.CreateIsNotNull(fuel.first()), again, spent, likely(builder_));
  builder_.SetInsertPoint(spent);
  stop({.kind = StopKind::yield, .next = next});
  builder_.SetInsertPoint(again);
  go_to(next);
}

void Translator::sync_warp(BlockId next) {
  const Opcode opcode = mnemonic().opcode;
  const bool exchanges = opcode == Opcode::shfl || opcode == Opcode::vote ||
                         opcode == Opcode::match || opcode == Opcode::redux ||
                         opcode == Opcode::elect;
  if (exchanges) {
    const Lanes offer = read(1);
    put(exchange_row, offer.resized(32));
    if (offer.bits() == 64) put(exchange_row + 1, (offer >> 32).resized(32));
  }
  const Lanes running = builder_.uniform(mask_);
  const Lanes members = !exchanges && !has("warp") ? running.like(-1)
                        : has("sync")              ? read(operand_count() - 1)
                                                   : running;
  const Lanes absent = members & warp_word(offsetof(Warp, alive)) & ~running;
  llvm::Value* waits = builder_.CreateAnd((~is_zero(absent)).mask(), mask_);
  set_word(offsetof(Warp, present), mask_);
  llvm::BasicBlock* apart = new_block();
  builder_.CreateCondBr(builder_.CreateIsNull(waits), starts_[next], apart, likely(builder_));
  builder_.SetInsertPoint(apart);
  put(0, members);
  stop({.kind = StopKind::warp_sync, .next = next});
}

void Translator::wait_at_barrier(BlockId next) {
  if (has("cluster") || has("wait_group")) {
    if (has("wait_group")) note_groups(*this, Queue::products);
    return stop({.kind = has("arrive") ? StopKind::arrive : StopKind::barrier,
                 .next = next,
                 .party = has("cluster") ? Party::cluster : Party::warpgroup});
  }
  const bool reduces = has("red");
  const std::size_t id = reduces ? 1 : 0;
  const bool counts = operand_count() == (reduces ? 4 : 2);
  llvm::Value* zero = builder_.getInt32(0);
  set_word(offsetof(Warp, barrier), first_of(read(id), mask_));
  set_word(offsetof(Warp, barrier_threads), counts ? first_of(read(id + 1), mask_) : zero);
  set_word(offsetof(Warp, taken), reduces ? read(operand_count() - 1).mask() : zero);
  stop({.kind = has("arrive") ? StopKind::arrive : StopKind::barrier,
        .next = next,
        .aligned_barrier = is_aligned_barrier(*instruction_) ? instruction_ : nullptr,
        .is_common = is_common_barrier(*instruction_)});
}

Slot Translator::slot_of(const ptx::Operand& argument, int bits) {
  if (argument.kind == ptx::OperandKind::name) {
    const ptx::Variable* variable = unit_.module.symbols[argument.symbol].variable;
    const auto found = unit_.placements.find(argument.symbol);
    if (found != unit_.placements.end() && found->second.space == ptx::Space::local) {
      return {static_cast<std::uint32_t>(found->second.offset),
              static_cast<std::uint32_t>(variable->size())};
    }
    refuse("an argument must be a register, a constant or a .param variable of the caller");
    return {};
  }
  if (argument.kind == ptx::OperandKind::reg) bits = std::min(width_of(argument), 64);
  const auto size = static_cast<std::uint32_t>(elements(argument).size() * std::max(bits / 8, 1));
  return {static_cast<std::uint32_t>(locals_.place("an argument", round_up(size, 4), 8)), size};
}

void Translator::move_slot(const ptx::Operand& named, Slot slot, bool into_slot) {
  const std::vector<ptx::Operand> parts = elements(named);
  const std::uint32_t size = slot.size / parts.size();
  for (std::uint32_t i = 0; i < parts.size(); ++i) {
    const std::uint32_t at = slot.offset + i * size;
    const std::uint32_t word = at / 4 * 4;
    const int shift = static_cast<int>(at % 4 * 8);
    if (into_slot) {
      const Lanes value = read(parts[i], bits_type(static_cast<int>(size) * 8));
      store_word(word, shift == 0 ? value.resized(32) : load_word(word) | value << shift);
      if (size == 8) store_word(word + 4, (value >> 32).resized(32));
    } else if (size == 8) {
      write(parts[i], concatenate(std::array{load_word(word), load_word(word + 4)}));
    } else {
      write(parts[i], load_word(word) >> shift);
    }
  }
}

void Translator::make_call(BlockId next) {
  const ptx::CallParts parts = *ptx::call_parts(*instruction_);
  const ptx::Symbol& callee = unit_.module.symbols[parts.callee->symbol];
  std::span<const ptx::Variable* const> parameters;
  if (callee.kind == ptx::SymbolKind::function) {
    const ptx::Function& target = unit_.module.functions[callee.function];
    parameters = target.parameters;
    if (!target.defined && !find_builtin(target.name)) {
      refuse(fmt::format("{} is declared and not defined", target.name));
    }
  } else if (parts.targets != nullptr) {
    const ptx::Symbol& list = unit_.module.symbols[parts.targets->symbol];
    if (list.kind == ptx::SymbolKind::prototype) {
      parameters = std::get<ptx::Prototype>(function_.body[list.statement]).parameters;
    }
  }
  Stop call{.kind = StopKind::call, .next = next, .site = &new_site()};
  for (std::size_t i = 0; i < parts.arguments.size(); ++i) {
    const ptx::Operand& argument = parts.arguments[i];
    const int bits = i < parameters.size() ? ptx::bit_width(parameters[i]->type) : 64;
    call.arguments.push_back(slot_of(argument, bits));
    if (argument.kind != ptx::OperandKind::name) move_slot(argument, call.arguments.back(), true);
  }
  for (const ptx::Operand& result : parts.results) call.results.push_back(slot_of(result, 32));
  results_[instruction_] = call.results;
  put(0, read(*parts.callee, Type::b64));
  stop(std::move(call));
}

void Translator::finish_call() {
  const std::span<const ptx::Operand> results = ptx::call_parts(*instruction_)->results;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].kind != ptx::OperandKind::reg) continue;
    move_slot(results[i], results_[instruction_][i], false);
  }
}

void Translator::leave() {
  if (function_.is_entry || (instruction_ != nullptr && instruction_->opcode() == Opcode::exit)) {
    return stop({.kind = StopKind::exit});
  }
  for (std::size_t i = 0; i < function_.results.size(); ++i) {
    const ptx::Variable& result = *function_.results[i];
    if (result.space != ptx::Space::reg || result.symbol == ptx::no_symbol) continue;
    move_slot({.kind = ptx::OperandKind::reg, .symbol = result.symbol}, routine_.results[i], true);
  }
  stop({.kind = StopKind::leave});
}

}  // namespace wattlab::jit::simt
