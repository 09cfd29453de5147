#include "ui/monitor/traces.h"

#include <QImage>
#include <QPainter>
#include <algorithm>
#include <cmath>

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
};

struct Scale {
  int width;
  int height;
  float density;
  /// Half of a line's width.
  float radius;
  float rows_per_unit;

  float row(float value) const {
    return std::max(radius, height - radius - std::max(value, 0.0F) * rows_per_unit);
  }
};

void cover_segment(std::span<Run> runs, const Scale& scale, const TracePoint& from,
                   const TracePoint& to) {
  // Steep lines get their width from this.
  const float reach = (std::round(scale.density) - 1) / 2 + (from.x == to.x ? scale.radius : 0);
  const float left = from.x * scale.density;
  const float right = to.x * scale.density;
  const float per_column = right > left ? 1 / (right - left) : 0;
  const Run start{scale.row(from.high), scale.row(from.low)};
  const Run change{scale.row(to.high) - start.top, scale.row(to.low) - start.bottom};
  const auto last = static_cast<float>(scale.width - 1);
  if (right + reach < 0 || left - reach > last + 1) return;
  const auto end = static_cast<int>(std::min(right + reach, last));
  for (auto column = static_cast<int>(std::clamp(left - reach, 0.0F, last)); column <= end;
       ++column) {
    const float enters = std::clamp((column - reach - left) * per_column, 0.0F, 1.0F);
    const float leaves = std::clamp((column + 1 + reach - left) * per_column, 0.0F, 1.0F);
    Run& run = runs[column];
    run.top = std::min(run.top, start.top + std::min(change.top * enters, change.top * leaves));
    run.bottom = std::max(run.bottom,
                          start.bottom + std::max(change.bottom * enters, change.bottom * leaves));
  }
}

std::vector<Run> runs_of(const Trace& trace, const Scale& scale) {
  std::vector<Run> runs(scale.width);
  const std::vector<TracePoint>& points = trace.points;
  for (std::size_t index = 0; index < points.size(); ++index) {
    if (points[index].joined) {
      cover_segment(runs, scale, points[index - 1], points[index]);
    } else if (index + 1 == points.size() || !points[index + 1].joined) {
      cover_segment(runs, scale, points[index], points[index]);
    }
  }
  if (trace.dashed) {
    const int dash = qRound(5 * scale.density);
    for (int column = 0; column < scale.width; ++column) {
      if (column / dash % 2 == 1) runs[column] = {};
    }
  }
  return runs;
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

}  // namespace

void draw_traces(QPainter& painter, const QRect& area, double top, std::span<const Trace> traces) {
  const auto density = static_cast<float>(painter.device()->devicePixelRatio());
  Scale scale{qRound(area.width() * density), qRound(area.height() * density), density,
              line_width * density / 2};
  if (scale.width <= 0 || scale.height <= 2 * scale.radius || !(top > 0)) return;
  scale.rows_per_unit = static_cast<float>((scale.height - 2 * scale.radius) / top);
  std::vector<std::vector<Run>> lines;
  lines.reserve(traces.size());
  for (const Trace& trace : traces) lines.push_back(runs_of(trace, scale));

  const int stride = scale.height + 1;
  std::vector<QRgb> columns(tile_width * stride);
  QImage tile(tile_width, stride, QImage::Format_ARGB32_Premultiplied);
  tile.setDevicePixelRatio(density);
  for (int left = 0; left < scale.width; left += tile_width) {
    const int count = std::min(tile_width, scale.width - left);
    Run touched;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const QRgb colour = traces[line].colour.rgb();
      const float radius = traces[line].dashed ? density / 2 : scale.radius;
      for (int column = 0; column < count; ++column) {
        const Run run = lines[line][left + column];
        if (!(run.top <= run.bottom + 1)) continue;
        const float from = std::max(run.top - radius, 0.0F);
        const float to = std::clamp(run.bottom + radius, from, static_cast<float>(scale.height));
        fill_run(&columns[column * stride], from, to, colour);
        touched = {std::min(touched.top, from), std::max(touched.bottom, to)};
      }
    }
    if (touched.top > touched.bottom) continue;
    const auto first = static_cast<int>(touched.top);
    const int rows = static_cast<int>(touched.bottom) - first + 1;
    auto* pixels = reinterpret_cast<QRgb*>(tile.bits());
    for (int column = 0; column < count; ++column) {
      QRgb* source = &columns[column * stride + first];
      for (int row = 0; row < rows; ++row) pixels[row * tile_width + column] = source[row];
      std::fill_n(source, rows, 0);
    }
    painter.drawImage(QPointF(area.left() + left / density, area.top() + first / density), tile,
                      QRectF(0, 0, count, rows));
  }
}

}  // namespace wattlab::ui
