#pragma once

#include <QScrollArea>

#include "core/record/run.h"
#include "ui/mil/node_layers.h"

class QComboBox;
class QLabel;

namespace wattlab::ui {

class DataView;
class ProgressLine;
class SlowWork;
class ToneLabel;

/// The Op tab: all that is known about the selected node.
class Inspector : public QScrollArea {
  Q_OBJECT

 public:
  Inspector();

  void show_node(DocumentPointer document, std::optional<mil::NodeId> node);
  void show_layers(const NodeLayers& layers);
  /// What the node gave in a run; several for an op with several outputs.
  void show_outputs(std::vector<lab::Output> outputs);
  /// Says why there is no output to show.
  void show_no_output(const QString& reason);
  /// Says that the output is on its way, and offers to cancel that.
  void await_outputs();

 signals:
  /// The user wants to see the node in the text.
  void text_requested();
  void rewrite_requested();
  void outputs_cancelled();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  enum class Kind { output, weights };

  void write_texts();
  void find_weights();
  /// Outputs, or one entry for the lack of them, and then weights.
  void list_tensors();
  int output_entries() const;
  void show_chosen();
  void show_weights(const mil::FoldedConstant& constant);
  /// The remark goes beside a tensor, or in place of one.
  void show_tensor(std::optional<lab::Output> tensor, const QString& remark);

  DocumentPointer document_;
  std::optional<mil::NodeId> node_;
  NodeLayers layers_;
  std::vector<mil::FoldedConstant> weights_;
  std::vector<lab::Output> outputs_;
  QString why_no_output_;
  /// What the user last chose, which other nodes then open on.
  std::optional<Kind> wanted_;
  const mil::Operand* shown_weights_ = nullptr;

  QLabel* heading_;
  QLabel* details_;
  QComboBox* chooser_;
  ToneLabel* remark_;
  DataView* data_;
  SlowWork* reading_;
  ProgressLine* probing_;
};

}  // namespace wattlab::ui
