#pragma once

#include <QWidget>

#include "ui/data/labels.h"
#include "ui/data/slow_work.h"

namespace wattlab::ui {

/// A chart that is worked out in the background, under a line that says what is pointed at.
class Canvas : public QWidget {
  Q_OBJECT

 public:
  const QString& readout() const { return readout_; }
  /// What is shown in place of the chart, if anything.
  const QString& message() const { return message_; }
  QSize minimumSizeHint() const override;

 protected:
  /// `hint` stands in for an empty readout.
  Canvas(const QString& title, QString hint);

  /// Starts the work, afresh or after the user cancelled it.
  virtual void compute() = 0;
  virtual void draw(QPainter& painter) const = 0;

  SlowWork& work() const { return *work_; }
  void set_message(const QString& text);
  void set_readout(const QString& text);
  /// What is left between the readout and a row of labels below.
  QRect free_area() const;
  /// A tick and its label under `plot`, kept within the widget.
  void label_below(QPainter& painter, const QRect& plot, double x, const QString& text) const;
  /// A grid line across `plot`.
  void rule(QPainter& painter, const QRect& plot, double y) const;
  /// A label on a grid line, in front of the data.
  void label_within(QPainter& painter, const QRect& plot, double y, const QString& text) const;

  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  SlowWork* work_;
  QString hint_;
  QString message_;
  QString readout_;
  bool cancelled_ = false;
};

}  // namespace wattlab::ui
