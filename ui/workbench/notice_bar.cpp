#include "ui/workbench/notice_bar.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPushButton>

#include "ui/common/widgets.h"

namespace wattlab::ui {

NoticeBar::NoticeBar(const QString& name) : text_(new ToneLabel), row_(new QHBoxLayout(this)) {
  setObjectName(name);
  text_->setWordWrap(true);
  // A long path has no place to wrap, and must not widen the window.
  text_->setMinimumWidth(120);
  row_->setContentsMargins(12, 4, 6, 4);
  row_->addWidget(text_, 1);
  fading_.setSingleShot(true);
  connect(&fading_, &QTimer::timeout, this, [this] { underMouse() ? fading_.start() : hide(); });
  hide();
}

void NoticeBar::mention(const QString& text) {
  tell(text, Tone::accent);
  fading_.start(std::chrono::seconds(10));
}

void NoticeBar::tell(const QString& text, Tone colour, std::vector<Choice> choices) {
  constexpr qsizetype longest = 400;
  fading_.stop();
  for (QPushButton* old : findChildren<QPushButton*>()) {
    old->setParent(nullptr);
    old->deleteLater();  // Its click may be what caused this call.
  }
  if (choices.empty()) choices.push_back({"&Dismiss", [] {}});
  for (Choice& choice : choices) {
    auto* button = new QPushButton(choice.label);
    button->setFocusPolicy(Qt::TabFocus);  // A click leaves the cursor in the editor.
    connect(button, &QPushButton::clicked, this, [this, act = std::move(choice.act)] {
      hide();
      act();
    });
    row_->addWidget(button);
  }
  text_->setText(text.size() > longest ? text.left(longest) + "…" : text);
  setAccessibleName(text_->text());
  tone_ = colour;
  show();
  update();
}

void NoticeBar::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), blend(palette().color(QPalette::Base), tone(tone_), 0.14));
  painter.fillRect(0, 0, 3, height(), tone(tone_));
}

}  // namespace wattlab::ui
