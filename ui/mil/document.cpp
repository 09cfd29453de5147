#include "ui/mil/document.h"

#include <algorithm>
#include <unordered_map>

#include "core/base/text.h"
#include "core/experiment/substitution.h"
#include "core/mil/analysis/check.h"
#include "core/mil/analysis/shapes.h"
#include "core/mil/ane/rules.h"
#include "core/mil/read.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

constexpr qsizetype most_rows = 4;
constexpr qsizetype most_characters = 34;

/// Words in the kinds of ops, in the order of the series colours: weighted sums, activations, norms
/// and reductions, conversions. Ops that only move data are grey, and the rest are arithmetic.
constexpr std::array<std::string_view, 4> families{
    "conv linear matmul einsum attention lstm gru rnn",
    "relu gelu silu elu sigmoid tanh soft clip threshold", "norm pool reduce topk argsort cumsum",
    "cast quantize"};
constexpr std::string_view moves =
    "shape transpose concat split stack slice squeeze dims gather scatter pad tile identity "
    "flatten state space shuffle reverse crop";
constexpr int arithmetic_colour = 6;
constexpr int move_colour = 7;

bool mentions(std::string_view kind, std::string_view words) {
  return std::ranges::any_of(split(words, ' '),
                             [&](std::string_view word) { return kind.find(word) != kind.npos; });
}

int colour_of(std::string_view kind) {
  for (std::size_t family = 0; family < families.size(); ++family) {
    if (mentions(kind, families[family])) return static_cast<int>(family);
  }
  return mentions(kind, moves) ? move_colour : arithmetic_colour;
}

NodeFace face_of(const mil::GraphNode& node, const mil::Scope& scope) {
  NodeFace face{.title = to_qt(node.operation ? node.operation->kind : node.variable->name)};
  if (node.operation != nullptr) {
    face.colour = colour_of(node.operation->kind);
    face.keywords = node.operation->kind;
    face.ane = mil::ane_verdict(*node.operation, scope);
    face.cure = mil::cure_for(*node.operation, scope);
  }
  for (const mil::Variable& value : node.values()) face.keywords += ' ' + value.name;
  for (const mil::FoldedConstant& constant : node.constants) {
    if (!mil::holds_weights(*constant.type)) continue;
    face.keywords += ' ' + constant.operand->name;
    if (face.rows.size() == most_rows) continue;
    face.rows << to_qt(constant.input->name) + "  " + shape_text(*constant.type);
  }
  face.keywords = to_lower(face.keywords);
  return face;
}

QSizeF size_of(const NodeFace& face, TextSize text) {
  qsizetype longest = face.title.size() + (face.notes.empty() ? 0 : 3);
  for (const QString& row : face.rows) longest = std::max(longest, row.size());
  const double rows = static_cast<double>(face.rows.size());
  return {std::clamp<qsizetype>(longest, 7, most_characters) * text.character_width + 22,
          text.header_height() + (rows > 0 ? rows * text.line_height + 6 : 0)};
}

/// Gives each node the lines of its op and of the constants that it is the first to use.
std::map<Position, mil::NodeId> find_owners(const ModelDocument& document) {
  std::map<Position, mil::NodeId> owners;
  for (mil::NodeId id = 0; id < document.graph.nodes.size(); ++id) {
    const mil::GraphNode& node = document.graph.nodes[id];
    owners.emplace(node.position, id);
    std::vector<const mil::Operation*> pending;
    pending.reserve(node.constants.size());
    for (const mil::FoldedConstant& constant : node.constants) {
      pending.push_back(constant.definition);
    }
    while (!pending.empty()) {
      const mil::Operation* constant = pending.back();
      pending.pop_back();
      if (!constant || !is_constant(*constant) || !owners.emplace(constant->position, id).second) {
        continue;
      }
      for (const mil::Input& input : constant->inputs) {
        for (const mil::Operand& operand : input.operands) {
          if (const auto* found = document.scope.find(operand.name)) {
            pending.push_back(found->operation);
          }
        }
      }
    }
  }
  return owners;
}

void add_notes(ModelDocument& document, const std::map<Position, mil::NodeId>& owners) {
  for (const Diagnostic& found : mil::check_program(document.program, Severity::warning)) {
    const auto owner = owners.find(found.location.position);
    if (owner == owners.end()) continue;
    document.faces[owner->second].notes.push_back({found.severity, to_qt(found.message)});
  }
  std::unordered_map<const mil::Variable*, mil::NodeId> ports;
  for (mil::NodeId id = 0; id < document.graph.nodes.size(); ++id) {
    ports.emplace(document.graph.nodes[id].variable, id);
  }
  std::unordered_map<const mil::AneRule*, QString> texts;
  const auto findings =
      mil::find_ane_issues(document.function, document.scope, document.program.version);
  std::unordered_map<const mil::AneRule*, std::size_t> counts;
  for (const mil::AneFinding& finding : findings) ++counts[finding.rule];
  const std::size_t most_marked = std::max<std::size_t>(4, document.faces.size() / 2);
  for (const mil::AneFinding& finding : findings) {
    const auto owner = finding.operation ? owners.find(finding.operation->position) : owners.end();
    if (finding.operation != nullptr && owner == owners.end()) continue;
    QString& text = texts[finding.rule];
    if (text.isEmpty()) text = "ANE: " + to_qt(to_string(*finding.rule));
    const mil::NodeId id = finding.operation ? owner->second : ports.at(finding.variable);
    const bool common = counts[finding.rule] > most_marked;
    document.faces[id].notes.push_back(
        {common ? Severity::note : finding.rule->severity, text, common});
  }
  for (NodeFace& face : document.faces) {
    std::ranges::sort(face.notes, std::greater(), &NodeNote::severity);
  }
}

void add_faces(ModelDocument& document) {
  for (const mil::GraphNode& node : document.graph.nodes)
    document.faces.push_back(face_of(node, document.scope));
  const auto owners = find_owners(document);
  for (const auto& [position, id] : owners) document.node_on_line.emplace(position.line, id);
  const auto fixed = mil::with_fixed_shapes(document.program, document.function, {});
  document.at_default_shapes = fixed.has_value();
  const auto costs = fixed ? mil::operation_costs(*fixed, mil::Scope(*fixed))
                           : mil::operation_costs(document.function, document.scope);
  document.total = mil::total_cost(costs);
  for (const auto& [operation, cost] : costs) {
    const auto owner = owners.find(operation->position);
    if (owner != owners.end()) document.faces[owner->second].cost = cost;
  }
  add_notes(document, owners);
}

/// Where a route is half a gap below its start.
QPointF label_point(const QPainterPath& path, double layer_bottom) {
  const QPolygonF points = path.toSubpathPolygons().value(0);
  const double y = layer_bottom + layer_gap / 2 - 3;
  for (qsizetype i = 1; i < points.size(); ++i) {
    if (points[i].y() < y) continue;
    const QPointF step = points[i] - points[i - 1];
    return step.y() > 0 ? points[i] - step * std::min(1.0, (points[i].y() - y) / step.y())
                        : points[i];
  }
  return path.currentPosition();
}

/// A shape is written just under the node that makes it, wherever there is room.
void add_labels(ModelDocument& document) {
  constexpr std::size_t most_per_node = 8;
  const TextSize size = document.text_size;
  std::vector<std::vector<QRectF>> taken(document.graph.nodes.size());
  for (const EdgeRoute& route : document.layout.routes) {
    const mil::GraphEdge& edge = document.graph.edges[route.edge];
    const QPointF start = route.path.elementAt(0);
    const QRectF source = document.layout.boxes[edge.from];
    const bool from_tag = !source.adjusted(-4, -4, 4, 4).contains(start);
    std::vector<QRectF>& others = taken[edge.from];
    if (!from_tag && others.size() >= most_per_node) continue;
    const QString text = shape_text(edge.value->type).left(most_characters);
    QRectF box(0, 0, text.size() * size.character_width * 0.85 + 6, size.line_height * 0.85);
    box.moveCenter(label_point(route.path, from_tag ? start.y() : source.bottom()));
    if (!from_tag) {
      if (std::ranges::any_of(others, [&](const QRectF& each) { return each.intersects(box); })) {
        continue;
      }
      others.push_back(box);
    }
    document.labels.push_back({box, text});
  }
}

const mil::Function& choose_function(const mil::Program& program, std::string_view entry) {
  const mil::Function* named = program.function(entry);
  return named != nullptr ? *named : mil::default_function(program);
}

}  // namespace

ModelDocument::ModelDocument(mil::Program model, std::string_view entry)
    : program(std::move(model)),
      function(choose_function(program, entry)),
      scope(function),
      graph(mil::build_graph(function)) {}

Result<DocumentPointer> load_document(const DocumentRequest& request, TextSize text_size,
                                      const std::stop_token& stop) {
  const lab::Substitution filled = TRY(lab::Substitution::apply(request.source, request.params));
  auto document =
      std::make_shared<ModelDocument>(TRY(mil::read_model(filled.source())), request.entry);
  document->text_size = text_size;
  add_faces(*document);
  std::vector<QSizeF> sizes;
  sizes.reserve(document->faces.size());
  for (const NodeFace& face : document->faces) sizes.push_back(size_of(face, text_size));
  const QSizeF tag_size(14 * text_size.character_width, text_size.line_height + 4);
  document->layout = TRY(lay_out_graph(document->graph, sizes, tag_size, stop));
  add_labels(*document);
  return document;
}

QString shape_text(const mil::Type& type) {
  const bool array = type.kind == mil::TypeKind::tensor || type.kind == mil::TypeKind::state;
  if (!array || type.shape.empty()) return to_qt(to_string(type));
  QStringList sizes;
  for (const std::int64_t size : type.shape) sizes << (size < 0 ? "?" : QString::number(size));
  return sizes.join(u'×');
}

QString type_text(const mil::Type& type) {
  if (type.kind != mil::TypeKind::tensor || type.shape.empty()) return to_qt(to_string(type));
  return to_qt(to_string(type.element)) + ' ' + shape_text(type);
}

QString count_text(std::optional<double> count) {
  if (!count) return "?";
  return *count < 1000 ? QString::number(qRound(*count)) : to_qt(format_si(*count, "")).trimmed();
}

QString bytes_text(std::optional<double> bytes) {
  if (!bytes) return "?";
  return to_qt(format_bytes(static_cast<std::uint64_t>(std::min(*bytes, 0x1p63))));
}

}  // namespace wattlab::ui
