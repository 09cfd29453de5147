#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/jit/ptx/translate/flow.h"
#include "core/jit/ptx/translate/lanes.h"

namespace wattlab::jit::simt {

/// A register, or one component of a vector register.
struct RegisterId {
  ptx::SymbolId symbol = ptx::no_symbol;
  int component = 0;
  int bits = 0;

  std::uint64_t key() const { return std::uint64_t{symbol} << 8 | component; }
};
inline constexpr RegisterId carry_flag{ptx::no_symbol, 0, 1};

struct Held {
  /// An integer of the register's width.
  Lanes value;
  /// It depends only on the thread's place in the grid and on the kernel's parameters.
  bool invariant = false;
  /// The result of f32 arithmetic, whose NaN is still the host's and not the GPU's.
  bool host_nan = false;

  /// With the GPU's NaN.
  Lanes exact() const;
};

/// Writes the lanes of `mask` to where `old` was loaded from.
void store_blended(Builder& builder, llvm::Value* mask, llvm::Value* fresh, llvm::LoadInst* old);

/// Within a basic block a register is an LLVM value. Between blocks it rests in the frame, so that
/// lanes can stop and go on at any block without the others.
class Registers {
 public:
  Registers(Builder& builder, const std::vector<BasicBlock>& blocks, llvm::Value* frame);

  /// Blocks come in order.
  void begin_block(BlockId block) { current_ = &uses_[block]; }
  Held read(RegisterId id);
  void write(RegisterId id, const Held& held);

  /// Stores what later blocks need, for the lanes of `mask`. What may be read before it is
  /// written is zeroed at `start`. Gives the size of the frame.
  std::uint32_t finish(llvm::Value* mask, llvm::BasicBlock* start);

 private:
  struct Home {
    std::optional<std::uint32_t> offset;
    /// The blocks that read it from here before they write it.
    std::vector<BlockId> readers;
  };
  struct Use {
    RegisterId id;
    Held held;
    bool written = false;
    /// Where the store belongs: after `after`, or at the start of `place`.
    llvm::BasicBlock* place = nullptr;
    llvm::Instruction* after = nullptr;
    /// An invariant result is the same whenever it is computed, so lane 0 of it is enough.
    std::optional<std::uint32_t> first_lane_offset;
  };
  struct Reaching {
    std::vector<BlockId> writers;
    /// Some path from the start of the function passes none of them.
    bool may_be_unset = false;
  };
  using Uses = std::map<std::uint64_t, Use>;

  llvm::Value* address(std::optional<std::uint32_t>& offset, std::uint32_t bytes);
  BlockId current_block() const { return static_cast<BlockId>(current_ - uses_.data()); }
  void find_dominators();
  bool dominates(BlockId first, BlockId second) const;
  std::optional<BlockId> only_writer(ptx::SymbolId symbol);
  std::optional<Held> load_invariant(RegisterId id);
  void move_after(const Use& use);
  Held load(RegisterId id);
  void store(const Use& use, llvm::Value* mask);
  Reaching writers_that_reach(std::uint64_t key, const Home& home);

  Builder& builder_;
  llvm::Value* frame_;
  std::vector<std::vector<BlockId>> sources_;
  /// The immediate dominator of each block.
  std::vector<BlockId> dominators_;
  std::vector<Uses> uses_;
  Uses* current_ = nullptr;
  std::map<std::uint64_t, Home> homes_;
  /// The blocks that may write each register.
  std::unordered_map<ptx::SymbolId, std::set<BlockId>> writers_;
  std::uint32_t bytes_ = 0;
};

}  // namespace wattlab::jit::simt
