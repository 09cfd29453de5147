#pragma once

#include <QImage>
#include <QWidget>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "ui/monitor/axes.h"
#include "ui/monitor/bands.h"
#include "ui/monitor/readout.h"
#include "ui/monitor/traces.h"
#include "ui/monitor/viewport.h"
#include "ui/report/picture/drawing.h"

namespace wattlab::ui {

class Feed;

/// Plots of a history, one under another on one time axis, with its bands. A metric that no device
/// gives takes no room, and one that stays level takes little. The wheel zooms, dragging pans or
/// selects, and hovering shows values.
class Chart : public QWidget {
  Q_OBJECT

 public:
  /// A strip is low, and a ribbon is its first plot alone, in one line and without axes.
  enum class Style { full, strip, ribbon };
  enum class Drag { pans, selects };

  Chart(std::shared_ptr<telemetry::History> history, std::vector<telemetry::Metric> metrics,
        Style style, QWidget* parent = nullptr);

  void set_style(Style style);
  void set_metrics(std::vector<telemetry::Metric> metrics);
  const std::vector<telemetry::Metric>& metrics() const { return metrics_; }
  /// What the left button does. With Shift, or the middle button, a drag does the other thing.
  void set_drag(Drag drag);
  /// The keys of the devices to draw; none for all.
  void set_focus(std::set<std::string> keys);
  /// For readings that are not of this moment: it shows them all, by the time of day.
  void set_stored();
  void set_live(bool live);
  void set_span(Seconds span);
  void show_range(telemetry::TimeRange range);
  void select(std::optional<telemetry::TimeRange> range);
  /// Pauses on the band, and selects it.
  void show_band(const telemetry::Band& band);

  const Viewport& viewport() const { return viewport_; }
  const std::optional<telemetry::TimeRange>& selection() const { return selection_; }
  const std::vector<ShownDevice>& devices() const { return devices_; }
  bool is_dragging() const { return gesture_.has_value(); }
  const BandLayout& bands() const { return bands_; }
  /// Why there is no plot of power, if there is none.
  const QString& note() const { return frame_.note; }
  /// Empty for a metric that is not plotted.
  QRect plot_rect(telemetry::Metric metric) const;
  int x_of(telemetry::Timestamp time) const;

  /// What it shows, under a legend. The drawing must not outlive the chart.
  Drawing drawing();

  QSize minimumSizeHint() const override;

 signals:
  /// The data, the view or the selection is new.
  void changed();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Plot {
    telemetry::Metric metric;
    double top = 0;
    bool is_level = false;
    std::vector<Trace> traces;
  };
  /// All that stays the same from one tick of a live chart to the next, and so is drawn once.
  struct Frame {
    QSize size;
    QString note;
    QRect note_rect;
    QRect band_strip;
    std::vector<PlotArea> areas;
    QStringList titles;
    TickMarks times;

    bool operator==(const Frame&) const = default;
  };
  struct Gesture {
    Drag kind;
    int start_x;
    telemetry::Timestamp start_time;
    bool moved = false;
  };

  // chart.cpp
  void refresh();
  Plot read_plot(telemetry::Metric metric) const;
  void read_throttling();
  Frame lay_out() const;
  std::vector<int> share_height(int room) const;
  QString missing_text() const;
  QString title_of(const Plot& plot) const;
  void draw_frame();
  void draw_words(QPainter& painter) const;
  telemetry::TimeRange extent() const;
  std::vector<Shade> shades() const;
  void draw_throttling(QPainter& painter, telemetry::Metric metric, const QRect& area) const;
  QFont small_font() const;
  int most_plots() const;
  int plot_left() const;
  int plot_width() const;

  // chart_picture.cpp
  void paint_vectors(QPainter& painter);

  // chart_input.cpp
  telemetry::Timestamp time_at(int x) const;
  void show_tooltip();

  std::shared_ptr<telemetry::History> history_;
  std::vector<telemetry::Metric> metrics_;
  Style style_;
  Feed* feed_ = nullptr;
  Drag drag_ = Drag::pans;
  std::set<std::string> focus_;
  Viewport viewport_;
  std::optional<telemetry::TimeRange> selection_;
  std::optional<Gesture> gesture_;
  std::optional<QPoint> pointer_;

  std::vector<ShownDevice> devices_;
  std::vector<Plot> plots_;
  /// The names of the chosen readings for which there is no room.
  QStringList left_out_;
  /// For each pixel along the time axis; empty if there is none in view.
  std::vector<bool> throttled_;
  BandLayout bands_;
  Frame frame_;
  Axes axes_;
  QImage frame_image_;
  bool frame_is_drawn_ = false;
};

}  // namespace wattlab::ui
