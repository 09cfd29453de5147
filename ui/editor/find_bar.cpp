#include "ui/editor/find_bar.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>

#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"

namespace wattlab::ui {
namespace {

QLineEdit* make_field(const QString& name) {
  auto* field = new QLineEdit;
  field->setObjectName(name);
  field->setAccessibleName(name);
  field->setPlaceholderText(name);
  return field;
}

}  // namespace

FindBar::FindBar(CodeEditor* editor)
    : editor_(editor),
      needle_(make_field("Find")),
      replacement_(make_field("Replace with")),
      match_case_(new QCheckBox("Case")),
      whole_words_(new QCheckBox("Word")),
      outcome_(new ToneLabel({}, Tone::muted)) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(6, 4, 6, 4);
  grid->setSpacing(4);
  const auto add_button = [&](const QString& text, int row, int column, auto action) {
    auto* button = new QPushButton(text);
    button->setObjectName(text);
    connect(button, &QPushButton::clicked, this, action);
    grid->addWidget(button, row, column);
  };
  grid->addWidget(needle_, 0, 0);
  grid->addWidget(replacement_, 1, 0);
  setTabOrder(needle_, replacement_);
  add_button("Previous", 0, 1, [this] { find(Direction::backward); });
  add_button("Next", 0, 2, [this] { find(Direction::forward); });
  add_button("Replace", 1, 1, [this] { replace_one(); });
  add_button("Replace all", 1, 2, [this] { replace_all(); });
  grid->addWidget(match_case_, 0, 3);
  grid->addWidget(whole_words_, 0, 4);
  grid->addWidget(outcome_, 1, 3, 1, 2);
  connect(needle_, &QLineEdit::textEdited, this, [this] { find(Direction::here); });
  connect(needle_, &QLineEdit::returnPressed, this, [this] { find(Direction::forward); });
  connect(replacement_, &QLineEdit::returnPressed, this, [this] { replace_one(); });
  hide();
}

void FindBar::open() {
  const QString selected = editor_->selectedText();
  if (!selected.isEmpty() && !selected.contains('\n')) needle_->setText(selected);
  show();
  needle_->selectAll();
  needle_->setFocus();
}

void FindBar::keyPressEvent(QKeyEvent* event) {
  if (event->key() != Qt::Key_Escape) return QWidget::keyPressEvent(event);
  hide();
  editor_->setFocus();
}

void FindBar::find(Direction direction) {
  int line = -1;
  int index = -1;
  if (direction != Direction::forward) {
    int end_line = 0;
    int end_index = 0;
    editor_->getSelection(&line, &index, &end_line, &end_index);
  }
  const bool found = editor_->findFirst(needle_->text(), false, match_case_->isChecked(),
                                        whole_words_->isChecked(), true,
                                        direction != Direction::backward, line, index);
  outcome_->setText(found || needle_->text().isEmpty() ? "" : "Not found");
}

void FindBar::replace_one() {
  const auto sensitivity = match_case_->isChecked() ? Qt::CaseSensitive : Qt::CaseInsensitive;
  if (editor_->hasSelectedText() &&
      editor_->selectedText().compare(needle_->text(), sensitivity) == 0) {
    editor_->replaceSelectedText(replacement_->text());
  }
  find(Direction::forward);
}

void FindBar::replace_all() {
  using Sci = QsciScintillaBase;
  const QByteArray needle = needle_->text().toUtf8();
  const QByteArray replacement = replacement_->text().toUtf8();
  if (needle.isEmpty()) return;
  editor_->SendScintilla(Sci::SCI_SETSEARCHFLAGS,
                         (match_case_->isChecked() ? Sci::SCFIND_MATCHCASE : 0) |
                             (whole_words_->isChecked() ? Sci::SCFIND_WHOLEWORD : 0));
  // The new text is built aside and put in as one edit: an edit for each match would be slow.
  const std::string_view old = editor_->code();
  std::string changed;
  std::size_t done = 0;
  int count = 0;
  for (;; ++count) {
    editor_->SendScintilla(Sci::SCI_SETTARGETRANGE, done, static_cast<long>(old.size()));
    const long at = editor_->SendScintilla(
        Sci::SCI_SEARCHINTARGET, static_cast<uintptr_t>(needle.size()), needle.constData());
    if (at < 0) break;
    changed.append(old.substr(done, at - done)).append(replacement.constData());
    done = editor_->SendScintilla(Sci::SCI_GETTARGETEND);
  }
  outcome_->setText(count == 0 ? "Not found" : QString("%1 replaced").arg(count));
  if (count == 0) return;
  const int line = editor_->cursor_line();
  const int top = editor_->firstVisibleLine();
  editor_->SendScintilla(Sci::SCI_SETTARGETRANGE, 0UL, static_cast<long>(done));
  editor_->SendScintilla(Sci::SCI_REPLACETARGET, changed.size(), changed.c_str());
  editor_->go_to({line});
  editor_->setFirstVisibleLine(top);
}

}  // namespace wattlab::ui
