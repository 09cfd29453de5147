// Where the parts of a panel go.

#include <QBoxLayout>
#include <QProxyStyle>
#include <QSplitter>
#include <QTabBar>
#include <QTabWidget>
#include <QToolButton>

#include "ui/common/widgets.h"
#include "ui/editor/find_bar.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_panel.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/output_view.h"
#include "ui/workbench/problem_list.h"
#include "ui/workbench/variant_chooser.h"
#include "ui/workbench/verdict_bar.h"

namespace wattlab::ui {
namespace {

/// Lets all of a panel's tabs fit in a small window.
class NarrowTabs : public QProxyStyle {
 public:
  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    return metric == PM_TabBarTabHSpace ? 12 : QProxyStyle::pixelMetric(metric, option, widget);
  }
};

QVBoxLayout* tight_column(QWidget* parent) {
  auto* column = new QVBoxLayout(parent);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  return column;
}

}  // namespace

void KernelPanel::lay_out() {
  editor_->setObjectName("source");
  editor_->setAccessibleName("Source");
  editor_splitter_->addWidget(editor_);
  auto* text_page = new QWidget;
  QVBoxLayout* text = tight_column(text_page);
  text->addWidget(editor_splitter_, 1);
  text->addWidget(find_bar_);
  source_tabs_->setDocumentMode(true);
  source_tabs_->setTabBarAutoHide(true);
  // Otherwise Tab would stop at the bar even while it is hidden.
  source_tabs_->setFocusProxy(nullptr);
  source_tabs_->setFocusPolicy(Qt::NoFocus);
  source_tabs_->addTab(text_page, "Text");

  title_->setObjectName("title");
  title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  title_->setMinimumHeight(fontMetrics().height() + 10);
  tools_ = new QHBoxLayout;
  tools_->setContentsMargins(8, 2, 4, 2);
  tools_->setSpacing(4);
  tools_->addWidget(title_, 1);
  tools_->addWidget(variants_);
  auto* left_side = new QWidget;
  QVBoxLayout* left = tight_column(left_side);
  left->addLayout(tools_);
  left->addWidget(source_tabs_, 1);
  left->addWidget(problems_);

  source_tabs_->tabBar()->setAccessibleName("Views of the source");
  result_tabs_->tabBar()->setAccessibleName("Views of the results");
  result_tabs_->setObjectName("results");
  auto* narrow = new NarrowTabs;
  narrow->setParent(result_tabs_);
  result_tabs_->tabBar()->setStyle(narrow);
  result_tabs_->setUsesScrollButtons(false);
  result_tabs_->addTab(arguments_, "Arguments");
  result_tabs_->addTab(output_, "Output");
  result_tabs_->addTab(listings_, "Code");
  auto* right_side = new QWidget;
  QVBoxLayout* right = tight_column(right_side);
  right->addWidget(verdict_);
  right->addWidget(result_tabs_, 1);

  halves_->setChildrenCollapsible(false);
  halves_->addWidget(left_side);
  halves_->addWidget(right_side);
  halves_->setSizes({5400, 4600});
  QVBoxLayout* column = tight_column(this);
  column->addWidget(disk_notice_);
  column->addWidget(notice_);
  column->addWidget(halves_, 1);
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
