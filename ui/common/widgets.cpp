#include "ui/common/widgets.h"

#include <QApplication>
#include <QHelpEvent>
#include <QPainter>
#include <QPushButton>
#include <QToolTip>

namespace wattlab::ui {
namespace {

class Link : public QPushButton {
 public:
  explicit Link(const QString& text) : QPushButton(text) {
    setCursor(Qt::PointingHandCursor);
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
  }

  QSize sizeHint() const override { return fontMetrics().size(Qt::TextShowMnemonic, text()); }
  QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QFont marked = font();
    marked.setUnderline(underMouse() || hasFocus());
    QPainter painter(this);
    painter.setFont(marked);
    painter.setPen(tone(isEnabled() ? Tone::accent : Tone::muted));
    const bool fits = width() >= sizeHint().width();
    painter.drawText(
        rect(), Qt::AlignVCenter | Qt::TextShowMnemonic,
        fits ? text()
             : fontMetrics().elidedText(text(), Qt::ElideMiddle, width(), Qt::TextShowMnemonic));
  }
};

}  // namespace

ToneLabel::ToneLabel(const QString& text, std::optional<Tone> colour) : tone_(colour) {
  setTextFormat(Qt::PlainText);
  setText(text);
}

void ToneLabel::set_tone(std::optional<Tone> colour) {
  tone_ = colour;
  update();
}

void ToneLabel::elide() {
  elides_ = true;
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  setFixedHeight(fontMetrics().height() + contentsMargins().top() + contentsMargins().bottom());
}

bool ToneLabel::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || !elides_ || !toolTip().isEmpty() ||
      fontMetrics().horizontalAdvance(text()) <= contentsRect().width()) {
    return QLabel::event(event);
  }
  QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plain_tooltip(text()), this);
  return true;
}

void ToneLabel::paintEvent(QPaintEvent* event) {
  const QColor wanted = tone_ ? tone(*tone_) : QApplication::palette().color(QPalette::WindowText);
  if (QPalette colours = palette(); colours.color(foregroundRole()) != wanted) {
    colours.setColor(foregroundRole(), wanted);
    setPalette(colours);
  }
  if (!elides_) return QLabel::paintEvent(event);
  QPainter(this).drawText(contentsRect(), static_cast<int>(alignment()) | Qt::TextSingleLine,
                          fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width()));
}

QAbstractButton* make_link(const QString& text) { return new Link(text); }

ToneLabel* make_hint(const QString& text) {
  auto* hint = new ToneLabel(text, Tone::muted);
  hint->setAlignment(Qt::AlignCenter);
  hint->setWordWrap(true);
  hint->setMargin(16);
  return hint;
}

QString plain_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace wattlab::ui
