#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/language/ptx/dependence/flow_graph.h"
#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// Connects each read of a register to the writes that can reach it, so that a register which is
/// used for one thing and then another does not mix them. It is told of statements in order.
class RegisterFlow {
 public:
  using Node = FlowGraph::Node;
  /// A predicate's value, and whether it is negated.
  using Guard = std::optional<std::pair<Node, bool>>;

  explicit RegisterFlow(FlowGraph& graph) : graph_(graph) {}

  /// Begins a basic block that nothing falls into.
  void begin_block();
  /// Begins a basic block that the current one falls into.
  void fall_through();
  /// Begins the block of a label.
  void place(SymbolId label);
  /// A list of branch targets counts as a label that goes on to each of them.
  void add_edge(SymbolId from, SymbolId to);
  void jump(SymbolId label);

  Node read(SymbolId reg, const Guard& guard);
  void write(SymbolId reg, Node value, const Guard& guard);
  /// Connects the reads that depend on other blocks.
  void resolve();

 private:
  using Block = std::uint32_t;
  using Key = std::uint64_t;

  struct Write {
    /// What the register holds afterwards, whether or not the guard passed.
    Node held = 0;
    Node value = 0;
    Guard guard;
  };
  struct Incoming {
    Block block = 0;
    SymbolId reg = no_symbol;
    Node node = 0;
  };
  struct AllWrites {
    Node node = 0;
    int count = 0;
  };

  static Key key(Block block, SymbolId reg) { return Key{block} << 32 | reg; }
  Block add_block();
  Block block_of(SymbolId label);
  Node held(Block block, SymbolId reg, const Guard& guard);

  FlowGraph& graph_;
  Block current_ = 0;
  std::vector<std::vector<Block>> predecessors_;
  std::unordered_map<SymbolId, Block> labels_;
  std::unordered_map<Key, Write> last_writes_;
  std::unordered_map<Key, Node> incoming_;
  std::vector<Incoming> unresolved_;
  std::unordered_map<SymbolId, AllWrites> all_writes_;
};

}  // namespace wattlab::ptx
