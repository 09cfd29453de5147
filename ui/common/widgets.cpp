#include "ui/common/widgets.h"

#include <QApplication>
#include <QTabWidget>

namespace wattlab::ui {

ToneLabel::ToneLabel(const QString& text, std::optional<Tone> colour) : tone_(colour) {
  setTextFormat(Qt::PlainText);
  setText(text);
}

void ToneLabel::set_tone(std::optional<Tone> colour) {
  tone_ = colour;
  update();
}

void ToneLabel::paintEvent(QPaintEvent* event) {
  const QColor wanted = tone_ ? tone(*tone_) : QApplication::palette().color(QPalette::WindowText);
  if (QPalette colours = palette(); colours.color(foregroundRole()) != wanted) {
    colours.setColor(foregroundRole(), wanted);
    setPalette(colours);
  }
  QLabel::paintEvent(event);
}

ToneLabel* make_hint(const QString& text) {
  auto* hint = new ToneLabel(text, Tone::muted);
  hint->setAlignment(Qt::AlignCenter);
  hint->setWordWrap(true);
  hint->setMargin(16);
  return hint;
}

void offer_tab(QTabWidget& tabs, QWidget* page, bool offered) {
  const int index = tabs.indexOf(page);
  if (tabs.isTabVisible(index) == offered) return;
  tabs.setTabEnabled(index, offered);
  tabs.setTabVisible(index, offered);
}

QString plain_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace wattlab::ui
