#include "ui/mil/layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "ui/mil/dot.h"

namespace wattlab::ui {
namespace {

using mil::NodeId;
using EdgeLists = std::vector<std::vector<std::size_t>>;

/// A band's size is its nodes plus the edges into them.
constexpr std::size_t largest_band = 260;
/// Past this many edges into one node from outside its band, the rest are not drawn.
constexpr std::size_t most_far_edges = 64;
/// Dot's time grows steeply with the layers that edges span. Past this many in one band, its
/// longest edges become tags.
constexpr std::size_t most_spanned_layers = 700;
constexpr QSizeF port_size{2, 2};

/// The longest path to each node.
std::vector<std::size_t> depths_of(const mil::Graph& graph) {
  std::vector<std::size_t> depth(graph.nodes.size());
  for (const mil::GraphEdge& edge : graph.edges) {
    depth[edge.to] = std::max(depth[edge.to], depth[edge.from] + 1);
  }
  return depth;
}

/// Each node comes as late as it can, just before its first user, which keeps edges short.
std::vector<NodeId> order_nodes(const mil::Graph& graph, EdgeLists& incoming) {
  const std::vector<std::size_t> depth = depths_of(graph);
  std::vector<bool> used(graph.nodes.size());
  for (const mil::GraphEdge& edge : graph.edges) used[edge.from] = true;
  for (auto& edges : incoming) {
    std::ranges::sort(edges, std::greater(), [&](std::size_t edge) {
      return std::pair(depth[graph.edges[edge].from], edge);
    });
  }
  std::vector<NodeId> ends;
  for (NodeId node = 0; node < used.size(); ++node) {
    if (!used[node]) ends.push_back(node);
  }
  std::ranges::sort(ends, {}, [&](NodeId node) { return std::pair(depth[node], node); });

  std::vector<NodeId> order;
  std::vector<bool> seen(graph.nodes.size());
  std::vector<std::pair<NodeId, std::size_t>> stack;
  for (const NodeId end : ends) {
    for (stack.emplace_back(end, 0); !stack.empty();) {
      auto& [node, next] = stack.back();
      if (next == incoming[node].size()) {
        order.push_back(node);
        stack.pop_back();
      } else if (const NodeId from = graph.edges[incoming[node][next++]].from; !seen[from]) {
        seen[from] = true;
        stack.emplace_back(from, 0);
      }
    }
  }
  return order;
}

/// How many edges would cross a cut before each place in the order.
std::vector<int> count_crossings(const mil::Graph& graph, const std::vector<NodeId>& order) {
  std::vector<std::size_t> place(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) place[order[i]] = i;
  std::vector<int> crossings(order.size() + 1);
  for (const mil::GraphEdge& edge : graph.edges) {
    // So long an edge crosses some cut in any case.
    if (place[edge.to] - place[edge.from] > largest_band / 2) continue;
    ++crossings[place[edge.from] + 1];
    --crossings[place[edge.to] + 1];
  }
  std::partial_sum(crossings.begin(), crossings.end(), crossings.begin());
  return crossings;
}

std::vector<std::vector<NodeId>> cut_into_bands(const mil::Graph& graph, EdgeLists& incoming) {
  const std::vector<NodeId> order = order_nodes(graph, incoming);
  const std::vector<int> crossings = count_crossings(graph, order);
  std::vector<std::vector<NodeId>> bands;
  for (std::size_t start = 0; start < order.size();) {
    std::optional<std::size_t> best;
    std::size_t end = start;
    for (std::size_t size = 0; end < order.size() && size < largest_band;) {
      size += 1 + incoming[order[end++]].size();
      if (size > largest_band / 3 && (!best || crossings[end] <= crossings[*best])) best = end;
    }
    if (end < order.size()) end = best.value_or(end);
    bands.emplace_back(order.begin() + start, order.begin() + end);
    start = end;
  }
  return bands;
}

/// Lays out the bands from the top down. An edge from one band to the next leaves through a port at
/// the bottom of the first and enters through one at the top of the second.
class Stacker {
 public:
  Stacker(const mil::Graph& graph, const std::vector<QSizeF>& sizes, QSizeF tag_size)
      : graph_(graph),
        sizes_(sizes),
        tag_size_(tag_size),
        incoming_(graph.nodes.size()),
        band_of_(graph.nodes.size()),
        local_(graph.nodes.size()) {
    for (std::size_t i = 0; i < graph.edges.size(); ++i) incoming_[graph.edges[i].to].push_back(i);
    bands_ = cut_into_bands(graph, incoming_);
    for (std::size_t band = 0; band < bands_.size(); ++band) {
      for (const NodeId node : bands_[band]) band_of_[node] = band;
    }
    for (auto& edges : incoming_) {
      std::size_t far = 0;
      std::erase_if(edges,
                    [&](std::size_t edge) { return reach(edge) > 0 && ++far > most_far_edges; });
      std::ranges::sort(edges);
    }
    choose_tags();
    layout_.boxes.resize(graph.nodes.size());
  }

  Result<GraphLayout> lay_out(const std::stop_token& stop) && {
    for (std::size_t band = 0; band < bands_.size(); ++band) {
      if (stop.stop_requested()) return fail(FailureKind::cancelled, "the layout was stopped");
      const Band described = describe(band);
      place(band, described, TRY(run_dot(described.dot)));
    }
    return std::move(layout_);
  }

 private:
  /// The dot node that stands for a value at the band's border, and an edge that carries it.
  struct Proxy {
    std::size_t node = 0;
    std::size_t edge = 0;
  };
  using Proxies = std::map<const mil::Variable*, Proxy>;

  struct Band {
    DotGraph dot{.layer_gap = layer_gap};
    /// The graph's edge for each of dot's. Those that lead to an exit come last.
    std::vector<std::size_t> edges;
    std::size_t inner_edges = 0;
    Proxies entries;
    Proxies exits;
    std::vector<Proxy> tags;

    std::size_t add(DotGraph::Node node) {
      dot.nodes.push_back(node);
      return dot.nodes.size() - 1;
    }
    void connect(std::size_t from, std::size_t to, std::size_t edge) {
      dot.edges.push_back({from, to});
      edges.push_back(edge);
    }
  };

  /// How many bands down an edge goes.
  std::size_t reach(std::size_t edge) const {
    return band_of_[graph_.edges[edge].to] - band_of_[graph_.edges[edge].from];
  }

  bool uses_port(std::size_t edge) const { return reach(edge) == 1 && !tagged_[edge]; }

  void choose_tags() {
    const std::vector<std::size_t> depth = depths_of(graph_);
    std::vector<std::size_t> order(depth.size());
    std::size_t next = 0;
    tagged_.assign(graph_.edges.size(), true);
    for (const std::vector<NodeId>& band : bands_) {
      std::vector<std::pair<std::size_t, std::size_t>> spans;
      for (const NodeId node : band) {
        order[node] = next++;
        for (const std::size_t edge : incoming_[node]) {
          const NodeId from = graph_.edges[edge].from;
          // Inputs, which many layers may share, get a tag even in the next band.
          if (reach(edge) > (graph_.nodes[from].kind == mil::NodeKind::input ? 0U : 1U)) continue;
          spans.emplace_back(std::min(depth[node] - depth[from], order[node] - order[from]), edge);
        }
      }
      std::ranges::sort(spans);
      std::size_t spanned = 0;
      for (const auto& [span, edge] : spans)
        tagged_[edge] = (spanned += span) > most_spanned_layers;
    }
  }

  std::size_t tail_for(Band& band, std::size_t edge) const {
    if (tagged_[edge]) return band.tags.emplace_back(Proxy{band.add({tag_size_}), edge}).node;
    if (reach(edge) == 0) return local_[graph_.edges[edge].from];
    const auto [entry, added] = band.entries.try_emplace(graph_.edges[edge].value);
    if (added) entry->second = {band.add({port_size, DotGraph::Layer::top}), edge};
    return entry->second.node;
  }

  Band describe(std::size_t number) {
    Band band;
    for (const NodeId node : bands_[number]) local_[node] = band.add({sizes_[node]});
    for (const NodeId node : bands_[number]) {
      for (const std::size_t edge : incoming_[node]) {
        band.connect(tail_for(band, edge), local_[node], edge);
      }
    }
    band.inner_edges = band.edges.size();
    if (number + 1 == bands_.size()) return band;
    for (const NodeId node : bands_[number + 1]) {
      for (const std::size_t edge : incoming_[node]) {
        if (!uses_port(edge) || band.exits.contains(graph_.edges[edge].value)) continue;
        const std::size_t port = band.add({port_size, DotGraph::Layer::bottom});
        band.exits[graph_.edges[edge].value] = {port, edge};
        band.connect(local_[graph_.edges[edge].from], port, edge);
      }
    }
    return band;
  }

  /// Below all so far, with its entries on average under the exits that lead to them.
  QPointF offset_for(const Band& band, const DotLayout& dot) const {
    const double top = layout_.bounds.isNull() ? 0 : layout_.bounds.bottom();
    if (band.entries.empty()) return {-dot.size.width() / 2, top + layer_gap};
    double shift = 0;
    for (const auto& [value, entry] : band.entries) {
      shift += leaving_.at(value).currentPosition().x() - dot.boxes[entry.node].center().x();
    }
    const auto count = static_cast<double>(band.entries.size());
    return {shift / count, top + (count > 1 ? layer_gap : 0)};
  }

  static QPainterPath joined(QPainterPath upper, const QPainterPath& lower) {
    const QPointF from = upper.currentPosition();
    const QPointF to = lower.elementAt(0);
    const double middle = (from.y() + to.y()) / 2;
    upper.cubicTo({from.x(), middle}, {to.x(), middle}, to);
    upper.connectPath(lower);
    return upper;
  }

  void place(std::size_t number, const Band& band, const DotLayout& dot) {
    const QPointF offset = offset_for(band, dot);
    layout_.bounds |= QRectF(offset, dot.size);
    for (const NodeId node : bands_[number]) {
      layout_.boxes[node] = dot.boxes[local_[node]].translated(offset);
    }
    for (const Proxy& tag : band.tags) {
      const mil::GraphEdge& edge = graph_.edges[tag.edge];
      layout_.tags.push_back({dot.boxes[tag.node].translated(offset), edge.from, edge.value});
    }
    std::map<const mil::Variable*, QPainterPath> leaving;
    for (std::size_t i = 0; i < band.edges.size(); ++i) {
      const std::size_t edge = band.edges[i];
      QPainterPath path = dot.paths[i].translated(offset);
      if (i >= band.inner_edges) {
        leaving[graph_.edges[edge].value] = std::move(path);
        continue;
      }
      if (uses_port(edge)) path = joined(leaving_.at(graph_.edges[edge].value), path);
      layout_.routes.push_back({path, path.controlPointRect().adjusted(-6, -6, 6, 6), edge});
    }
    leaving_ = std::move(leaving);
  }

  const mil::Graph& graph_;
  const std::vector<QSizeF>& sizes_;
  QSizeF tag_size_;
  EdgeLists incoming_;
  std::vector<std::vector<NodeId>> bands_;
  std::vector<std::size_t> band_of_;
  /// By edge.
  std::vector<bool> tagged_;
  /// Each node's number in its band's dot graph.
  std::vector<std::size_t> local_;
  /// The path of each value to the bottom of the latest band.
  std::map<const mil::Variable*, QPainterPath> leaving_;
  GraphLayout layout_;
};

}  // namespace

Result<GraphLayout> lay_out_graph(const mil::Graph& graph, const std::vector<QSizeF>& sizes,
                                  QSizeF tag_size, const std::stop_token& stop) {
  return Stacker(graph, sizes, tag_size).lay_out(stop);
}

}  // namespace wattlab::ui
