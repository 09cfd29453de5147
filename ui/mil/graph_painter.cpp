#include "ui/mil/graph_painter.h"

#include <QPainter>
#include <algorithm>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

/// Below this zoom no text could be read, and leaving it out keeps a whole model quick to draw.
constexpr double least_detailed_zoom = 0.35;
constexpr double corner = 5;
constexpr double padding = 9;

class GraphPainter {
 public:
  GraphPainter(QPainter& painter, const GraphScene& scene)
      : painter_(painter),
        scene_(scene),
        document_(scene.document),
        detailed_(scene.zoom >= least_detailed_zoom),
        base_(scene.palette.color(QPalette::Base)),
        ink_(scene.palette.color(QPalette::Text)),
        small_(scene.font) {
    small_.setPointSizeF(scene.font.pointSizeF() * 0.85);
  }

  void paint() {
    painter_.setRenderHint(QPainter::Antialiasing, detailed_);
    for (const EdgeRoute& route : document_.layout.routes) {
      if (in_view(route.bounds)) edge(route);
    }
    painter_.setFont(small_);
    for (const ShapeLabel& each : document_.labels) {
      if (detailed_ && in_view(each.box)) label(each);
    }
    for (const ValueTag& each : document_.layout.tags) {
      if (detailed_ && in_view(each.box)) tag(each);
    }
    painter_.setFont(scene_.font);
    for (mil::NodeId id = 0; id < document_.faces.size(); ++id) {
      if (in_view(document_.layout.boxes[id])) node(id);
    }
  }

 private:
  bool in_view(const QRectF& box) const { return scene_.visible.intersects(box); }

  void write(const QRectF& box, const QString& text, const QColor& colour, Qt::Alignment side) {
    painter_.setPen(colour);
    const QFontMetricsF metrics(painter_.font());
    painter_.drawText(box, static_cast<int>(side | Qt::AlignVCenter),
                      metrics.elidedText(text, Qt::ElideMiddle, box.width()));
  }

  void edge(const EdgeRoute& route) {
    const mil::GraphEdge& ends = document_.graph.edges[route.edge];
    const bool chosen = scene_.selected == ends.from || scene_.selected == ends.to;
    const QColor colour = chosen ? tone(Tone::accent) : blend(base_, ink_, 0.45);
    painter_.strokePath(route.path, QPen(colour, !detailed_ ? 0 : chosen ? 1.8 : 1.1));
    if (!detailed_) return;
    const QPointF tip = route.path.currentPosition();
    QLineF back(tip, route.path.elementAt(route.path.elementCount() - 2));
    if (back.length() < 0.01) back.setP2(tip - QPointF(0, 1));
    back.setLength(7);
    const QPointF across(back.dy() * 0.45, -back.dx() * 0.45);
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(colour);
    painter_.drawPolygon(QPolygonF({tip, back.p2() + across, back.p2() - across}));
  }

  void label(const ShapeLabel& each) {
    painter_.fillRect(each.box, base_);
    painter_.setPen(tone(Tone::muted));
    painter_.drawText(each.box, Qt::AlignCenter | Qt::TextDontClip, each.text);
  }

  void tag(const ValueTag& each) {
    const QColor colour = tone(scene_.selected == each.source ? Tone::accent : Tone::muted);
    painter_.setPen(QPen(colour, 1, Qt::DashLine));
    painter_.setBrush(base_);
    painter_.drawRoundedRect(each.box, each.box.height() / 2, each.box.height() / 2);
    write(each.box.adjusted(6, 0, -6, 0), "↑ " + to_qt(each.value->name), colour, Qt::AlignHCenter);
  }

  void badge(const QRectF& header, Severity severity) {
    const double radius = header.height() * 0.3;
    const QPointF centre(header.right() - radius - 6, header.center().y());
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(severity_colour(severity));
    painter_.drawEllipse(centre, radius, radius);
    QFont bold = small_;
    bold.setBold(true);
    painter_.setFont(bold);
    write(QRectF(centre - QPointF(radius, radius), centre + QPointF(radius, radius)),
          severity == Severity::note ? "i" : "!", base_, Qt::AlignHCenter);
    painter_.setFont(scene_.font);
  }

  void halo(const QRectF& box, double radius, const QColor& colour) {
    const double width = std::max(4.0, 3 / scene_.zoom);
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(colour);
    painter_.drawRoundedRect(box.adjusted(-width, -width, width, width), radius + 4, radius + 4);
  }

  void node(mil::NodeId id) {
    const NodeFace& face = document_.faces[id];
    const QRectF box = document_.layout.boxes[id];
    const bool is_op = document_.graph.nodes[id].kind == mil::NodeKind::operation;
    const bool flagged = !face.notes.empty() && face.notes[0].severity != Severity::note;
    const Tint* tint = is_op && id < scene_.tints.size() ? &scene_.tints[id] : nullptr;
    const QColor grey = blend(base_, ink_, 0.55);
    const QColor colour = tint    ? blend(blend(base_, ink_, 0.3), tone(tint->tone), tint->strength)
                          : is_op ? series_colour(face.colour)
                                  : grey;
    const QColor border = flagged && !tint ? severity_colour(face.notes[0].severity) : colour;
    const double radius = is_op ? corner : box.height() / 2;
    if (scene_.selected == id) {
      halo(box, radius, blend(base_, tone(Tone::accent), 0.7));
    } else if (std::ranges::binary_search(scene_.matches, id)) {
      halo(box, radius, blend(base_, tone(Tone::good), 0.45));
    }
    if (!detailed_) return painter_.fillRect(box, border);

    painter_.setPen(QPen(border, flagged && !tint ? 1.8 : 1.1));
    painter_.setBrush(tint ? blend(base_, tone(tint->tone), 0.6 * tint->strength)
                           : blend(base_, colour, is_op ? 0.2 : 0.06));
    painter_.drawRoundedRect(box, radius, radius);
    const QRectF header(box.topLeft(), QSizeF(box.width(), document_.text_size.header_height()));
    const double badge_room = face.notes.empty() ? 0 : header.height() * 0.6;
    write(header.adjusted(padding, 0, -padding - badge_room, 0), face.title, ink_,
          face.rows.empty() ? Qt::AlignHCenter : Qt::AlignLeft);
    if (!face.notes.empty()) badge(header, face.notes[0].severity);
    if (!face.rows.empty()) rows(face, box.adjusted(1, header.height(), -1, -1));
    if (tint != nullptr && !tint->label.isEmpty()) figure(box, tint->label);
  }

  /// Over the node's top right corner.
  void figure(const QRectF& node, const QString& text) {
    painter_.setFont(small_);
    QRectF box({}, QFontMetricsF(small_).size(0, text) + QSizeF(6, 0));
    box.moveBottomRight(node.topRight() + QPointF(8, -1));
    painter_.fillRect(box, base_);
    painter_.setPen(ink_);
    painter_.drawText(box, Qt::AlignCenter | Qt::TextDontClip, text);
    painter_.setFont(scene_.font);
  }

  void rows(const NodeFace& face, const QRectF& body) {
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(base_);
    painter_.drawRoundedRect(body, corner - 1, corner - 1);
    painter_.drawRect(body.adjusted(0, 0, 0, -corner));
    QRectF line(body.left() + padding - 1, body.top() + 3, body.width() - 2 * padding + 2,
                document_.text_size.line_height);
    for (const QString& row : face.rows) {
      write(line, row, tone(Tone::muted), Qt::AlignLeft);
      line.translate(0, line.height());
    }
  }

  QPainter& painter_;
  const GraphScene& scene_;
  const ModelDocument& document_;
  bool detailed_;
  QColor base_;
  QColor ink_;
  QFont small_;
};

}  // namespace

void paint_graph(QPainter& painter, const GraphScene& scene) {
  GraphPainter(painter, scene).paint();
}

QColor severity_colour(Severity severity) {
  if (severity == Severity::note) return tone(Tone::muted);
  return tone(severity == Severity::error ? Tone::bad : Tone::warning);
}

}  // namespace wattlab::ui
