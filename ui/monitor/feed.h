#pragma once

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

#include "core/telemetry/history/history.h"

class QWidget;

namespace wattlab::ui {

/// Tells a widget, on its own thread, that a history has changed: no more often than `pause`
/// allows, and not at all while the widget is hidden or its window minimized.
class Feed : public QObject {
 public:
  Feed(std::shared_ptr<telemetry::History> history, QWidget* widget,
       std::chrono::milliseconds pause, std::function<void()> changed);

  void set_pause(std::chrono::milliseconds pause) { pause_ = pause; }

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void deliver();

  std::shared_ptr<telemetry::History> history_;
  std::chrono::milliseconds pause_;
  std::function<void()> changed_;
  QElapsedTimer delivered_;
  QTimer timer_;
  std::atomic<bool> pending_ = false;
  /// Last, so that it ends before what it uses.
  std::shared_ptr<void> watch_;
};

}  // namespace wattlab::ui
