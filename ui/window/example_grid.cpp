#include "ui/window/example_grid.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>
#include <QStyledItemDelegate>

#include "ui/common/widgets.h"
#include "ui/window/examples.h"
#include "ui/window/icons.h"

namespace wattlab::ui {
namespace {

constexpr int sentence_role = Qt::AccessibleDescriptionRole;
constexpr int language_role = Qt::UserRole;
constexpr int path_role = Qt::UserRole + 1;

constexpr int gap = 5;
constexpr int padding = 8;
/// Each picture is this wide for its height.
constexpr double aspect = 2.5;
constexpr int lines_of_text = 4;

/// The picture has the example's name.
QIcon picture_of(fs::path example) {
  std::error_code ignored;
  if (fs::exists(example.replace_extension("png"), ignored)) return QIcon(to_qt(example.string()));
  const bool has_own = fs::exists(example.replace_extension("svg"), ignored);
  return themed_drawing(has_own ? example : resource_folder() / "examples" / "any.svg");
}

class CardDelegate : public QStyledItemDelegate {
 public:
  explicit CardDelegate(QListWidget* list) : QStyledItemDelegate(list), list_(list) {}

  QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                 const QModelIndex& /*index*/) const override {
    return list_->gridSize();
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const QRect card = option.rect.adjusted(gap, gap, -gap, -gap);
    const QRect picture(card.topLeft(), QSize(card.width(), qRound(card.width() / aspect)));
    const bool is_lit = option.state.testAnyFlags(QStyle::State_MouseOver | QStyle::State_HasFocus);
    const QColor paper = option.palette.color(QPalette::Base);
    const QColor ink = option.palette.color(QPalette::Text);
    QPainterPath outline;
    outline.addRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    painter->save();
    painter->setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
    painter->fillPath(outline, paper);
    painter->save();
    painter->setClipPath(outline, Qt::IntersectClip);
    painter->fillRect(picture, blend(paper, tone(Tone::accent), is_lit ? 0.12 : 0.05));
    index.data(Qt::DecorationRole).value<QIcon>().paint(painter, picture);
    painter->restore();
    painter->strokePath(outline, is_lit ? tone(Tone::accent) : blend(paper, ink, 0.16));

    const QRect text = card.adjusted(padding, picture.height() + padding - 2, -padding, -2);
    const int line = option.fontMetrics.height();
    painter->setFont(scaled_font(1, QFont::DemiBold));
    painter->setPen(ink);
    painter->drawText(text, painter->fontMetrics().elidedText(index.data().toString(),
                                                              Qt::ElideRight, text.width()));
    painter->setFont(scaled_font(0.9));
    painter->setPen(tone(Tone::muted));
    const QRect room = text.adjusted(0, line + 2, 0, 0);
    painter->drawText(room, Qt::TextWordWrap,
                      fitted(index.data(sentence_role).toString(), painter->fontMetrics(), room));

    const QString label = (is_lit ? "Run " : "") + index.data(language_role).toString();
    QRect badge(0, 0, painter->fontMetrics().horizontalAdvance(label) + 10, line);
    badge.moveTopRight(picture.topRight() + QPoint(-4, 5));
    painter->setPen(Qt::NoPen);
    painter->setBrush(is_lit ? tone(Tone::accent) : blend(paper, ink, 0.1));
    painter->drawRoundedRect(badge, 4, 4);
    painter->setPen(is_lit ? paper : ink);
    painter->drawText(badge, Qt::AlignCenter, label);
    painter->restore();
  }

 private:
  /// Drops words from the end until the rest fits.
  static QString fitted(QString sentence, const QFontMetrics& metrics, const QRect& room) {
    while (sentence.contains(' ') &&
           metrics.boundingRect(room, Qt::TextWordWrap, sentence).height() > room.height()) {
      sentence = sentence.section(' ', 0, -2) + "…";
    }
    return sentence;
  }

  QListWidget* list_;
};

}  // namespace

ExampleGrid::ExampleGrid() {
  setObjectName("example_grid");
  setAccessibleName("Examples to run");
  setItemDelegate(new CardDelegate(this));
  setViewMode(IconMode);
  setMovement(Static);
  setResizeMode(Adjust);
  setSelectionMode(NoSelection);
  setFrameShape(NoFrame);
  setVerticalScrollMode(ScrollPerPixel);
  setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  viewport()->setAutoFillBackground(false);
  viewport()->setAttribute(Qt::WA_Hover);
  viewport()->setCursor(Qt::PointingHandCursor);
  connect(this, &QListWidget::itemClicked, this,
          [this](const QListWidgetItem* item) { emit chosen(item->data(path_role).toString()); });
}

void ExampleGrid::showEvent(QShowEvent* event) {
  QListWidget::showEvent(event);
  if (count() > 0) return;
  for (const Example& example : all_examples()) {
    auto* item = new QListWidgetItem(picture_of(example.path), example.title, this);
    item->setData(sentence_role, example.sentence);
    item->setData(language_role, to_qt(to_string(example.language)).section(' ', 0, 0));
    item->setData(path_role, to_qt(example.path.string()));
    item->setToolTip(plain_tooltip(example.title + '\n' + example.sentence));
  }
}

void ExampleGrid::resizeEvent(QResizeEvent* event) {
  const int room = viewport()->width() - 2;
  const int width = room / std::max(1, room / (13 * fontMetrics().height()));
  const int text = lines_of_text * fontMetrics().height() + padding;
  setGridSize({width, qRound((width - 2 * gap) / aspect) + text + 2 * gap});
  QListWidget::resizeEvent(event);
}

void ExampleGrid::keyPressEvent(QKeyEvent* event) {
  const bool enters = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
  if (!enters || currentItem() == nullptr) return QListWidget::keyPressEvent(event);
  emit chosen(currentItem()->data(path_role).toString());
}

}  // namespace wattlab::ui
