#include "ui/window/gallery.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QListWidget>
#include <QPainter>
#include <QPushButton>
#include <QStyledItemDelegate>

#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"
#include "ui/workbench/source_syntax.h"

namespace wattlab::ui {
namespace {

constexpr int sentence_role = Qt::AccessibleDescriptionRole;
constexpr int language_role = Qt::UserRole;

/// A title, a badge for the language, and the sentence beneath.
class ExampleDelegate : public QStyledItemDelegate {
 public:
  explicit ExampleDelegate(QListWidget* list) : QStyledItemDelegate(list), list_(list) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const QRect room(0, 0, list_->viewport()->width() - 2 * margin, 0);
    const QRect sentence = option.fontMetrics.boundingRect(room, Qt::TextWordWrap,
                                                           index.data(sentence_role).toString());
    return {0, option.fontMetrics.height() + gap + sentence.height() + 2 * margin};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const QColor paper = option.palette.color(QPalette::Base);
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected)) {
      painter->fillRect(option.rect, blend(paper, tone(Tone::accent), 0.14));
      painter->fillRect(QRect(option.rect.topLeft(), QSize(3, option.rect.height())),
                        tone(Tone::accent));
    }
    painter->setPen(tone(Tone::grid));
    painter->drawLine(option.rect.bottomLeft(), option.rect.bottomRight());

    const QRect inside = option.rect.adjusted(margin, margin, -margin, 0);
    const int line = option.fontMetrics.height();
    painter->setPen(tone(Tone::muted));
    painter->drawText(inside.adjusted(0, line + gap, 0, 0), Qt::TextWordWrap,
                      index.data(sentence_role).toString());

    const QString language = index.data(language_role).toString();
    QRect badge(0, 0, option.fontMetrics.horizontalAdvance(language) + 14, line + 2);
    badge.moveTopRight(inside.topRight() - QPoint(0, 1));
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(Qt::NoPen);
    painter->setBrush(tone(Tone::grid));
    painter->drawRoundedRect(badge, 4, 4);
    painter->setPen(option.palette.color(QPalette::Text));
    painter->drawText(badge, Qt::AlignCenter, language);

    QFont bold = option.font;
    bold.setBold(true);
    painter->setFont(bold);
    painter->drawText(inside, QFontMetrics(bold).elidedText(index.data().toString(), Qt::ElideRight,
                                                            badge.left() - inside.left()));
    painter->restore();
  }

 private:
  static constexpr int margin = 10;
  static constexpr int gap = 3;
  QListWidget* list_;
};

}  // namespace

Gallery::Gallery(QWidget* parent)
    : QDialog(parent),
      examples_(all_examples()),
      search_(new QLineEdit),
      list_(new QListWidget),
      no_match_(make_hint("No example has all of those words.")),
      preview_(new CodeEditor) {
  setWindowTitle("Examples");
  for (const Example& example : examples_) {
    auto* item = new QListWidgetItem(example.title, list_);
    item->setData(sentence_role, example.sentence);
    item->setData(language_role, to_qt(to_string(example.language)));
  }
  lay_out();
  connect(search_, &QLineEdit::textChanged, this, &Gallery::filter);
  connect(list_, &QListWidget::currentRowChanged, this, &Gallery::show_source);
  connect(list_, &QListWidget::itemDoubleClicked, this, &Gallery::choose);
  filter();
  search_->setFocus();
}

void Gallery::lay_out() {
  search_->setAccessibleName("Search the examples");
  search_->setPlaceholderText("Search, such as reduction, shared memory or MLIR");
  list_->setAccessibleName("Examples");
  list_->setItemDelegate(new ExampleDelegate(list_));
  list_->setResizeMode(QListView::Adjust);
  list_->setWordWrap(true);
  list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  list_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  preview_->setAccessibleName("Source of the example");
  preview_->setReadOnly(true);
  preview_->setCaretLineVisible(false);
  preview_->setFrameShape(QFrame::StyledPanel);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
  open_ = buttons->button(QDialogButtonBox::Open);
  connect(buttons, &QDialogButtonBox::accepted, this, &Gallery::choose);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

  auto* left = new QVBoxLayout;
  left->addWidget(search_);
  left->addWidget(list_, 1);
  left->addWidget(no_match_, 1);
  auto* halves = new QHBoxLayout;
  halves->addLayout(left, 2);
  halves->addWidget(preview_, 3);
  auto* foot = new QHBoxLayout;
  foot->addWidget(new ToneLabel("Open one and press F5. Saving makes a copy.", Tone::muted), 1);
  foot->addWidget(buttons);
  auto* column = new QVBoxLayout(this);
  column->addLayout(halves, 1);
  column->addLayout(foot);
  resize(QSize(1100, 680).boundedTo(parentWidget()->size() - QSize(32, 72)));
}

void Gallery::filter() {
  const QStringList words = search_->text().split(' ', Qt::SkipEmptyParts);
  int first = -1;
  for (int row = 0; row < list_->count(); ++row) {
    const Example& example = examples_[row];
    const QString text =
        QStringList{example.title, example.sentence, to_qt(to_string(example.language)),
                    to_qt(example.path.stem().string())}
            .join(' ');
    const bool matches = std::ranges::all_of(
        words, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
    list_->setRowHidden(row, !matches);
    if (matches && first < 0) first = row;
  }
  list_->setCurrentRow(first);
  list_->setVisible(first >= 0);
  no_match_->setVisible(first < 0);
  open_->setEnabled(first >= 0);
}

void Gallery::show_source() {
  if (list_->currentRow() < 0) return preview_->set_code({});
  const Example& example = examples_[list_->currentRow()];
  preview_->set_syntax(syntax_of(example.language));
  preview_->set_code(read_source(example.source).value_or(Source{}).text);
}

void Gallery::choose() {
  if (list_->currentRow() < 0) return;
  accept();
  emit chosen(to_qt(examples_[list_->currentRow()].path.string()));
}

void Gallery::keyPressEvent(QKeyEvent* event) {
  constexpr std::array list_keys{Qt::Key_Up, Qt::Key_Down, Qt::Key_PageUp, Qt::Key_PageDown};
  if (!search_->hasFocus() || std::ranges::count(list_keys, event->key()) == 0) {
    return QDialog::keyPressEvent(event);
  }
  // Not sent, since a key that the list ignores would come back here.
  static_cast<QObject*>(list_)->event(event);
}

}  // namespace wattlab::ui
