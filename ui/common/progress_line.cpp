#include "ui/common/progress_line.h"

#include <QBoxLayout>
#include <QProgressBar>
#include <QToolButton>
#include <algorithm>

#include "ui/common/widgets.h"

namespace wattlab::ui {
namespace {

constexpr int steps = 1000;

}  // namespace

ProgressLine::ProgressLine(std::function<void()> cancel)
    : what_(new ToneLabel), bar_(new QProgressBar) {
  setObjectName("progress");
  auto* button = new QToolButton;
  button->setObjectName("cancel");
  button->setText("Cancel");
  button->setAccessibleName("Cancel");
  bar_->setTextVisible(false);
  bar_->setMaximumHeight(8);
  bar_->setMinimumWidth(40);
  auto* line = new QHBoxLayout(this);
  line->setContentsMargins(6, 2, 6, 2);
  line->addWidget(what_);
  line->addWidget(bar_, 1);
  line->addWidget(button);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  hide();

  delay_.setSingleShot(true);
  delay_.setInterval(std::chrono::milliseconds(500));
  connect(&delay_, &QTimer::timeout, this, &QWidget::show);
  connect(button, &QToolButton::clicked, this, [this, cancel = std::move(cancel)] {
    end();
    cancel();
  });
}

void ProgressLine::begin(const QString& what) {
  what_->setText(what);
  bar_->setAccessibleName(what);
  bar_->setRange(0, 0);
  if (isHidden() && !delay_.isActive()) delay_.start();
}

void ProgressLine::set_fraction(double fraction) {
  bar_->setRange(0, steps);
  bar_->setValue(qRound(steps * std::clamp(fraction, 0.0, 1.0)));
}

void ProgressLine::end() {
  delay_.stop();
  hide();
}

}  // namespace wattlab::ui
