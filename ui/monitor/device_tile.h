#pragma once

#include <QWidget>

#include "ui/common/theme.h"
#include "ui/monitor/readout.h"
#include "ui/monitor/traces.h"

namespace wattlab::ui {

/// A device's main readings in large figures, each over a bar that ends at its limit, and its
/// energy since the start. A wide tile adds more readings and a sparkline of the last minute.
class DeviceTile : public QWidget {
  Q_OBJECT

 public:
  explicit DeviceTile(QWidget* parent = nullptr);

  void show_device(ShownDevice device, const telemetry::History& history);
  /// Without the captions under its bars it is lower.
  void set_captions(bool shown);
  void set_focused(bool focused);
  /// Shown in place of the device's name; empty for none.
  void set_alert(const QString& alert);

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
  struct Gauge {
    QString number;
    QString unit;
    QString caption;
    /// From 0 to 1; empty without a limit.
    std::optional<double> level;
    QRect rect;

    bool operator==(const Gauge&) const = default;
  };
  /// All that it shows but the sparkline, so that it is painted only when that changes.
  struct Face {
    QString id;
    QString remark;
    Tone remark_tone = Tone::muted;
    QString energy;
    QString state;
    std::vector<Gauge> gauges;
    QRect sparkline;

    bool operator==(const Face&) const = default;
  };

  void lay_out_gauges(const telemetry::History& history, Face& face) const;
  void paint_heading(QPainter& painter) const;
  void paint_gauges(QPainter& painter) const;

  QFont plain_;
  QFont bold_;
  QFont large_;
  QFont small_;
  ShownDevice device_;
  Face face_;
  Trace sparkline_;
  double sparkline_top_ = 0;
  QString alert_;
  bool captions_ = true;
  bool focused_ = false;
};

}  // namespace wattlab::ui
