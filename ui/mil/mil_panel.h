#pragma once

#include <QTimer>

#include "ui/mil/node_layers.h"
#include "ui/mil/output_probe.h"
#include "ui/mil/picture_inputs.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {

class GraphView;
class Inspector;
class LayerView;
class OpTable;
class RewriteMenu;
class SlowWork;

/// Adds to the shared frame a model's graph, its tables of ops and layers, and a view of the
/// selected op.
class MilPanel : public KernelPanel {
  Q_OBJECT

 public:
  explicit MilPanel(Workspace& workspace);
  ~MilPanel() override;

  /// Null until the model has been read.
  const DocumentPointer& model() const { return document_; }
  void find() override;
  void save_package(const fs::path& package);

 signals:
  /// The graph is up to date with the text, or says why it cannot be.
  void graph_updated();
  /// For the window to open.
  void model_written(const QString& model);

 protected:
  void show_place(Position position) override;
  void showEvent(QShowEvent* event) override;

 private:
  void add_tools();
  void follow_runs();
  void start_over();
  void note_change();
  void reload();
  void show_loaded(Result<DocumentPointer> loaded);
  void show_document(DocumentPointer document);
  void show_profile(std::shared_ptr<const LayerProfile> profile);
  void choose(mil::NodeId node);
  void select(std::optional<mil::NodeId> node);
  void follow_cursor(int line);
  void go_to_text();
  void show_output();
  void ask_for_template();
  void ask_for_package();
  void read_pictures(lab::Job& job);

  GraphView* graph_;
  OpTable* table_;
  Inspector* inspector_;
  LayerView* layers_;
  RewriteMenu* rewrites_ = nullptr;
  DocumentPointer document_;
  std::optional<mil::NodeId> selected_;

  /// What the graph is, or is being, made from.
  std::optional<DocumentRequest> request_;
  QTimer typing_pause_;
  SlowWork* loading_;
  OutputProbe probe_;
  bool edited_since_run_ = false;
  std::shared_ptr<const LayerProfile> profile_;
  PictureInputs pictures_;
  /// From the latest check that gave any, since the graph is made only while it is shown.
  std::vector<Signature> entries_;
  std::string default_entry_;
};

}  // namespace wattlab::ui
