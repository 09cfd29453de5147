#pragma once

#include <QWidget>
#include <functional>

#include "ui/report/picture/drawing.h"
#include "ui/runs/figure.h"

class QCustomPlot;

namespace wattlab::ui {

class ToneLabel;

/// The figure as a Plot of that size would draw it.
Drawing draw_figure(Figure figure, const QString& title, QSize size);

/// Draws a figure, or says why there is none. It costs next to nothing until it is shown.
class Plot : public QWidget {
  Q_OBJECT

 public:
  Plot();

  void show_figure(Figure figure);
  void show_hint(const QString& text);
  const Figure& figure() const { return figure_; }
  /// Gives the tooltip of the mark or cell with that id.
  void set_explainer(std::function<QString(int id)> explain) { explain_ = std::move(explain); }
  /// Where a point of the figure is in this widget, once it is drawn.
  QPoint position_of(QPointF at) const;

 signals:
  void picked(int id);

 protected:
  bool event(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

 private:
  void redraw();
  std::optional<int> id_at(QPoint position) const;

  Figure figure_;
  ToneLabel* hint_;
  QCustomPlot* canvas_ = nullptr;
  std::function<QString(int)> explain_;
};

}  // namespace wattlab::ui
