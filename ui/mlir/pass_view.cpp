#include "ui/mlir/pass_view.h"

#include <QApplication>
#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QSplitter>
#include <QTreeWidget>

#include "core/language/mlir/ir_diff.h"
#include "ui/common/widgets.h"
#include "ui/data/slow_work.h"
#include "ui/editor/code_editor.h"
#include "ui/mlir/line_link.h"

namespace wattlab::ui {
namespace {

enum Column { name_column, lines_column, time_column };

// Below the editor's own mark for a lit line, so that it shows over these.
constexpr int removed_mark = 10;
constexpr int added_mark = 11;
/// More would keep the window waiting.
constexpr int max_shown_lines = 20000;

/// A failed compile has no listings, only a note with the IR that its pass failed on.
std::vector<Listing> failed_pass_of(const Report& report) {
  constexpr std::string_view phrase = " failed on this IR:\n";
  for (const Diagnostic& said : report.diagnostics) {
    const std::size_t at = said.message.find(phrase);
    if (at == std::string::npos) continue;
    return {{said.message.substr(0, at) + " (failed)", said.message.substr(at + phrase.size())}};
  }
  return {};
}

}  // namespace

PassView::PassView(SlowWork& comparing, CodeEditor& source)
    : list_(new QTreeWidget),
      show_difference_(new QCheckBox("Show the difference from the pass before")),
      code_(new CodeEditor(Syntax::mlir)),
      link_(new LineLink(source, *code_)),
      comparing_(comparing) {
  list_->setObjectName("passes");
  list_->setAccessibleName("Passes");
  list_->setHeaderLabels({"Pass", "Lines", "Time"});
  list_->setRootIsDecorated(false);
  list_->setUniformRowHeights(true);
  list_->header()->setStretchLastSection(false);
  list_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  list_->header()->setSectionResizeMode(name_column, QHeaderView::Stretch);
  show_difference_->setChecked(true);
  code_->setObjectName("pass_ir");
  code_->setAccessibleName("The program after the pass");
  code_->setReadOnly(true);
  code_->setFrameShape(QFrame::StyledPanel);
  code_->markerDefine(QsciScintilla::Background, removed_mark);
  code_->markerDefine(QsciScintilla::Background, added_mark);
  apply_theme();

  auto* lower = new QWidget;
  auto* column = new QVBoxLayout(lower);
  column->setContentsMargins({});
  column->setSpacing(2);
  column->addWidget(show_difference_);
  column->addWidget(code_, 1);
  auto* splitter = new QSplitter(Qt::Vertical);
  splitter->addWidget(list_);
  splitter->addWidget(lower);
  splitter->setSizes({130, 250});
  addWidget(make_hint("Press Run to see what each pass of the compiler does to the program."));
  addWidget(splitter);
  connect(list_, &QTreeWidget::currentItemChanged, this, &PassView::show_chosen);
  connect(show_difference_, &QCheckBox::toggled, this, &PassView::show_chosen);
}

void PassView::show_report(const Report& report) {
  pending_ = failed_pass_of(report);
  std::ranges::copy_if(report.listings, std::back_inserter(pending_),
                       [](const Listing& listing) { return listing.pass_time.has_value(); });
  comparing_.stop();
  if (pending_.empty()) list({});
  if (isVisible()) compare_pending();
}

void PassView::showEvent(QShowEvent* /*event*/) { compare_pending(); }

void PassView::changeEvent(QEvent* event) {
  QStackedWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) apply_theme();
}

void PassView::apply_theme() {
  const QColor paper = QApplication::palette().color(QPalette::Base);
  code_->setMarkerBackgroundColor(blend(paper, tone(Tone::bad), 0.18), removed_mark);
  code_->setMarkerBackgroundColor(blend(paper, tone(Tone::good), 0.18), added_mark);
  for (int row = 1; row < list_->topLevelItemCount(); ++row) {
    QTreeWidgetItem* pass = list_->topLevelItem(row);
    if (pass->text(lines_column).isEmpty()) pass->setForeground(name_column, tone(Tone::muted));
  }
}

void PassView::compare_pending() {
  if (pending_.empty()) return;
  comparing_.start(
      "Comparing the passes…",
      [listings = std::exchange(pending_, {})](const Watch& watch) {
        return compare(listings, watch);
      },
      [this](std::vector<Pass> passes) { list(std::move(passes)); });
}

std::vector<PassView::Pass> PassView::compare(std::vector<Listing> listings, const Watch& watch) {
  std::vector<Pass> passes(listings.size());
  for (std::size_t i = 0; i < listings.size(); ++i) {
    if (!watch.goes_on(i, listings.size())) return {};
    Pass& pass = passes[i];
    int number = 0;
    const Listing& before = listings[i == 0 ? 0 : i - 1];
    for (const auto& [change, text] : lab::diff_ir(before.text, listings[i].text)) {
      const bool is_gone = change == Change::removed;
      const std::vector<int>& origins = (is_gone ? before : listings[i]).source_lines;
      const std::size_t row = number - (is_gone ? pass.added : pass.removed).size();
      if (is_gone) pass.removed.push_back(number);
      if (change == Change::added) pass.added.push_back(number);
      if (number < max_shown_lines) {
        pass.merged += fmt::format("{}{}\n", mark_of(change), text);
        pass.merged_origins.push_back(row < origins.size() ? origins[row] : 0);
      }
      if (number == max_shown_lines) pass.merged += "// The rest is too long to show here.\n";
      ++number;
    }
  }
  for (std::size_t i = 0; i < listings.size(); ++i) passes[i].listing = std::move(listings[i]);
  return passes;
}

void PassView::list(std::vector<Pass> passes) {
  const QString before = list_->currentItem() != nullptr ? list_->currentItem()->text(0) : "";
  list_->clear();
  passes_ = std::move(passes);
  QTreeWidgetItem* chosen = nullptr;
  for (const Pass& pass : passes_) {
    const bool changed = !pass.removed.empty() || !pass.added.empty();
    const auto& time = pass.listing.pass_time;
    auto* row = new QTreeWidgetItem(
        list_, {to_qt(pass.listing.title),
                changed ? QString("+%1 −%2").arg(pass.added.size()).arg(pass.removed.size()) : "",
                time && &pass != &passes_.front() ? to_qt(to_string(*time)) : ""});
    row->setTextAlignment(lines_column, Qt::AlignRight | Qt::AlignVCenter);
    row->setTextAlignment(time_column, Qt::AlignRight | Qt::AlignVCenter);
    if (chosen == nullptr && (before.isEmpty() ? changed : row->text(0) == before)) chosen = row;
  }
  apply_theme();
  setCurrentIndex(passes_.empty() ? 0 : 1);
  list_->setCurrentItem(chosen != nullptr ? chosen : list_->topLevelItem(0));
}

void PassView::show_chosen() {
  const int row = list_->indexOfTopLevelItem(list_->currentItem());
  if (row < 0 || row >= std::ssize(passes_)) return;
  const Pass& pass = passes_[row];
  if (!show_difference_->isChecked()) {
    code_->set_code(pass.listing.text);
    link_->set_origins(pass.listing.source_lines);
    return;
  }
  code_->set_code(pass.merged);
  int first = max_shown_lines;
  for (const auto& [lines, mark] :
       {std::pair{&pass.removed, removed_mark}, {&pass.added, added_mark}}) {
    for (const int line : *lines) {
      if (line >= max_shown_lines) break;
      code_->markerAdd(line, mark);
      first = std::min(first, line);
    }
  }
  if (first < max_shown_lines) code_->setFirstVisibleLine(std::max(0, first - 2));
  link_->set_origins(pass.merged_origins);
}

}  // namespace wattlab::ui
