#pragma once

#include <QStackedWidget>

#include "ui/mil/op_table.h"

class QPushButton;

namespace wattlab::ui {

/// The Layers tab: what a profile found, in a sentence and for each op.
class LayerView : public QStackedWidget {
 public:
  LayerView();

  /// Invites a profile if there is none.
  void show_layers(const DocumentPointer& document, const NodeLayers& layers);
  OpTable* table() const { return table_; }
  QPushButton* start_button() const { return start_; }

 private:
  QPushButton* start_;
  ToneLabel* summary_;
  OpTable* table_;
};

}  // namespace wattlab::ui
