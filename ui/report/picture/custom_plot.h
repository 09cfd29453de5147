#pragma once

#include <qcustomplot.h>

#include <QPicture>

namespace wattlab::ui {

/// QCustomPlot needs a painter of its own class, so its strokes are recorded and played back.
inline void paint_as_vectors(QCustomPlot& plot, QPainter& painter, QSize size) {
  QPicture strokes;
  QCPPainter recorder(&strokes);
  recorder.setModes(QCPPainter::pmVectorized | QCPPainter::pmNonCosmetic);
  plot.toPainter(&recorder, size.width(), size.height());
  recorder.end();
  painter.drawPicture(0, 0, strokes);
}

}  // namespace wattlab::ui
