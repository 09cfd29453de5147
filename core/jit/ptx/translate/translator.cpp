#include "core/jit/ptx/translate/translator.h"

#include <algorithm>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/wgmma.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::uint64_t local_gap = 64;
constexpr llvm::Align row_alignment = llvm::Align::Constant<alignof(Row)>();

llvm::Function* declare(llvm::Module& module, const ptx::Function& function) {
  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Type* word = llvm::Type::getInt32Ty(module.getContext());
  // The prefix keeps it apart from the C library's names.
  auto* code = llvm::Function::Create(
      llvm::FunctionType::get(pointer, {pointer, pointer, word, word}, false),
      llvm::Function::ExternalLinkage, fmt::format("ptx.{}", function.name), module);
  code->addFnAttr(llvm::Attribute::NoUnwind);
  code->addFnAttr("min-legal-vector-width", "512");
  code->addParamAttr(1, llvm::Attribute::NoAlias);
  const std::array names{"warp", "registers", "lanes", "block"};
  for (llvm::Argument& argument : code->args()) argument.setName(names[argument.getArgNo()]);
  return code;
}

std::unordered_map<int, int> first_copies(const ptx::Function& function) {
  std::map<std::array<int, 4>, int> firsts;
  std::unordered_map<int, int> found;
  int first = 0;
  for (const ptx::Statement& statement : function.body) {
    if (const auto* mark = std::get_if<ptx::SourceMark>(&statement)) {
      const std::array place{mark->file, mark->source.line, mark->inlined_file,
                             mark->inlined_at.line};
      first = firsts.try_emplace(place, mark->position.line).first->second;
    } else if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
      if (first != 0) found[instruction->position.line] = first;
    }
  }
  return found;
}

}  // namespace

Translator::Translator(Unit& unit, int function, llvm::Module& into)
    : unit_(unit),
      function_(unit.module.functions[function]),
      routine_(unit.program.routines[function]),
      builder_(into.getContext()),
      code_(declare(into, function_)),
      warp_(code_->getArg(0)),
      mask_(code_->getArg(2)),
      blocks_(basic_blocks(unit.module, function_)),
      registers_(builder_, blocks_, code_->getArg(1)),
      locals_(unit.sanitize ? local_gap : 0) {}

Result<std::string> Translator::translate() {
  routine_.name = function_.name;
  place_locals();
  if (unit_.sanitize) first_copies_ = first_copies(function_);
  if (unit_.sanitize) accumulators_ = accumulators_of(function_);
  llvm::BasicBlock* entry = new_block();
  for (const BasicBlock& block : blocks_) {
    starts_.push_back(new_block());
    const ptx::Instruction* first = block.body.empty() ? block.last : block.body.front();
    if (first != nullptr) starts_.back()->setName(fmt::format("line{}.", first->position.line));
  }
  builder_.SetInsertPoint(new_block());
  builder_.CreateUnreachable();
  llvm::BasicBlock* nowhere = builder_.GetInsertBlock();
  builder_.SetInsertPoint(entry);
  llvm::SwitchInst* dispatch = builder_.CreateSwitch(code_->getArg(3), nowhere);
  for (BlockId id = 0; id < blocks_.size(); ++id) {
    dispatch->addCase(builder_.getInt32(id), starts_[id]);
    translate_block(id);
    if (refusal_) return Failed(*refusal_);
  }
  if (locals_.size() > max_local_bytes) {
    return fail(unit_.module.at(function_.position), "{} needs {} of local memory; the limit is {}",
                function_.name, format_bytes(locals_.size()), format_bytes(max_local_bytes));
  }
  routine_.register_bytes = registers_.finish(mask_, starts_[0]);
  routine_.local_bytes = round_up(locals_.size(), 16);
  routine_.locals = locals_.extents();
  return code_->getName().str();
}

void Translator::place_locals() {
  const auto place = [this](const ptx::Variable& variable) {
    // Calls copy whole words.
    const std::uint64_t alignment = std::max<std::uint64_t>(variable.alignment(), 4);
    routine_.local_alignment = std::max<std::uint64_t>(routine_.local_alignment, alignment);
    const std::uint64_t offset = locals_.place(variable.name, variable.size(), alignment);
    unit_.placements[variable.symbol] = {ptx::Space::local, offset};
    return Slot{static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(variable.size())};
  };
  if (!function_.is_entry) {
    for (const ptx::Variable* result : function_.results)
      routine_.results.push_back(place(*result));
    for (const ptx::Variable* parameter : function_.parameters) {
      routine_.parameters.push_back(place(*parameter));
    }
  }
  for (const ptx::Statement& statement : function_.body) {
    const auto* declaration = std::get_if<ptx::Declaration>(&statement);
    if (declaration == nullptr) continue;
    const ptx::Space space = declaration->variable->space;
    if (space == ptx::Space::local || space == ptx::Space::param) place(*declaration->variable);
    routine_.declares_local |= space == ptx::Space::local;
  }
  routine_.local_bytes = std::min<std::uint64_t>(locals_.size(), max_local_bytes);
}

void Translator::translate_block(BlockId id) {
  const BasicBlock& block = blocks_[id];
  builder_.SetInsertPoint(starts_[id]);
  registers_.begin_block(id);
  if (id == 0 && unit_.debug) trace_entry();
  if (id == 0 && !function_.is_entry) {
    begin(nullptr, false);
    for (std::size_t i = 0; i < function_.parameters.size(); ++i) {
      const ptx::Variable& parameter = *function_.parameters[i];
      if (parameter.space != ptx::Space::reg || parameter.symbol == ptx::no_symbol) continue;
      move_slot({.kind = ptx::OperandKind::reg, .symbol = parameter.symbol}, routine_.parameters[i],
                false);
    }
  }
  if (block.resumed != nullptr) {
    begin(block.resumed, false);
    varies();
    if (block.resumed->opcode() == ptx::Opcode::call) {
      finish_call();
    } else {
      emit();
    }
  }
  if (unit_.profile) count_block(block);
  if (unit_.sanitize || unit_.profile) count_steps(id);
  auto atomics = std::ranges::count_if(block.body, is_atomic);
  for (const ptx::Instruction* instruction : block.body) {
    if (is_atomic(instruction)) --atomics;
    precedes_atomic_ = atomics > 0 || block.atomic_ahead || !function_.is_entry;
    begin(instruction, true);
    if (unit_.debug) trace_step();
    if (unit_.profile && guard_) count({&instruction, 1}, active());
    emit();
    if (refusal_) return;
  }
  end(block);
}

void Translator::begin(const ptx::Instruction* instruction, bool guarded) {
  instruction_ = instruction;
  invariant_ = true;
  guard_ = {};
  if (guarded && instruction->guard != nullptr) guard_ = read(*instruction->guard, ptx::Type::pred);
}

void Translator::emit() {
  const Definition* definition = find_definition(mnemonic());
  if (definition == nullptr) return refuse("");
  if (mnemonic().architecture > definition->newest) {
    return refuse(fmt::format("it came with sm_{}", mnemonic().architecture));
  }
  if (!accumulators_.empty()) watch_accumulators(*this, accumulators_);
  definition->translate(*this);
}

void Translator::count_block(const BasicBlock& block) {
  std::vector<const ptx::Instruction*> counted = block.body;
  std::erase_if(counted, [](const ptx::Instruction* each) { return each->guard != nullptr; });
  if (block.starts_last()) counted.push_back(block.last);
  if (!counted.empty()) count(counted, mask_);
}

void Translator::count_steps(BlockId id) {
  const BasicBlock& block = blocks_[id];
  llvm::Type* counter = builder_.getInt64Ty();
  llvm::Value* place = warp_pointer(offsetof(Warp, steps));
  const Lanes steps = builder_.uniform(builder_.CreateLoad(counter, place)) +
                      (std::ssize(block.body) + (block.starts_last() ? 1 : 0));
  builder_.CreateStore(steps.first(), place);
  if (block.next > id || (block.ending != Ending::jump && block.ending != Ending::poll)) return;
  // The way back in a loop: once the steps are spent, it leads to the scheduler.
  const Lanes most =
      builder_.uniform(builder_.CreateLoad(counter, warp_field(offsetof(Warp, max_steps))));
  const Lanes limit = warp_word(offsetof(Warp, limit));
  set_word(offsetof(Warp, limit), select(less(most, steps), limit.like(0), limit).first());
}

void Translator::count(std::span<const ptx::Instruction* const> instructions, llvm::Value* lanes) {
  const Site& site = new_site(static_cast<int>(unit_.program.tallies.size()));
  Tally& tally = unit_.program.tallies.emplace_back();
  for (const ptx::Instruction* instruction : instructions) {
    tally.items.push_back({instruction->position.line, operations_of(*instruction->mnemonic)});
  }
  call(count_tally, site, lanes);
}

int Translator::first_copy_line() const {
  const auto found = first_copies_.find(instruction_->position.line);
  return found == first_copies_.end() ? instruction_->position.line : found->second;
}

int Translator::which(std::initializer_list<std::string_view> modifiers) const {
  const auto* found = std::ranges::find_if(modifiers, [this](auto word) { return has(word); });
  return static_cast<int>(found - modifiers.begin());
}

void Translator::refuse(std::string_view reason) {
  if (refusal_) return;
  refusal_ = fail(unit_.module.at(instruction_->position), "{} is not supported on cpu{}{}",
                  mnemonic().text, reason.empty() ? "" : ": ", reason)
                 .value();
}

llvm::BasicBlock* Translator::new_block() {
  return llvm::BasicBlock::Create(builder_.getContext(), "", code_);
}

llvm::Value* Translator::active() {
  return guard_ ? builder_.CreateAnd(mask_, guard_.mask()) : mask_;
}

llvm::Value* Translator::warp_field(std::size_t offset) {
  return builder_.CreateConstGEP1_64(builder_.getInt8Ty(), warp_, offset);
}

Lanes Translator::warp_word(std::size_t offset) {
  varies();
  return builder_.uniform(builder_.CreateLoad(builder_.getInt32Ty(), warp_field(offset)));
}

llvm::Value* Translator::warp_pointer(std::size_t offset) {
  llvm::LoadInst* load = builder_.CreateLoad(builder_.getPtrTy(), warp_field(offset));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(builder_.getContext(), {}));
  return load;
}

Site& Translator::new_site(int variant) {
  std::deque<Site>& sites = unit_.program.sites;
  return sites.emplace_back(Site{.instruction = instruction_,
                                 .index = static_cast<std::uint32_t>(sites.size()),
                                 .variant = variant});
}

void Translator::put(int row, const Lanes& value) {
  llvm::Value* rows = warp_pointer(offsetof(Warp, rows));
  builder_.CreateAlignedStore(
      value.vector(), builder_.CreateConstGEP1_64(builder_.getInt8Ty(), rows, row * sizeof(Row)),
      row_alignment);
}

Lanes Translator::get(int row, llvm::Type* element) {
  varies();
  llvm::Value* rows = warp_pointer(offsetof(Warp, rows));
  return {builder_, builder_.CreateAlignedLoad(
                        llvm::FixedVectorType::get(element, warp_size),
                        builder_.CreateConstGEP1_64(builder_.getInt8Ty(), rows, row * sizeof(Row)),
                        row_alignment)};
}

void Translator::call(Helper* helper, const Site& site, llvm::Value* lanes, llvm::Value* scalar) {
  llvm::Type* pointer = builder_.getPtrTy();
  auto* signature = llvm::FunctionType::get(
      builder_.getVoidTy(), {pointer, pointer, builder_.getInt32Ty(), builder_.getInt64Ty()},
      false);
  builder_.CreateCall(signature, host_pointer(helper),
                      {warp_, host_pointer(&site), lanes == nullptr ? active() : lanes,
                       scalar == nullptr ? builder_.getInt64(0) : scalar});
}

Lanes Translator::apply(Helper* helper, int variant, std::initializer_list<Lanes> operands) {
  Site& site = new_site(variant);
  site.size = operands.begin()->bits() / 8;
  int row = 0;
  for (const Lanes& value : operands) put(row++, value);
  call(helper, site);
  return get(0, operands.begin()->type());
}

Lanes Translator::load_word(std::int64_t in_frame) {
  varies();
  llvm::Value* frame =
      builder_.CreateLoad(builder_.getPtrTy(), warp_field(offsetof(Warp, frame_local)));
  return {builder_,
          builder_.CreateAlignedLoad(
              llvm::FixedVectorType::get(builder_.getInt32Ty(), warp_size),
              builder_.CreateConstGEP1_64(builder_.getInt8Ty(), frame, in_frame * warp_size),
              llvm::Align(4))};
}

void Translator::store_word(std::int64_t in_frame, const Lanes& value) {
  const Lanes old = load_word(in_frame);
  store_blended(builder_, active(), value.vector(), llvm::cast<llvm::LoadInst>(old.first()));
}

}  // namespace wattlab::jit::simt
