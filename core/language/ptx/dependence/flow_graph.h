#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/ptx/types.h"

namespace wattlab::ptx {

/// Where values may go, whatever the order of the instructions. An access through an address
/// becomes edges once it is known which memory the address may point into.
class FlowGraph {
 public:
  /// A value, or all the contents of a piece of memory.
  using Node = std::uint32_t;

  FlowGraph();

  Node add_node();
  /// A value that cannot hold an address, whatever it is computed from.
  Node add_number();
  void connect(Node from, Node to);

  /// Memory that an address of unknown origin may reach. The host's buffers are not: their
  /// addresses come only from parameters.
  void expose(Node memory, Space space);
  /// Global memory that has no name in the module, such as the heap.
  Node unnamed_memory() const { return unnamed_memory_; }

  void point(Node address, Node memory, Space space);
  void point_anywhere(Node address);
  void load(Node address, Space space, Node value);
  void store(Node address, Space space, Node value);

  /// Turns the loads and stores into edges. Called once, when all has been added.
  void resolve();
  /// For each node, whether it is one of `targets` or flows into one.
  std::vector<bool> reaching(std::span<const Node> targets) const;
  std::vector<bool> reached_from(Node source) const;

 private:
  /// The bound keeps the work linear. Memory beyond it shares the last bit.
  using Pointees = std::bitset<256>;
  static constexpr std::size_t anywhere = 0;

  struct Access {
    Space space = Space::generic;
    Node value = 0;
    bool stores = false;
    Pointees resolved;
  };
  struct Vertex {
    std::vector<Node> successors;
    /// Those of which this is the address.
    std::vector<Access> accesses;
    Pointees pointees;
    bool is_number = false;
    bool queued = false;
  };
  /// What an address of unknown origin reads and writes in one space.
  struct Exposed {
    Node read = 0;
    Node written = 0;
  };

  std::size_t bit_of(Node memory, Space space);
  void add_pointees(Node node, const Pointees& more);
  void enqueue(Node node);
  void propagate();
  void connect(Access& access, const Pointees& pointees);

  std::vector<Vertex> vertices_;
  std::vector<Node> queue_;
  /// By bit.
  std::vector<Node> memories_{0};
  std::map<Node, std::size_t> bits_;
  std::map<Space, Pointees> in_space_;
  std::map<Space, Exposed> exposed_;
  Node unnamed_memory_ = 0;
};

}  // namespace wattlab::ptx
