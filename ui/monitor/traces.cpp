#include "ui/monitor/traces.h"

#include <QImage>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "ui/monitor/symbols.h"

namespace wattlab::ui {
namespace {

using telemetry::TracePoint;

/// Columns are drawn a few at a time, so that they stay in the cache.
constexpr int tile_width = 32;
constexpr float line_width = 1.5F;

/// The rows that a line covers in one column, in device pixels.
struct Run {
  float top = 1e9F;
  float bottom = -1e9F;

  void reach(float start, float first_change, float last_change) {
    top = std::min(top, start + std::min(first_change, last_change));
    bottom = std::max(bottom, start + std::max(first_change, last_change));
  }
};

/// The lines through a column's greatest and least values, which are one line unless it holds
/// several samples.
struct Edges {
  Run upper;
  Run lower;

  /// Whether there is room for a ribbon between lines of that radius.
  bool are_apart(float radius) const { return lower.top - upper.bottom > 2 * radius + 1; }
  bool is_empty() const { return !(upper.top <= lower.bottom + 1); }
};

struct Scale {
  int columns;
  int height;
  /// Columns to a logical pixel.
  float density;
  /// Half of a line's width.
  float radius;
  float rows_per_unit;

  float row(float value) const {
    return std::max(radius, height - radius - std::max(value, 0.0F) * rows_per_unit);
  }
};

void cover_segment(std::span<Edges> columns, const Scale& scale, const TracePoint& from,
                   const TracePoint& to) {
  // Steep lines get their width from this.
  const float reach = (std::round(scale.density) - 1) / 2 + (from.x == to.x ? scale.density : 0);
  const float left = from.x * scale.density;
  const float right = to.x * scale.density;
  const float per_column = right > left ? 1 / (right - left) : 0;
  const Run start{scale.row(from.high), scale.row(from.low)};
  const Run change{scale.row(to.high) - start.top, scale.row(to.low) - start.bottom};
  const auto last = static_cast<float>(scale.columns - 1);
  if (right + reach < 0 || left - reach > last + 1) return;
  const auto end = static_cast<int>(std::min(right + reach, last));
  for (auto column = static_cast<int>(std::clamp(left - reach, 0.0F, last)); column <= end;
       ++column) {
    const float enters = std::clamp((column - reach - left) * per_column, 0.0F, 1.0F);
    const float leaves = std::clamp((column + 1 + reach - left) * per_column, 0.0F, 1.0F);
    columns[column].upper.reach(start.top, change.top * enters, change.top * leaves);
    columns[column].lower.reach(start.bottom, change.bottom * enters, change.bottom * leaves);
  }
}

std::vector<Edges> edges_of(const Trace& trace, const Scale& scale) {
  std::vector<Edges> columns(scale.columns);
  const std::vector<TracePoint>& points = trace.points;
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (points[index].joined) {
      cover_segment(columns, scale, points[index - 1], points[index]);
    } else if (index + 1 == points.size() || !points[index + 1].joined) {
      cover_segment(columns, scale, points[index], points[index]);
    }
  }
  if (trace.dashed) {
    const int dash = qRound(5 * scale.density);
    for (int column = 0; column < scale.columns; ++column) {
      if (column / dash % 2 == 1) columns[column] = {};
    }
  }
  return columns;
}

/// Premultiplied `colour`, which is opaque, over `under`.
QRgb mix(QRgb under, QRgb colour, float coverage) {
  const auto part = static_cast<unsigned>(coverage * 256);
  const auto pairs = [&](int shift) {
    return (colour >> shift & 0xFF00FF) * part + (under >> shift & 0xFF00FF) * (256 - part);
  };
  return (pairs(0) >> 8 & 0xFF00FF) | (pairs(8) & 0xFF00FF00);
}

void fill_run(QRgb* column, float top, float bottom, QRgb colour) {
  const auto first = static_cast<int>(top);
  const auto last = static_cast<int>(bottom);
  if (first == last) {
    column[first] = mix(column[first], colour, bottom - top);
    return;
  }
  column[first] = mix(column[first], colour, first + 1 - top);
  std::fill(column + first + 1, column + last, colour);
  column[last] = mix(column[last], colour, bottom - last);
}

/// Lays one part in 2^`Shift` of an opaque colour over the pixels, as quickly as a plain fill.
template <int Shift>
void wash(std::span<QRgb> pixels, QRgb colour) {
  constexpr QRgb kept_bits = (0xFFU >> Shift) * 0x01010101U;
  const QRgb added = colour >> Shift & kept_bits;
  for (QRgb& pixel : pixels) pixel += added - (pixel >> Shift & kept_bits);
}

/// For each column, premultiplied.
std::vector<QRgb> tints_of(std::span<const Shade> shades, int left, const Scale& scale) {
  std::vector<QRgb> tints(scale.columns);
  const auto column_of = [&](int x) {
    return std::clamp(qRound((x - left) * scale.density), 0, scale.columns);
  };
  for (const Shade& shade : shades) {
    const QRgb colour = shade.colour.rgb();
    const float opacity = shade.colour.alphaF();
    for (int column = column_of(shade.left), end = column_of(shade.right); column < end; ++column) {
      tints[column] = mix(tints[column], colour, opacity);
    }
  }
  return tints;
}

/// A few columns of pixels. They are filled top to bottom, and turned into rows to be drawn.
class Tile {
 public:
  /// Each column becomes `stretch` device pixels.
  Tile(int height, int stretch)
      : height_(height),
        stretch_(stretch),
        columns_(tile_width * (height + 1)),
        image_(tile_width * stretch, height + 1, QImage::Format_ARGB32_Premultiplied) {}

  void tint(int column, QRgb colour) {
    if (colour == 0) return;
    std::fill_n(start_of(column), height_, colour);
    touched_ = {0, static_cast<float>(height_)};
  }

  /// The lines must be added afterwards.
  void add_ribbon(std::span<const Edges> columns, float radius, QRgb colour, bool is_faint) {
    for (int column = 0; const Edges& edges : columns) {
      QRgb* pixels = start_of(column++);
      if (edges.is_empty() || !edges.are_apart(radius)) continue;
      const std::span between(pixels + static_cast<int>(edges.upper.bottom),
                              pixels + static_cast<int>(edges.lower.top));
      is_faint ? wash<4>(between, colour) : wash<2>(between, colour);
    }
  }

  void add_lines(std::span<const Edges> columns, float radius, QRgb colour) {
    Run touched = touched_;
    const auto fill = [&](QRgb* pixels, Run run) {
      const float from = std::max(run.top - radius, 0.0F);
      const float to = std::clamp(run.bottom + radius, from, static_cast<float>(height_));
      fill_run(pixels, from, to, colour);
      touched = {std::min(touched.top, from), std::max(touched.bottom, to)};
    };
    for (int column = 0; const Edges& edges : columns) {
      QRgb* pixels = start_of(column++);
      if (edges.is_empty()) continue;
      if (edges.are_apart(radius)) {
        fill(pixels, edges.upper);
        fill(pixels, edges.lower);
      } else {
        fill(pixels, {edges.upper.top, edges.lower.bottom});
      }
    }
    touched_ = touched;
  }

  /// Draws no more than `width` device pixels, and clears the tile.
  void flush(QPainter& painter, QPoint corner, int width) {
    const Run touched = std::exchange(touched_, {});
    if (touched.top > touched.bottom) return;
    const auto first = static_cast<int>(touched.top);
    const int rows = static_cast<int>(touched.bottom) - first + 1;
    auto* pixels = reinterpret_cast<QRgb*>(image_.bits());
    if (stretch_ == 1) {
      turn<1>(pixels, first, rows);
    } else {
      turn<2>(pixels, first, rows);
    }
    for (int column = 0; column < tile_width; ++column)
      std::fill_n(start_of(column) + first, rows, 0);
    painter.drawImage(corner + QPoint(0, first), image_,
                      QRect(0, 0, std::min(width, image_.width()), rows));
  }

 private:
  /// Each has a spare row for the soft edge of a line at the bottom.
  QRgb* start_of(int column) { return &columns_[column * (height_ + 1)]; }

  template <int Stretch>
  void turn(QRgb* into, int first, int rows) const {
    const std::size_t stride = height_ + 1;
    for (int row = first; row < first + rows; ++row) {
      for (std::size_t column = 0; column < tile_width; ++column) {
        into = std::fill_n(into, Stretch, columns_[column * stride + row]);
      }
    }
  }

  int height_;
  int stretch_;
  std::vector<QRgb> columns_;
  QImage image_;
  Run touched_;
};

/// Gives each point the most extreme `edge` among its near neighbours in an unbroken stretch.
template <typename Extreme>
void spread(std::span<TracePoint> points, float TracePoint::* edge, Extreme extreme) {
  constexpr int reach = 2;
  for (int step = 0; step < reach; ++step) {
    float before = 0;
    for (std::size_t index = 0; index < points.size(); ++index) {
      const float own = points[index].*edge;
      const bool goes_on = index + 1 < points.size() && points[index + 1].joined;
      points[index].*edge = extreme(extreme(own, points[index].joined ? before : own),
                                    goes_on ? points[index + 1].*edge : own);
      before = own;
    }
  }
}

}  // namespace

std::vector<TracePoint> envelope_of(std::vector<TracePoint> points) {
  constexpr float widest_pitch = 2.6F;
  const bool is_dense =
      std::ranges::any_of(points, [](const TracePoint& point) { return point.low < point.high; }) &&
      points.back().x - points.front().x < widest_pitch * static_cast<float>(points.size());
  if (!is_dense) return points;
  const auto greater = [](float a, float b) { return std::max(a, b); };
  const auto lesser = [](float a, float b) { return std::min(a, b); };
  // Out and back in again, which leaves peaks and steps where they were.
  spread(points, &TracePoint::high, greater);
  spread(points, &TracePoint::high, lesser);
  spread(points, &TracePoint::low, lesser);
  spread(points, &TracePoint::low, greater);
  return points;
}

void draw_traces(QPainter& painter, const QRect& area, double top, std::span<const Trace> traces,
                 std::span<const Shade> shades) {
  const auto density = static_cast<float>(painter.device()->devicePixelRatio());
  const QRect pixels = QRectF(area.topLeft() * density, area.size() * density).toRect();
  // With a point in most logical pixels, finer columns would show nothing more.
  const bool is_crowded = std::ranges::any_of(traces, [&](const Trace& trace) {
    return std::ssize(trace.points) * 3 > area.width() && traces.size() > 2;
  });
  const int stretch = is_crowded && density >= 2 ? 2 : 1;
  Scale scale{(pixels.width() + stretch - 1) / stretch, pixels.height(), density / stretch,
              line_width * density / 2};
  if (scale.columns <= 0 || scale.height <= 2 * scale.radius || !(top > 0)) return;
  scale.rows_per_unit = static_cast<float>((scale.height - 2 * scale.radius) / top);
  std::vector<std::vector<Edges>> lines;
  lines.reserve(traces.size());
  for (const Trace& trace : traces) lines.push_back(edges_of(trace, scale));
  const bool ribbons_are_faint = std::ranges::count(traces, false, &Trace::dashed) > 3;
  const std::vector<QRgb> tints = tints_of(shades, area.left(), scale);

  // In device pixels Qt blends an image with its fast routines.
  painter.save();
  painter.scale(1 / painter.device()->devicePixelRatio(), 1 / painter.device()->devicePixelRatio());
  Tile tile(scale.height, stretch);
  for (int left = 0; left < scale.columns; left += tile_width) {
    const int count = std::min(tile_width, scale.columns - left);
    for (int column = 0; column < count; ++column) tile.tint(column, tints[left + column]);
    // Every ribbon lies under every line, so that no device hides another.
    for (std::size_t line = 0; line < lines.size(); ++line) {
      if (traces[line].dashed) continue;
      tile.add_ribbon(std::span(lines[line]).subspan(left, count), scale.radius,
                      traces[line].colour.rgb(), ribbons_are_faint);
    }
    for (std::size_t line = 0; line < lines.size(); ++line) {
      tile.add_lines(std::span(lines[line]).subspan(left, count),
                     traces[line].dashed ? density / 2 : scale.radius, traces[line].colour.rgb());
    }
    tile.flush(painter, pixels.topLeft() + QPoint(left * stretch, 0),
               pixels.width() - left * stretch);
  }
  painter.restore();
}

QPointF place_in(const QRect& area, double top, float x, float value) {
  const double part = top > 0 ? std::clamp(value / top, 0.0, 1.0) : 0;
  return {area.left() + 1.0 * x,
          area.top() + line_width / 2 + (1 - part) * (area.height() - line_width)};
}

void draw_symbols(QPainter& painter, const QRect& area, double top, std::span<const Trace> traces) {
  const int count = traces.size() > 4 ? 1 : 3;
  const float pitch = static_cast<float>(area.width()) / static_cast<float>(count);
  // Each line has places of its own, so that lines which coincide show every symbol.
  for (float turn = 0.5F; const Trace& trace : traces) {
    const float offset = pitch * turn++ / static_cast<float>(traces.size());
    if (trace.symbol.isEmpty()) continue;
    for (int index = 0; index < count; ++index) {
      const auto point =
          std::ranges::lower_bound(trace.points, offset + index * pitch, {}, &TracePoint::x);
      if (point == trace.points.end() || point->x > area.width() - symbol_width / 2.0) break;
      // Or the symbols of a line that has just begun would pile up at its start.
      if (point == trace.points.begin() && point->x > offset + index * pitch + symbol_width)
        continue;
      draw_symbol(painter, place_in(area, top, point->x, point->high), trace.symbol, trace.colour);
    }
  }
}

}  // namespace wattlab::ui
