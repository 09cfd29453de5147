#pragma once

#include <QWidget>

#include "ui/mil/graph_canvas.h"

class QComboBox;
class QLineEdit;

namespace wattlab::ui {

class ToneLabel;

/// The Graph tab: the canvas, with search, colours and zoom above it.
class GraphView : public QWidget {
 public:
  GraphView();

  GraphCanvas* canvas() const { return canvas_; }
  void show_document(DocumentPointer document, bool keep_view);
  /// A new profile colours the graph by what it has most to say about.
  void show_layers(const NodeLayers& layers);
  /// Above the graph if there is one, and else in its place. Empty for none.
  void show_message(const QString& text);
  void focus_search();

 private:
  void colour();
  void search();
  void go_to_match(int step);

  GraphCanvas* canvas_;
  QLineEdit* query_;
  ToneLabel* found_;
  QComboBox* colour_by_;
  ToneLabel* legend_;
  ToneLabel* message_;
  NodeLayers layers_;
  std::vector<mil::NodeId> matches_;
  int current_ = -1;
};

}  // namespace wattlab::ui
