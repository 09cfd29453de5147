#pragma once

#include <QTimer>

#include "ui/mil/document.h"
#include "ui/mil/output_probe.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {

class GraphView;
class Inspector;
class OpTable;
class SlowWork;

/// Adds to the shared frame a model's graph, its table of ops, and a view of the selected op.
class MilPanel : public KernelPanel {
  Q_OBJECT

 public:
  explicit MilPanel(Workspace& workspace);
  ~MilPanel() override;

  /// Null until the model has been read.
  const DocumentPointer& model() const { return document_; }
  void find() override;

 signals:
  /// The graph is up to date with the text, or says why it cannot be.
  void graph_updated();
  /// For the window to open.
  void template_written(const QString& model);

 protected:
  void show_place(Position position) override;
  void showEvent(QShowEvent* event) override;

 private:
  void start_over();
  void note_change();
  void reload();
  void show_loaded(Result<DocumentPointer> loaded);
  void show_document(DocumentPointer document);
  void choose(mil::NodeId node);
  void select(std::optional<mil::NodeId> node);
  void follow_cursor(int line);
  void go_to_text();
  void show_output();
  void ask_for_template();

  GraphView* graph_;
  OpTable* table_;
  Inspector* inspector_;
  DocumentPointer document_;
  std::optional<mil::NodeId> selected_;

  /// What the graph is, or is being, made from.
  std::optional<DocumentRequest> request_;
  QTimer typing_pause_;
  SlowWork* loading_;
  OutputProbe probe_;
  bool edited_since_run_ = false;
};

}  // namespace wattlab::ui
