#include "ui/workbench/listing_view.h"

#include <QBoxLayout>
#include <QComboBox>

#include "core/kernel/pipeline_listing.h"
#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"

namespace wattlab::ui {
namespace {

Syntax syntax_of(const Listing& listing) {
  if (listing.title == "PTX") return Syntax::ptx;
  if (listing.title == "MIL") return Syntax::mil;
  if (listing.title == "LLVM IR") return Syntax::llvm;
  if (listing.title == "SASS" || listing.title == "Assembly") return Syntax::assembly;
  return Syntax::mlir;
}

}  // namespace

ListingView::ListingView() : chooser_(new QComboBox), code_(new CodeEditor) {
  chooser_->setAccessibleName("Listing");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  code_->setObjectName("listing");
  code_->setAccessibleName("Generated code");
  code_->setReadOnly(true);
  code_->setFrameShape(QFrame::StyledPanel);

  auto* bar = new QHBoxLayout;
  bar->addWidget(chooser_, 0, Qt::AlignTop);
  bar->addStretch();
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addLayout(bar);
  column->addWidget(code_, 1);
  addWidget(
      make_hint("After a run, this shows the code that the compiler generated, if it lists any."));
  addWidget(page);
  connect(chooser_, &QComboBox::activated, this, &ListingView::show_chosen);
}

void ListingView::show_report(const Report& report) {
  listings_.clear();
  std::ranges::copy_if(report.listings, std::back_inserter(listings_), [](const Listing& listing) {
    return !listing.pass_time && listing.title != pipeline_listing;
  });
  const QString before = chooser_->currentText();
  chooser_->clear();
  for (const Listing& listing : listings_) chooser_->addItem(to_qt(listing.title));
  chooser_->setCurrentIndex(std::max(0, chooser_->findText(before)));
  setCurrentIndex(listings_.empty() ? 0 : 1);
  if (isVisible()) show_chosen();
}

void ListingView::showEvent(QShowEvent* /*event*/) { show_chosen(); }

void ListingView::show_chosen() {
  if (listings_.empty()) {
    code_->set_code({});
    emit shown({});
    return;
  }
  const Listing& listing = listings_.at(chooser_->currentIndex());
  code_->set_syntax(syntax_of(listing));
  code_->update_code(listing.text);
  emit shown(listing.source_lines);
}

}  // namespace wattlab::ui
