#pragma once

#include <QWidget>

#include "ui/monitor/readout.h"
#include "ui/monitor/traces.h"

namespace wattlab::ui {

/// A device's name, its current values and a sparkline of the last minute. It says more when wide.
class DeviceTile : public QWidget {
  Q_OBJECT

 public:
  explicit DeviceTile(QWidget* parent = nullptr);

  void show_device(ShownDevice device, const telemetry::History& history);
  void set_wide(bool wide);
  void set_focused(bool focused);

  const ShownDevice& device() const { return device_; }
  /// Its values, or why there are none.
  QString text() const;

 signals:
  void clicked(Qt::KeyboardModifiers modifiers);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Slot {
    QString label;
    QString value;
    int width;
  };
  std::vector<Slot> value_slots() const;
  QString state_text() const;
  QRect sparkline_rect() const;

  ShownDevice device_;
  Trace sparkline_;
  double sparkline_top_ = 0;
  bool wide_ = false;
  bool focused_ = false;
};

}  // namespace wattlab::ui
