#include "core/jit/ptx/translate/flow.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

/// LLVM's time for one block grows faster than its length.
constexpr std::size_t max_block_instructions = 160;

bool needs_whole_warp(const ptx::Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return opcode == Opcode::mma || opcode == Opcode::wmma || opcode == Opcode::ldmatrix ||
         opcode == Opcode::stmatrix || opcode == Opcode::movmatrix ||
         instruction.mnemonic->has("mma_async") || instruction.mnemonic->has("cp_fenceproxy");
}

std::optional<Ending> ending_of(const ptx::Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::bra:
      return Ending::jump;
    case Opcode::brx:
      return Ending::table;
    case Opcode::call:
      return Ending::call;
    case Opcode::ret:
    case Opcode::exit:
      return Ending::leave;
    case Opcode::bar:
    case Opcode::barrier:
      return instruction.mnemonic->has("warp") ? Ending::warp_sync : Ending::barrier;
    case Opcode::shfl:
    case Opcode::vote:
    case Opcode::match:
    case Opcode::redux:
    case Opcode::elect:
      return Ending::warp_sync;
    case Opcode::wgmma:
      if (instruction.mnemonic->has("wait_group")) return Ending::barrier;
      [[fallthrough]];
    default:
      if (needs_whole_warp(instruction)) return Ending::warp_sync;
      return std::nullopt;
  }
}

bool sees_other_threads(const ptx::Instruction* instruction) {
  const ptx::Mnemonic& mnemonic = *instruction->mnemonic;
  switch (mnemonic.opcode) {
    case Opcode::ld:
      return std::ranges::any_of(std::array{"volatile", "relaxed", "acquire", "cv", "cg"},
                                 [&](const char* word) { return mnemonic.has(word); });
    case Opcode::atom:
    case Opcode::mbarrier:
    case Opcode::membar:
    case Opcode::fence:
    case Opcode::nanosleep:
      return true;
    default:
      return false;
  }
}

bool polls(const BasicBlock& block) {
  return block.ending == Ending::call || std::ranges::any_of(block.body, sees_other_threads);
}

std::vector<BlockId*> exits_of(BasicBlock& block) {
  std::vector<BlockId*> exits;
  if (block.ending == Ending::branch) exits.push_back(&block.target);
  if (block.ending != Ending::leave && block.ending != Ending::table) exits.push_back(&block.next);
  for (BlockId& target : block.targets) exits.push_back(&target);
  return exits;
}

class Splitter {
 public:
  Splitter(const ptx::Module& module, const ptx::Function& function)
      : module_(module), function_(function) {}

  std::vector<BasicBlock> split() {
    // Debug builds have a label on every line, and most are never reached by a branch.
    for (const ptx::Statement& statement : function_.body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction != nullptr && instruction->opcode() == Opcode::bra) {
        labelled(instruction->operands[0]);
      } else if (const auto* list = std::get_if<ptx::Targets>(&statement); list && !list->calls) {
        for (const ptx::Operand& target : list->targets) labelled(target);
      }
    }
    for (const ptx::Statement& statement : function_.body) {
      if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
        add(*instruction);
      } else if (const auto* label = std::get_if<ptx::Label>(&statement)) {
        if (const auto found = labels_.find(label->symbol); found != labels_.end()) {
          end(Ending::jump, nullptr, found->second);
        }
      }
    }
    blocks_[current_].ending = Ending::leave;
    return std::move(blocks_);
  }

 private:
  BlockId create() {
    blocks_.emplace_back();
    return blocks_.size() - 1;
  }

  BlockId labelled(const ptx::Operand& label) {
    const auto [found, added] = labels_.try_emplace(label.symbol);
    if (added) found->second = create();
    return found->second;
  }

  BasicBlock& end(Ending ending, const ptx::Instruction* last, BlockId next) {
    BasicBlock& block = blocks_[std::exchange(current_, next)];
    block.ending = ending;
    block.last = last;
    block.next = next;
    return block;
  }

  void add(const ptx::Instruction& instruction) {
    const std::optional<Ending> ending = ending_of(instruction);
    const ptx::Instruction* resumed = blocks_[current_].resumed;
    const bool gathered = instruction.guard == nullptr && resumed != nullptr &&
                          needs_whole_warp(*resumed) && needs_whole_warp(instruction);
    if (!ending || gathered) {
      blocks_[current_].body.push_back(&instruction);
      if (blocks_[current_].body.size() == max_block_instructions) {
        end(Ending::jump, nullptr, create());
      }
    } else if (instruction.guard == nullptr) {
      add_ending(*ending, instruction);
    } else if (*ending == Ending::jump) {
      const BlockId target = labelled(instruction.operands[0]);
      end(Ending::branch, &instruction, create()).target = target;
    } else {
      const BlockId guarded = create();
      const BlockId after = create();
      end(Ending::branch, &instruction, after).target = guarded;
      current_ = guarded;
      add_ending(*ending, instruction);
      end(Ending::jump, nullptr, after);
    }
  }

  void add_ending(Ending ending, const ptx::Instruction& instruction) {
    BasicBlock& block = end(ending, &instruction, create());
    if (ending == Ending::jump) {
      block.next = labelled(instruction.operands[0]);
    } else if (ending == Ending::table) {
      const ptx::Symbol& list = module_.symbols[instruction.operands[1].symbol];
      for (const ptx::Operand& target :
           std::get<ptx::Targets>(function_.body[list.statement]).targets) {
        block.targets.push_back(labelled(target));
      }
    } else if (ending != Ending::leave) {
      blocks_[current_].resumed = &instruction;
    }
  }

  const ptx::Module& module_;
  const ptx::Function& function_;
  std::vector<BasicBlock> blocks_{1};
  BlockId current_ = 0;
  std::unordered_map<ptx::SymbolId, BlockId> labels_;
};

std::vector<BlockId> reverse_postorder(std::vector<BasicBlock>& blocks) {
  struct Visit {
    BlockId block;
    std::vector<BlockId*> exits;
    std::size_t done = 0;
  };
  std::vector<BlockId> order;
  std::vector<bool> seen(blocks.size());
  std::vector<Visit> path{{0, exits_of(blocks[0])}};
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.done == visit.exits.size()) {
      order.push_back(visit.block);
      path.pop_back();
    } else if (const BlockId next = *visit.exits[visit.done++]; !seen[next]) {
      seen[next] = true;
      path.push_back({next, exits_of(blocks[next])});
    }
  }
  std::ranges::reverse(order);
  return order;
}

class Orderer {
 public:
  explicit Orderer(std::vector<BasicBlock> blocks)
      : blocks_(std::move(blocks)),
        order_(reverse_postorder(blocks_)),
        sources_(blocks_.size()),
        rank_(blocks_.size()) {}

  std::vector<BasicBlock> arrange() {
    for (const BlockId block : order_) {
      for (const BlockId* next : exits_of(blocks_[block])) sources_[*next].push_back(block);
    }
    rank_from(0);
    for (std::size_t at = 0; at < order_.size(); ++at) gather_loop(at);
    std::vector<BasicBlock> ordered;
    for (const BlockId block : order_) {
      for (BlockId* next : exits_of(blocks_[block])) *next = rank_[*next];
      ordered.push_back(std::move(blocks_[block]));
    }
    return ordered;
  }

 private:
  void rank_from(std::size_t start) {
    for (std::size_t at = start; at < order_.size(); ++at) rank_[order_[at]] = at;
  }

  void gather_loop(std::size_t at) {
    const BlockId head = order_[at];
    std::vector<BlockId> tails = sources_[head];
    std::erase_if(tails, [&](BlockId source) { return rank_[source] < at; });
    if (tails.empty()) return;

    std::vector<bool> inside(blocks_.size());
    inside[head] = true;
    for (std::vector<BlockId> work = tails; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      if (inside[block] || rank_[block] < at) continue;
      inside[block] = true;
      work.insert(work.end(), sources_[block].begin(), sources_[block].end());
    }
    std::vector<BlockId> rest;
    std::size_t end = at;
    bool waits = false;
    for (std::size_t i = at; i < order_.size(); ++i) {
      const BlockId block = order_[i];
      if (inside[block]) {
        order_[end++] = block;
        waits |= polls(blocks_[block]);
      } else {
        rest.push_back(block);
      }
    }

    const auto latch = static_cast<BlockId>(blocks_.size());
    for (const BlockId tail : tails) {
      for (BlockId* next : exits_of(blocks_[tail])) {
        if (*next == head) *next = latch;
      }
    }
    blocks_.push_back({.ending = waits ? Ending::poll : Ending::jump, .next = head});
    sources_.push_back(std::move(tails));
    rank_.emplace_back();
    order_.resize(end);
    order_.push_back(latch);
    order_.insert(order_.end(), rest.begin(), rest.end());
    rank_from(at);
  }

  std::vector<BasicBlock> blocks_;
  std::vector<BlockId> order_;
  std::vector<std::vector<BlockId>> sources_;
  std::vector<std::size_t> rank_;
};

bool ends_in_common_barrier(const BasicBlock& block) {
  return block.ending == Ending::barrier && is_common_barrier(*block.last);
}

bool may_be_atomic(const BasicBlock& block) {
  return block.ending == Ending::call || std::ranges::any_of(block.body, is_atomic);
}

bool may_write(const BasicBlock& block) {
  return may_be_atomic(block) || std::ranges::any_of(block.body, [](const ptx::Instruction* each) {
           return each->opcode() == Opcode::st;
         });
}

/// For each block, whether some path leads from its start to one that is `wanted`.
std::vector<bool> leads_to(std::vector<BasicBlock>& blocks, bool (*wanted)(const BasicBlock&)) {
  std::vector<std::vector<BlockId>> sources(blocks.size());
  std::vector<BlockId> work;
  for (BlockId id = 0; id < blocks.size(); ++id) {
    for (const BlockId* next : exits_of(blocks[id])) sources[*next].push_back(id);
    if (wanted(blocks[id])) work.push_back(id);
  }
  std::vector<bool> ahead(blocks.size());
  while (!work.empty()) {
    const BlockId id = work.back();
    work.pop_back();
    if (ahead[id]) continue;
    ahead[id] = true;
    work.insert(work.end(), sources[id].begin(), sources[id].end());
  }
  return ahead;
}

/// An edge goes round a barrier if it joins a path that has passed a later one than its own.
void mark_bypasses(std::vector<BasicBlock>& blocks) {
  // The last barrier on any forward path to each block's start, and to its end.
  std::vector<std::optional<BlockId>> behind(blocks.size());
  const auto on_leaving = [&](BlockId id) {
    return ends_in_common_barrier(blocks[id]) ? std::optional(id) : behind[id];
  };
  for (BlockId id = 0; id < blocks.size(); ++id) {
    for (const BlockId* next : exits_of(blocks[id])) {
      if (*next > id) behind[*next] = std::max(behind[*next], on_leaving(id));
    }
  }
  const std::vector<bool> barrier_ahead = leads_to(blocks, ends_in_common_barrier);
  const std::vector<bool> write_ahead = leads_to(blocks, may_write);
  // With no barrier ahead, lanes may be on their way out, through a tail that the compiler has
  // merged with that of the others. But no such tail starts right at the only barrier in between.
  const auto skips_only = [&](BlockId barrier, BlockId from, BlockId to) {
    BlockId after = blocks[barrier].next;
    while (after < to && blocks[after].body.empty() && blocks[after].ending == Ending::jump &&
           blocks[after].next > after) {
      after = blocks[after].next;
    }
    return after == to && write_ahead[to] && behind[barrier] == on_leaving(from);
  };
  const auto bypassed = [&](BlockId from, BlockId to) -> const ptx::Instruction* {
    const std::optional<BlockId> barrier = behind[to];
    if (to <= from || !barrier || barrier == on_leaving(from)) return nullptr;
    return barrier_ahead[to] || skips_only(*barrier, from, to) ? blocks[*barrier].last : nullptr;
  };
  for (BlockId id = 0; id < blocks.size(); ++id) {
    BasicBlock& block = blocks[id];
    if (block.ending == Ending::branch) block.bypassed_by_target = bypassed(id, block.target);
    if (block.ending == Ending::branch || block.ending == Ending::jump) {
      block.bypassed_by_next = bypassed(id, block.next);
    }
  }
}

void mark_atomics(std::vector<BasicBlock>& blocks) {
  const std::vector<bool> ahead = leads_to(blocks, may_be_atomic);
  for (BasicBlock& block : blocks) {
    block.atomic_ahead =
        block.ending == Ending::call ||
        std::ranges::any_of(exits_of(block), [&](const BlockId* next) { return ahead[*next]; });
  }
}

}  // namespace

bool is_atomic(const ptx::Instruction* instruction) {
  return instruction->opcode() == Opcode::atom || instruction->opcode() == Opcode::red;
}

bool is_aligned_barrier(const ptx::Instruction& barrier) {
  return barrier.opcode() == Opcode::bar || barrier.mnemonic->has("aligned");
}

bool is_common_barrier(const ptx::Instruction& barrier) {
  return barrier.opcode() != Opcode::wgmma && is_aligned_barrier(barrier) &&
         barrier.operands.size() == (barrier.mnemonic->has("red") ? 3U : 1U);
}

std::vector<BasicBlock> basic_blocks(const ptx::Module& module, const ptx::Function& function) {
  std::vector<BasicBlock> blocks = Orderer(Splitter(module, function).split()).arrange();
  mark_bypasses(blocks);
  mark_atomics(blocks);
  return blocks;
}

}  // namespace wattlab::jit::simt
