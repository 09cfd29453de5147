#include "ui/monitor/feed.h"

#include <QEvent>
#include <QWidget>

namespace wattlab::ui {

Feed::Feed(std::shared_ptr<telemetry::History> history, QWidget* widget,
           std::chrono::milliseconds pause, std::function<void()> changed)
    : QObject(widget), history_(std::move(history)), pause_(pause), changed_(std::move(changed)) {
  timer_.setSingleShot(true);
  connect(&timer_, &QTimer::timeout, this, &Feed::deliver);
  widget->installEventFilter(this);
}

bool Feed::eventFilter(QObject* /*watched*/, QEvent* event) {
  if (event->type() == QEvent::Hide) {
    watch_.reset();
    timer_.stop();
  } else if (event->type() == QEvent::Show) {
    watch_ = history_->watch([this] {
      if (pending_.exchange(true)) return;
      QMetaObject::invokeMethod(this, &Feed::deliver, Qt::QueuedConnection);
    });
    delivered_.invalidate();
    deliver();
  }
  return false;
}

void Feed::deliver() {
  if (!watch_) return;
  if (delivered_.isValid()) {
    // The slack lets ticks that are a pause apart through, though they come a little early.
    const auto wait = pause_ - std::chrono::milliseconds(delivered_.elapsed());
    if (wait > pause_ / 5) return timer_.start(wait);
  }
  pending_ = false;
  delivered_.start();
  changed_();
}

}  // namespace wattlab::ui
