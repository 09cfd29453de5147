#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/jit/ptx/layout.h"
#include "core/jit/ptx/runtime/warp.h"
#include "core/jit/ptx/translate/registers.h"

namespace wattlab::jit::simt {

/// What the functions of one compile share.
struct Unit {
  const ptx::Module& module;
  Placements placements;
  /// The code suits any grid that is no larger.
  LaunchShape shape;
  bool sanitize = false;
  bool profile = false;
  CompiledEntry& program;
  bool debug = false;

  bool observed() const { return sanitize || profile; }
};

/// An operand in brackets.
struct Address {
  ptx::Space space = ptx::Space::generic;
  Lanes value;
  /// Added to the value.
  std::int64_t offset = 0;
  /// For local memory, the distance from the start of the frame, if that is constant.
  std::optional<std::int64_t> in_frame;
};

/// Turns one PTX function into an LLVM function of the type `Code`. Its public part is what the
/// families use to define an instruction.
class Translator {
 public:
  Translator(Unit& unit, int function, llvm::Module& into);

  /// Gives the name of the LLVM function, or the first instruction that cannot run.
  Result<std::string> translate();

  Unit& unit() const { return unit_; }
  Builder& builder() { return builder_; }

  // The current instruction.

  const ptx::Instruction& instruction() const { return *instruction_; }
  const ptx::Mnemonic& mnemonic() const { return *instruction_->mnemonic; }
  bool has(std::string_view modifier) const { return mnemonic().has(modifier); }
  /// The index of the first of `modifiers` that it has, or their number.
  int which(std::initializer_list<std::string_view> modifiers) const;
  ptx::Type type(std::size_t index = 0) const { return mnemonic().type(index); }
  int bits() const { return ptx::bit_width(type()); }
  bool is_signed() const { return ptx::is_signed(type()); }
  std::size_t operand_count() const { return instruction_->operands.size(); }
  const ptx::Operand& operand(std::size_t index) const { return instruction_->operands[index]; }
  /// Fails the compile. `reason` may be empty.
  void refuse(std::string_view reason);

  // Operands; see operands.cpp. Values are integers unless a name says otherwise.

  /// At the type that the table of instructions gives it.
  Lanes read(std::size_t index);
  Lanes read(const ptx::Operand& from, ptx::Type as);
  /// As an f32 or f64 whose NaN may have any bits.
  Lanes read_real(std::size_t index);
  Held fetch(const ptx::Operand& from, ptx::Type as);
  /// To the first operand. A float is taken for the result of arithmetic.
  void write(const Lanes& value) { write(operand(0), value, is_signed()); }
  /// A wider register is filled as `extend_sign` says.
  void write(const ptx::Operand& to, const Lanes& value, bool extend_sign = false);
  /// To `d` or `d|p`.
  void write_pair(const Lanes& value, const Lanes& predicate);
  void assign(const ptx::Operand& to, Held held, bool extend_sign = false);
  /// The parts of a vector, or of a vector or .b128 register; anything else is its own one part.
  std::vector<ptx::Operand> elements(const ptx::Operand& whole) const;
  /// The declared width of a register, or 0.
  int width_of(const ptx::Operand& named) const;
  Lanes carry();
  void set_carry(const Lanes& value);
  Address address(const ptx::Operand& brackets, ptx::Space space);

  // The warp.

  /// The lanes that run the instruction, as 32 bits.
  llvm::Value* active();
  /// The lanes that run the block, whatever the guard says.
  llvm::Value* running() const { return mask_; }
  llvm::Value* warp_field(std::size_t offset);
  /// A 32-bit field that may change.
  Lanes warp_word(std::size_t offset);
  /// A pointer that lasts while the kernel runs.
  llvm::Value* warp_pointer(std::size_t offset);
  /// Says that the result may differ from one time to the next.
  void varies() { invariant_ = false; }
  /// Whether an atomic may come after the current instruction.
  bool precedes_atomic() const { return precedes_atomic_; }
  /// The first line of the function that `.loc` gives the same source line as the current one.
  /// The copies of an unrolled or inlined instruction share it.
  int first_copy_line() const;
  const Routine& routine() const { return routine_; }
  llvm::BasicBlock* new_block();

  // Helpers.

  Site& new_site(int variant = 0);
  void put(int row, const Lanes& value);
  Lanes get(int row, llvm::Type* element);
  void call(Helper* helper, const Site& site, llvm::Value* lanes = nullptr,
            llvm::Value* scalar = nullptr);
  /// For a helper whose one result has the type of its first operand.
  Lanes apply(Helper* helper, int variant, std::initializer_list<Lanes> operands);

  /// Local memory at a constant, aligned place in the frame.
  Lanes load_word(std::int64_t in_frame);
  void store_word(std::int64_t in_frame, const Lanes& value);

 private:
  void place_locals();
  void translate_block(BlockId id);
  void begin(const ptx::Instruction* instruction, bool guarded);
  void emit();
  void count(std::span<const ptx::Instruction* const> instructions, llvm::Value* lanes);
  void count_block(const BasicBlock& block);
  void count_steps(BlockId id);

  llvm::Value* host_pointer(auto* object) {
    return builder_.CreateIntToPtr(builder_.getInt64(reinterpret_cast<std::uintptr_t>(object)),
                                   builder_.getPtrTy());
  }

  // For the debugger; see tracing.cpp.
  void trace_entry();
  void trace_step();
  void trace_write(RegisterId id, const Held& held);

  RegisterId register_of(const ptx::Operand& named) const;
  void assign(RegisterId id, Held held);
  Lanes address_of(ptx::SymbolId symbol);
  std::optional<Placement> placement_of(ptx::SymbolId symbol);
  Lanes special(const ptx::Operand& named);
  Lanes thread_index(int axis);
  Lanes bounded_word(std::size_t offset, std::uint64_t most, unsigned low_zeros = 0);

  // Endings; see endings.cpp.
  void end(const BasicBlock& block);
  void stop(Stop stop);
  void go_to(BlockId next);
  void branch(const BasicBlock& block);
  void poll(BlockId next);
  void sync_warp(BlockId next);
  void wait_at_barrier(BlockId next);
  void make_call(BlockId next);
  void finish_call();
  void leave();
  void set_word(std::size_t offset, llvm::Value* value);
  Slot slot_of(const ptx::Operand& argument, int bits);
  void move_slot(const ptx::Operand& named, Slot slot, bool into_slot);

  Unit& unit_;
  const ptx::Function& function_;
  Routine& routine_;
  Builder builder_;
  llvm::Function* code_;
  llvm::Value* warp_;
  llvm::Value* mask_;
  std::vector<BasicBlock> blocks_;
  std::vector<llvm::BasicBlock*> starts_;
  Registers registers_;
  Packer locals_;
  /// By line, where there is a `.loc`.
  std::unordered_map<int, int> first_copies_;
  /// Only under the sanitizer.
  std::unordered_set<ptx::SymbolId> accumulators_;
  /// Where a call's results will be, by the call.
  std::unordered_map<const ptx::Instruction*, std::vector<Slot>> results_;

  /// Where a value lies while the debugger reads it.
  llvm::Value* traced_ = nullptr;

  const ptx::Instruction* instruction_ = nullptr;
  Lanes guard_;
  bool invariant_ = true;
  bool precedes_atomic_ = false;
  std::optional<Failure> refusal_;
};

}  // namespace wattlab::jit::simt
