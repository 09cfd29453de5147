// What a Translator adds to code for the debugger.

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

void Translator::trace_entry() { call(Debugger::enter, new_site(), mask_); }

void Translator::trace_step() {
  llvm::Type* pointer = builder_.getPtrTy();
  auto* signature =
      llvm::FunctionType::get(pointer, {pointer, pointer, builder_.getInt32Ty()}, false);
  llvm::Value* stop = builder_.CreateCall(signature, host_pointer(&Debugger::step),
                                          {warp_, host_pointer(&new_site()), mask_});
  llvm::BasicBlock* onward = new_block();
  llvm::BasicBlock* halt = new_block();
  builder_.CreateCondBr(builder_.CreateIsNull(stop), onward, halt);
  builder_.SetInsertPoint(halt);
  builder_.CreateRet(stop);
  builder_.SetInsertPoint(onward);
}

void Translator::trace_write(RegisterId id, const Held& held) {
  if (id.symbol == carry_flag.symbol) return;
  // The rows may hold more results of the instruction.
  if (traced_ == nullptr) {
    llvm::BasicBlock& entry = code_->getEntryBlock();
    traced_ = llvm::IRBuilder<>(&entry, entry.begin())
                  .CreateAlloca(llvm::ArrayType::get(builder_.getInt64Ty(), warp_size));
  }
  const Lanes value = held.exact().resized(std::max(id.bits, 8));
  builder_.CreateAlignedStore(value.vector(), traced_, llvm::Align(8));
  Site& site = new_site(static_cast<int>(id.symbol));
  site.count = id.component;
  site.size = value.bits() / 8;
  call(Debugger::write, site, active(), builder_.CreatePtrToInt(traced_, builder_.getInt64Ty()));
}

}  // namespace wattlab::jit::simt
