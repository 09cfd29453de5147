#include "core/language/ptx/dependence/flow_graph.h"

#include <algorithm>
#include <utility>

namespace wattlab::ptx {
namespace {

template <typename Neighbours>
std::vector<bool> flood(std::size_t nodes, std::span<const FlowGraph::Node> starts,
                        Neighbours neighbours_of) {
  std::vector<bool> reached(nodes);
  std::vector<FlowGraph::Node> pending(starts.begin(), starts.end());
  while (!pending.empty()) {
    const FlowGraph::Node node = pending.back();
    pending.pop_back();
    if (reached[node]) continue;
    reached[node] = true;
    std::ranges::copy(neighbours_of(node), std::back_inserter(pending));
  }
  return reached;
}

}  // namespace

FlowGraph::FlowGraph() {
  for (const Space space : {Space::generic, Space::global, Space::shared, Space::constant,
                            Space::local, Space::param}) {
    exposed_[space] = {add_node(), add_node()};
    in_space_[space].set(anywhere);
  }
  unnamed_memory_ = add_node();
  expose(unnamed_memory_, Space::global);
  expose(add_node(), Space::shared);
  expose(add_node(), Space::local);
}

FlowGraph::Node FlowGraph::add_node() {
  vertices_.emplace_back();
  return vertices_.size() - 1;
}

FlowGraph::Node FlowGraph::add_number() {
  vertices_.push_back({.is_number = true});
  return vertices_.size() - 1;
}

void FlowGraph::connect(Node from, Node to) {
  vertices_[from].successors.push_back(to);
  add_pointees(to, vertices_[from].pointees);
}

void FlowGraph::expose(Node memory, Space space) {
  for (const Space through : {space, Space::generic}) {
    connect(memory, exposed_[through].read);
    if (space != Space::constant) connect(exposed_[through].written, memory);
  }
}

void FlowGraph::point(Node address, Node memory, Space space) {
  add_pointees(address, Pointees().set(bit_of(memory, space)));
}

void FlowGraph::point_anywhere(Node address) { add_pointees(address, Pointees().set(anywhere)); }

void FlowGraph::load(Node address, Space space, Node value) {
  vertices_[address].accesses.push_back({space, value, false});
  enqueue(address);
}

void FlowGraph::store(Node address, Space space, Node value) {
  vertices_[address].accesses.push_back({space, value, true});
  enqueue(address);
}

void FlowGraph::resolve() {
  propagate();
  for (Vertex& vertex : vertices_) {
    for (Access& access : vertex.accesses) {
      if (access.resolved.none()) connect(access, Pointees().set(anywhere));
    }
  }
  propagate();
}

std::vector<bool> FlowGraph::reaching(std::span<const Node> targets) const {
  std::vector<std::vector<Node>> predecessors(vertices_.size());
  for (Node node = 0; node < vertices_.size(); ++node) {
    for (const Node successor : vertices_[node].successors) predecessors[successor].push_back(node);
  }
  return flood(vertices_.size(), targets, [&](Node node) -> auto& { return predecessors[node]; });
}

std::vector<bool> FlowGraph::reached_from(Node source) const {
  return flood(vertices_.size(), {&source, 1},
               [&](Node node) -> auto& { return vertices_[node].successors; });
}

std::size_t FlowGraph::bit_of(Node memory, Space space) {
  const auto [entry, is_new] = bits_.try_emplace(memory);
  if (!is_new) return entry->second;
  if (memories_.size() < Pointees().size()) {
    memories_.push_back(memory);
  } else {
    connect(memory, memories_.back());
    connect(memories_.back(), memory);
  }
  entry->second = memories_.size() - 1;
  for (const Space through : {space, Space::generic}) in_space_[through].set(entry->second);
  return entry->second;
}

void FlowGraph::add_pointees(Node node, const Pointees& more) {
  Vertex& vertex = vertices_[node];
  if (vertex.is_number || (more & ~vertex.pointees).none()) return;
  vertex.pointees |= more;
  enqueue(node);
}

void FlowGraph::enqueue(Node node) {
  if (!std::exchange(vertices_[node].queued, true)) queue_.push_back(node);
}

void FlowGraph::propagate() {
  while (!queue_.empty()) {
    for (const Node node : std::exchange(queue_, {})) {
      Vertex& vertex = vertices_[node];
      vertex.queued = false;
      for (const Node successor : vertex.successors) add_pointees(successor, vertex.pointees);
      for (Access& access : vertex.accesses) connect(access, vertex.pointees);
    }
  }
}

void FlowGraph::connect(Access& access, const Pointees& pointees) {
  const Pointees fresh = pointees & in_space_[access.space] & ~access.resolved;
  if (fresh.none()) return;
  access.resolved |= fresh;
  const Exposed& exposed = exposed_[access.space];
  for (std::size_t bit = 0; bit < memories_.size(); ++bit) {
    if (!fresh[bit]) continue;
    if (access.stores) {
      connect(access.value, bit == anywhere ? exposed.written : memories_[bit]);
    } else {
      connect(bit == anywhere ? exposed.read : memories_[bit], access.value);
    }
  }
}

}  // namespace wattlab::ptx
