#include <QDateTime>
#include <algorithm>
#include <array>
#include <cmath>

#include "ui/monitor/axes.h"

namespace wattlab::ui {
namespace {

using telemetry::Unit;

struct ScaleUnit {
  double size;
  const char* suffix;
};

ScaleUnit unit_for(telemetry::Metric metric, double largest) {
  switch (telemetry::describe(metric).unit) {
    case Unit::bytes:
      return largest > 0x1p29 * 1.5 ? ScaleUnit{0x1p30, " GiB"} : ScaleUnit{0x1p20, " MiB"};
    case Unit::percent:
      return {1, "%"};
    case Unit::celsius:
      return {1, " °C"};
    case Unit::megahertz:
      return {1000, " GHz"};
    case Unit::rpm:
      return {1, " rpm"};
    case Unit::bytes_per_second:
      return largest > 0.75e9 ? ScaleUnit{1e9, " GB/s"} : ScaleUnit{1e6, " MB/s"};
    default:
      return {1, " W"};
  }
}

double time_step(Seconds span, int width) {
  constexpr double least_pixels = 110;
  constexpr auto steps = std::to_array<double>(
      {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2,  0.5,  1,    2,     5,     10,
       15,    30,    60,    120,  300,  600,  900, 1800, 3600, 7200, 10800, 21600, 43200});
  const double least = span.count() * least_pixels / std::max(width, 1);
  const auto* found = std::ranges::lower_bound(steps, least);
  return found == steps.end() ? std::ceil(least / 86400) * 86400 : *found;
}

QString ago(double seconds, double step) {
  if (seconds == 0) return QStringLiteral("now");
  if (step >= 3600) return QStringLiteral("−%1 h").arg(seconds / 3600);
  if (step >= 60) return QStringLiteral("−%1 min").arg(seconds / 60);
  return QStringLiteral("−%1 s").arg(seconds);
}

}  // namespace

double axis_top(telemetry::Metric metric, double largest) {
  const Unit unit = telemetry::describe(metric).unit;
  if (unit == Unit::percent || (unit == Unit::celsius && largest <= 100)) return 100;
  const double size = unit_for(metric, largest).size;
  const double amount = std::max(largest / size, 0.1);
  const double decade = std::pow(10, std::floor(std::log10(amount)));
  for (const double round : {1.0, 1.2, 1.6, 2.0, 2.4, 3.0, 4.0, 5.0, 6.0, 8.0}) {
    if (round * decade >= amount) return round * decade * size;
  }
  return 10 * decade * size;
}

TickMarks value_marks(telemetry::Metric metric, double top, int steps) {
  const ScaleUnit unit = unit_for(metric, top / 1.1);
  // Quarters of these are not round.
  const char lead = QString::number(top / unit.size, 'e', 0).at(0).toLatin1();
  if (steps == 4 && (lead == '3' || lead == '6')) steps = 3;
  if (steps == 4 && lead == '5') steps = 5;
  TickMarks marks;
  for (int step = 0; step <= steps; ++step) {
    const double place = 1.0 * step / steps;
    marks.push_back({place, QString::number(place * top / unit.size) + unit.suffix});
  }
  return marks;
}

TickMarks marks_before_now(Seconds span, int width) {
  const double step = time_step(span, width);
  TickMarks marks;
  for (int index = 0; index * step <= span.count(); ++index) {
    marks.push_back({1 - index * step / span.count(), ago(index * step, step)});
  }
  return marks;
}

TickMarks clock_marks(telemetry::TimeRange range, int width) {
  const double step = time_step(range.length(), width);
  const auto local = [](double seconds) {
    return QDateTime::fromMSecsSinceEpoch(std::llround(seconds * 1e3));
  };
  const double begin = range.begin.time_since_epoch().count();
  const double zone = local(begin).offsetFromUtc();
  const char* format = step < 1 ? "HH:mm:ss.zzz" : (step < 60 ? "HH:mm:ss" : "HH:mm");
  if (step >= 21600) format = "d MMM HH:mm";
  // No more decimals than the step has.
  const int spare_digits = step >= 1 || step < 0.01 ? 0 : (step < 0.1 ? 1 : 2);
  // Nearer the right edge a label would be cut off.
  const double last_place = 1 - 28.0 / std::max(width, 1);
  TickMarks marks;
  for (auto index = std::llround(std::ceil((begin + zone) / step));; ++index) {
    const double time = static_cast<double>(index) * step - zone;
    const double place = (time - begin) / range.length().count();
    if (!(place <= last_place)) return marks;
    marks.push_back({place, local(time).toString(format).chopped(spare_digits)});
  }
}

}  // namespace wattlab::ui
