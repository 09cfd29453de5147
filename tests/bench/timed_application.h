#pragma once

#include <QApplication>
#include <algorithm>
#include <ctime>

#include "core/base/units.h"

namespace wattlab {

/// Keeps the longest time that one event took to handle, by the clock and on the processor.
class TimedApplication : public QApplication {
 public:
  using QApplication::QApplication;

  bool notify(QObject* receiver, QEvent* event) override {
    const bool paints = event->type() == QEvent::Paint;
    const Instant start = Clock::now();
    const Seconds used = thread_time();
    const bool handled = QApplication::notify(receiver, event);
    longest = std::max(longest, elapsed_since(start));
    most_work = std::max(most_work, thread_time() - used);
    painted = painted || paints;
    return handled;
  }

  Seconds longest{};
  Seconds most_work{};
  bool painted = false;

 private:
  static Seconds thread_time() {
    timespec used{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }
};

}  // namespace wattlab
