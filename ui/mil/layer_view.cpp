#include "ui/mil/layer_view.h"

#include <QBoxLayout>
#include <QPushButton>

#include "ui/common/widgets.h"

namespace wattlab::ui {

LayerView::LayerView()
    : start_(new QPushButton("Profile on the CPU")),
      summary_(new ToneLabel),
      table_(new OpTable(OpTable::Subject::layers)) {
  start_->setObjectName("profile_layers");
  auto* invitation = new QWidget;
  auto* centred = new QVBoxLayout(invitation);
  centred->addStretch();
  centred->addWidget(
      make_hint("See what each op costs, and where fp16 overflows or drifts from f32."));
  centred->addWidget(start_, 0, Qt::AlignHCenter);
  centred->addStretch();
  addWidget(invitation);

  summary_->setObjectName("layers_summary");
  summary_->setWordWrap(true);
  summary_->setMargin(6);
  summary_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  auto* results = new QWidget;
  auto* column = new QVBoxLayout(results);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(summary_);
  column->addWidget(table_, 1);
  addWidget(results);
}

void LayerView::show_layers(const DocumentPointer& document, const NodeLayers& layers) {
  const LayerProfile* profile = layers.profile();
  setCurrentIndex(profile != nullptr ? 1 : 0);
  table_->show_document(profile != nullptr ? document : nullptr, layers);
  summary_->setText(profile != nullptr ? to_qt(summarize(*profile)) : "");
}

}  // namespace wattlab::ui
