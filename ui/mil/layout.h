#pragma once

#include <QPainterPath>
#include <QRectF>
#include <stop_token>
#include <vector>

#include "core/mil/analysis/graph.h"

namespace wattlab::ui {

/// A stand-in for a value that comes from far above, in place of an edge across the whole graph.
struct ValueTag {
  QRectF box;
  mil::NodeId source = 0;
  const mil::Variable* value = nullptr;
};

struct EdgeRoute {
  QPainterPath path;
  QRectF bounds;
  /// An index into the graph's edges.
  std::size_t edge = 0;
};

struct GraphLayout {
  /// By node.
  std::vector<QRectF> boxes;
  std::vector<EdgeRoute> routes;
  std::vector<ValueTag> tags;
  QRectF bounds;
};

/// The space between two layers, in which an edge's shape is written.
inline constexpr double layer_gap = 34;

/// Lays a graph out from the top down. Graphviz's dot takes minutes on thousands of nodes, so a
/// large graph is cut where few edges cross, and the bands are laid out one by one and stacked.
Result<GraphLayout> lay_out_graph(const mil::Graph& graph, const std::vector<QSizeF>& sizes,
                                  QSizeF tag_size, const std::stop_token& stop);

}  // namespace wattlab::ui
