#include "ui/workbench/notice_bar.h"

#include <QBoxLayout>
#include <QGridLayout>
#include <QPainter>
#include <QPushButton>

#include "ui/common/widgets.h"

namespace wattlab::ui {

NoticeBar::NoticeBar(const QString& name) : text_(new ToneLabel), row_(new QHBoxLayout(this)) {
  setObjectName(name);
  text_->setWordWrap(true);
  // A long path has no place to wrap, and must not widen the window.
  text_->setMinimumWidth(120);
  row_->setContentsMargins(14, 8, 8, 8);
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
  raise();
  update();
}

void NoticeBar::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(tone(tone_));
  painter.setBrush(blend(palette().color(QPalette::Base), tone(tone_), 0.12));
  painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
}

void float_notices(QWidget& host, QWidget* contents, std::initializer_list<NoticeBar*> bars,
                   Qt::AlignmentFlag half) {
  auto* column = new QVBoxLayout;
  column->setContentsMargins(16, 16, 16, 16);
  column->setSpacing(6);
  column->addStretch();
  for (NoticeBar* bar : bars) column->addWidget(bar);
  auto* grid = new QGridLayout(&host);
  grid->setContentsMargins({});
  grid->setSpacing(0);
  grid->addWidget(contents, 0, 0, 1, 2);
  grid->addLayout(column, 0, half == Qt::AlignLeft ? 0 : 1);
  for (const int index : {0, 1}) grid->setColumnStretch(index, 1);
}

}  // namespace wattlab::ui
