#include "ui/workbench/listing_view.h"

#include <QBoxLayout>
#include <QComboBox>

#include "core/kernel/pipeline_listing.h"
#include "core/record/run_text.h"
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

ListingView::ListingView() : chooser_(new QComboBox), facts_(new ToneLabel), code_(new CodeEditor) {
  chooser_->setAccessibleName("Listing");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  facts_->setObjectName("facts");
  facts_->setWordWrap(true);
  code_->setObjectName("listing");
  code_->setAccessibleName("Generated code");
  code_->setReadOnly(true);
  code_->setFrameShape(QFrame::StyledPanel);

  auto* bar = new QHBoxLayout;
  bar->addWidget(chooser_, 0, Qt::AlignTop);
  bar->addWidget(facts_, 1);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addLayout(bar);
  column->addWidget(code_, 1);
  addWidget(make_hint("Press Run to see the code that the compiler generates."));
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
  chooser_->setVisible(!listings_.empty());
  run_facts_ = report.facts;
  show_facts();
  if (isVisible()) show_chosen();
}

void ListingView::show_checked_facts(std::vector<Fact> facts) {
  checked_facts_ = std::move(facts);
  show_facts();
}

void ListingView::show_facts() {
  std::vector<Fact> all = run_facts_;
  std::ranges::copy_if(checked_facts_, std::back_inserter(all), [this](const Fact& fact) {
    return std::ranges::count(run_facts_, fact.key, &Fact::key) == 0;
  });
  QStringList figures;
  QStringList notes;
  for (const Fact& fact : all) {
    figures << to_qt(fact.label + " " + lab::format_fact(fact)).replace(' ', QChar::Nbsp);
    if (!fact.note.empty()) notes << to_qt(fact.label + ": " + fact.note);
  }
  facts_->setText(figures.join("  ·  "));
  facts_->setToolTip(plain_tooltip(notes.join('\n')));
  setCurrentIndex(listings_.empty() && figures.isEmpty() ? 0 : 1);
}

void ListingView::showEvent(QShowEvent* /*event*/) { show_chosen(); }

void ListingView::show_chosen() {
  if (listings_.empty()) {
    code_->set_code(run_facts_.empty() ? "// Press Run to see the code that the compiler generates."
                                       : "// The compiler gave no listing of its code.");
    emit shown({});
    return;
  }
  const Listing& listing = listings_.at(chooser_->currentIndex());
  code_->set_syntax(syntax_of(listing));
  code_->update_code(listing.text);
  emit shown(listing.source_lines);
}

}  // namespace wattlab::ui
