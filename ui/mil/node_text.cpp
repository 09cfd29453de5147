#include "ui/mil/node_text.h"

#include "core/mil/print.h"
#include "core/record/layer_text.h"
#include "ui/common/theme.h"
#include "ui/mil/graph_painter.h"

namespace wattlab::ui {
namespace {

constexpr qsizetype most_rows = 40;

/// Rich text wraps only at spaces, so long names get places to break.
QString escaped(const QString& text, qsizetype longest = 200) {
  constexpr qsizetype longest_word = 56;
  const QString cut = text.size() > longest ? text.left(longest) + "…" : text;
  QString broken;
  qsizetype run = 0;
  for (const QChar c : cut) {
    run = c.isSpace() ? 0 : run + 1;
    if (run > longest_word && !c.isLowSurrogate()) {
      broken += QChar(0x200B);
      run = 0;
    }
    broken += c;
  }
  return broken.toHtmlEscaped();
}

QString coloured(const QString& html, const QColor& colour) {
  return "<span style='color:" + colour.name() + "'>" + html + "</span>";
}

QString muted(const QString& text) { return coloured(escaped(text), tone(Tone::muted)); }

QString row(const QString& label, const QString& html) {
  return "<tr><td style='padding-right:14px'>" + muted(label) + "</td><td>" + html + "</td></tr>";
}

QString named(std::string_view name, const mil::Type& type) {
  return escaped(to_qt(name)) + " &nbsp;" + muted(type_text(type));
}

QString describe(const mil::Scope& scope, const mil::Operand& operand) {
  const mil::Type& type = *scope.type_of(operand);
  if (const mil::Value* literal = scope.literal_of(operand)) {
    const QString value = escaped(to_qt(summarize(*literal)));
    return mil::holds_weights(type) ? value + " &nbsp;" + muted(type_text(type)) : value;
  }
  const mil::Operation* maker = scope.find(operand.name)->operation;
  const bool compressed = maker != nullptr && is_constant(*maker);
  return named(operand.name, type) + (compressed ? muted(", from " + to_qt(maker->kind)) : "");
}

QStringList operation_rows(const mil::Scope& scope, const mil::Operation& operation) {
  QStringList rows;
  for (const mil::Input& input : operation.inputs) {
    for (const mil::Operand& operand : input.operands) {
      if (rows.size() > most_rows) return rows;
      const bool first = &operand == &input.operands.front();
      rows << row(first ? to_qt(input.name) : "", describe(scope, operand));
    }
  }
  for (const mil::Attribute& attribute : operation.attributes) {
    if (rows.size() > most_rows) return rows;
    const QString value = to_qt(summarize(attribute.value));
    if (attribute.name == "name" && value == '"' + to_qt(operation.name()) + '"') continue;
    rows << row(to_qt(attribute.name), escaped(value));
  }
  return rows;
}

/// From the start of the node's line to the end of its statement.
QString statement_at(std::string_view text, int line, bool is_operation) {
  constexpr std::size_t longest = 2000;
  for (int skipped = 1; skipped < line; ++skipped) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, longest);
  const std::size_t end = is_operation ? std::min(text.find(";\n"), longest) + 1 : text.find('\n');
  return to_qt(text.substr(0, end)).simplified();
}

QString cost_text(const mil::Cost& cost, const mil::Cost& total) {
  QString text = count_text(cost.operations) + " operations";
  if (cost.operations > 0 && total.operations > 0) {
    text += QString(" (%1% of all)").arg(100 * *cost.operations / *total.operations, 0, 'f', 1);
  }
  text += " · " + bytes_text(cost.bytes) + " moved";
  return cost.parameters > 0 ? text + " · " + count_text(cost.parameters) + " parameters" : text;
}

QString layer_figures(const Layer& layer) {
  QString html = escaped(to_qt(lab::time_text(layer)) + " · values " + range_text(layer) +
                         " · drift " + to_qt(format_drift(layer.drift)));
  if (layer.nonfinite == 0) return html;
  return html + " · " +
         coloured(QString("%1 infinite or NaN").arg(layer.nonfinite), tone(Tone::bad));
}

QString paragraph(const QString& html) { return "<p style='margin:6px 0 0 0'>" + html + "</p>"; }

}  // namespace

QString node_heading(const ModelDocument& document, mil::NodeId id, const Layer* layer) {
  const mil::GraphNode& node = document.graph.nodes[id];
  const NodeFace& face = document.faces[id];
  const QString kind = node.operation != nullptr           ? face.title
                       : node.kind == mil::NodeKind::input ? "input"
                                                           : "output";
  QString html = "<big><b>" + escaped(kind) + "</b> &nbsp;" + escaped(to_qt(node.name())) +
                 "</big> &nbsp; <a href='line'>" +
                 coloured(QString("line %1").arg(node.position.line), tone(Tone::accent)) + "</a>";
  if (node.operation != nullptr) html += "<br>" + muted(cost_text(face.cost, document.total));
  if (layer != nullptr) html += "<br>" + layer_figures(*layer);
  if (face.ane) {
    html += paragraph(coloured("Neural Engine: <b>" + to_qt(to_string(face.ane->status)) + "</b>",
                               tone(tone_of(face.ane->status))) +
                      muted(" · " + to_qt(to_string(*face.ane))));
  }
  for (const NodeNote& note : face.notes) {
    html += paragraph(coloured(escaped(note.text, 1000), severity_colour(note.severity)));
  }
  if (face.cure != nullptr) {
    html += paragraph(
        "<a href='rewrite'>" +
        coloured(escaped("Rewrite this " + to_qt(face.cure->offer)), tone(Tone::accent)) + "</a>");
  }
  return html;
}

QString node_details(const ModelDocument& document, mil::NodeId id) {
  const mil::GraphNode& node = document.graph.nodes[id];
  QStringList rows;
  if (node.operation != nullptr) rows = operation_rows(document.scope, *node.operation);
  for (const mil::Variable& value : node.values()) {
    if (rows.size() > 2 * most_rows) break;
    rows << row(node.operation != nullptr ? "gives" : "value", named(value.name, value.type));
  }
  if (rows.size() > most_rows) rows << row("…", "the text has more");
  const QString statement =
      statement_at(document.program.source.text, node.position.line, node.operation != nullptr);
  return "<table>" + rows.join("") + "</table><p style=\"font-family:'" +
         code_font().family().toHtmlEscaped() + "',monospace\">" + escaped(statement, 1000) +
         "</p>";
}

}  // namespace wattlab::ui
