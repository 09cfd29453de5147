#pragma once

#include <QPainterPath>
#include <QRectF>
#include <vector>

#include "core/base/result.h"

namespace wattlab::ui {

/// A graph for Graphviz's dot.
struct DotGraph {
  enum class Layer { any, top, bottom };
  struct Node {
    QSizeF size;
    Layer layer = Layer::any;
  };
  struct Edge {
    std::size_t from = 0;
    std::size_t to = 0;
  };

  std::vector<Node> nodes;
  std::vector<Edge> edges;
  double layer_gap = 0;
};

/// With y growing downwards from 0.
struct DotLayout {
  std::vector<QRectF> boxes;
  std::vector<QPainterPath> paths;
  QSizeF size;
};

/// Callable from any thread.
Result<DotLayout> run_dot(const DotGraph& graph);

}  // namespace wattlab::ui
