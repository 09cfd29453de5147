#pragma once

#include <QRect>
#include <QString>
#include <span>
#include <vector>

#include "core/telemetry/history/history.h"
#include "ui/common/theme.h"
#include "ui/monitor/traces.h"

class QFontMetrics;
class QPainter;

namespace wattlab::ui {

/// Where bands go on a chart. A band is never under two pixels wide, and those too close together
/// for a label each share the newest one's: "saxpy +3". One of no length is a note.
class BandLayout {
 public:
  struct Mark {
    int left;
    int right;
    telemetry::Band band;
  };
  struct Label {
    QRect rect;
    QString text;
    Tone tone;
  };

  BandLayout() = default;
  /// `strip` is the row for labels, which spans `range`.
  BandLayout(std::span<const telemetry::Band> bands, telemetry::TimeRange range, const QRect& strip,
             const QFontMetrics& metrics);

  const std::vector<Mark>& marks() const { return marks_; }
  const std::vector<Label>& labels() const { return labels_; }
  /// The newest at `x`, or within a few pixels.
  const telemetry::Band* band_at(int x) const;

  std::vector<Shade> shades() const;
  void draw_labels(QPainter& painter) const;

 private:
  QRect strip_;
  std::vector<Mark> marks_;
  std::vector<Label> labels_;
};

}  // namespace wattlab::ui
