#pragma once

#include <QScrollArea>

#include "ui/common/jobs.h"
#include "ui/mil/document.h"
#include "ui/workbench/tensor_model.h"

class QComboBox;
class QLabel;
class QTableView;

namespace wattlab::ui {

class HistogramView;

/// The Op tab: all that is known about the selected node.
class Inspector : public QScrollArea {
  Q_OBJECT

 public:
  Inspector();

  void show_node(DocumentPointer document, std::optional<mil::NodeId> node);
  /// What the node gave in a run; several for an op with several outputs.
  void show_outputs(std::vector<lab::Output> outputs);
  /// Says why there is no output to show.
  void show_no_output(const QString& reason);

 signals:
  /// The user wants to see the node in the text.
  void text_requested();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  /// A histogram, under a chooser of the tensor that it shows.
  struct Pane {
    Pane(const QString& title, const QString& name);
    QWidget* widget;
    QComboBox* chooser;
    HistogramView* histogram;
    Background counting;
  };

  void write_texts();
  void list_weights();
  void show_chosen_weights();
  void show_chosen_output();

  DocumentPointer document_;
  std::optional<mil::NodeId> node_;
  std::vector<const mil::Operand*> weights_;
  std::vector<lab::Output> outputs_;

  QLabel* heading_;
  QLabel* details_;
  Pane weights_pane_;
  Pane output_pane_;
  TensorModel* values_;
  QTableView* values_table_;
};

}  // namespace wattlab::ui
