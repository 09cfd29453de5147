// Where the parts of a panel go.

#include <QBoxLayout>
#include <QSplitter>
#include <QToolButton>

#include "ui/common/widgets.h"
#include "ui/editor/find_bar.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/output_view.h"
#include "ui/workbench/run_summary.h"
#include "ui/workbench/variant_chooser.h"

namespace wattlab::ui {

void KernelPanel::lay_out() {
  editor_->setObjectName("source");
  editor_->setAccessibleName("Source");
  editor_splitter_->addWidget(editor_);
  auto* text_page = new QWidget;
  auto* text = new QVBoxLayout(text_page);
  text->setContentsMargins({});
  text->setSpacing(0);
  text->addWidget(editor_splitter_, 1);
  text->addWidget(find_bar_);

  title_->setObjectName("title");
  title_->set_tone(Tone::muted);
  title_->elide();
  auto* header = new QWidget;
  tools_ = new QHBoxLayout(header);
  tools_->setContentsMargins(10, 1, 4, 1);
  tools_->setSpacing(4);
  tools_->addWidget(title_, 1);
  tools_->addWidget(variants_);

  panes_->add(text_page, "Text");
  panes_->set_header(text_page, header);
  panes_->add(summary_, "Summary");
  panes_->add(arguments_, "Arguments");
  panes_->add(output_, "Output");
  panes_->add(listings_, "Code");
  panes_->arrange(usual_layout());
  float_notices(*this, panes_, {disk_notice_, notice_}, Qt::AlignLeft);
}

void KernelPanel::add_tool(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  if (action->menu() != nullptr) button->setPopupMode(QToolButton::InstantPopup);
  tools_->addWidget(button);
  button->setVisible(action->isVisible());
  connect(action, &QAction::changed, button, [=] { button->setVisible(action->isVisible()); });
}

}  // namespace wattlab::ui
