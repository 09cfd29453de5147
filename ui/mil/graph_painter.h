#pragma once

#include <QFont>
#include <QPalette>

#include "ui/mil/tints.h"

class QPainter;

namespace wattlab::ui {

/// What to draw of a document, and how.
struct GraphScene {
  const ModelDocument& document;
  /// In the layout's units. Nothing outside it is drawn.
  QRectF visible;
  double zoom = 1;
  std::optional<mil::NodeId> selected;
  /// In rising order.
  std::span<const mil::NodeId> matches;
  QPalette palette;
  QFont font;
  /// By node. With none, ops have the colours of their families.
  std::span<const Tint> tints;
};

/// The painter is already transformed to the layout's units.
void paint_graph(QPainter& painter, const GraphScene& scene);

QColor severity_colour(Severity severity);

}  // namespace wattlab::ui
