#pragma once

#include <QString>
#include <QStringList>
#include <map>
#include <memory>

#include "core/mil/analysis/cost.h"
#include "core/mil/ane/rewrite.h"
#include "core/mil/ane/status.h"
#include "core/record/params.h"
#include "ui/mil/layout.h"

namespace wattlab::ui {

/// An error, or a remark about the Neural Engine.
struct NodeNote {
  Severity severity = Severity::warning;
  QString text;
  /// True of most of the model, so that marking it would hide what is true of few ops.
  bool common = false;
};

/// What a node shows.
struct NodeFace {
  QString title;
  /// Its weights, as "name shape".
  QStringList rows;
  /// A series colour, by the family of the op.
  int colour = 0;
  /// The gravest first.
  std::vector<NodeNote> notes;
  mil::Cost cost;
  /// Empty for an input or an output.
  std::optional<mil::AneVerdict> ane;
  const mil::Cure* cure = nullptr;
  /// All that a search may match, in lower case.
  std::string keywords;
};

struct ShapeLabel {
  QRectF box;
  QString text;
};

/// The size of the graph's font, taken on the UI thread.
struct TextSize {
  double character_width = 0;
  double line_height = 0;

  double header_height() const { return line_height + 8; }
};

struct DocumentRequest {
  /// With no text, the model at the path is read.
  Source source;
  lab::Params params;
  std::string entry;
};

/// One function of a model, read, checked and laid out. It never changes, so any thread may read
/// it.
struct ModelDocument {
  explicit ModelDocument(mil::Program model, std::string_view entry);
  ModelDocument(const ModelDocument&) = delete;

  mil::Program program;
  const mil::Function& function;
  mil::Scope scope;
  mil::Graph graph;
  /// By node.
  std::vector<NodeFace> faces;
  mil::Cost total;
  /// True where the shapes are flexible, so that the costs are those of the default ones.
  bool at_default_shapes = false;
  TextSize text_size;
  GraphLayout layout;
  std::vector<ShapeLabel> labels;
  /// The node that each op's line belongs to; a constant's is its first user.
  std::map<int, mil::NodeId> node_on_line;
};

using DocumentPointer = std::shared_ptr<const ModelDocument>;

/// Slow for a large model: keep it off the UI thread.
Result<DocumentPointer> load_document(const DocumentRequest& request, TextSize text_size,
                                      const std::stop_token& stop);

/// "1×64×?", or the type where there is no shape to speak of.
QString shape_text(const mil::Type& type);
/// "fp16 1×64×?"
QString type_text(const mil::Type& type);
/// "12.6 M", or "?" if it is unknown.
QString count_text(std::optional<double> count);
QString bytes_text(std::optional<double> bytes);

}  // namespace wattlab::ui
