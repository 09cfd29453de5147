#include "ui/report/charts.h"

#include <fmt/ranges.h>

#include <QApplication>
#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"
#include "core/session/timeline.h"
#include "ui/monitor/chart.h"
#include "ui/report/wording.h"
#include "ui/runs/plot.h"

namespace wattlab::ui::report {
namespace {

using session::Session;
using telemetry::Metric;

constexpr int title_height = 30;
constexpr QSize picture_size(800, 450);
using Number = std::optional<int>;

/// The first chart that there is of item `number`, counting from 1, or else of the last items.
template <typename Item, typename Draw>
MaybeDrawing chart_of(const std::vector<Item>& items, Number number, Draw draw) {
  for (auto index = std::ssize(items); index > 0; --index) {
    if (number && *number != index) continue;
    if (MaybeDrawing drawing = draw(items[index - 1])) return drawing;
  }
  return std::nullopt;
}

MaybeDrawing sweep_chart(const Session& session, Number number, std::optional<Cost> cost) {
  return chart_of(session.sweeps, number, [&](const session::StoredSweep& stored) {
    MaybeDrawing both = cost ? std::nullopt : trade_off_chart(stored.sweep, picture_size);
    return both ? both : cost_chart(stored.sweep, cost.value_or(Cost::time), picture_size);
  });
}

/// A picture on its own must say what it shows.
Drawing with_title(const Drawing& drawing) {
  return {drawing.title, drawing.size + QSize(0, title_height), [drawing](QPainter& painter) {
            const QRect strip(0, 0, drawing.size.width(), title_height);
            QFont font = QApplication::font();
            font.setBold(true);
            painter.fillRect(strip, QApplication::palette().base());
            painter.setFont(font);
            painter.setPen(QApplication::palette().color(QPalette::Text));
            painter.drawText(strip.adjusted(10, 0, 0, 0), Qt::AlignVCenter, drawing.title);
            painter.translate(0, title_height);
            drawing.paint(painter);
          }};
}

struct NamedChart {
  std::string_view name;
  MaybeDrawing (*draw)(const Session&, Number);
};

constexpr auto named_charts = std::to_array<NamedChart>({
    {"timeline", [](const Session& all, Number) { return timeline_chart(all, 1000); }},
    {"runs", [](const Session& all, Number) { return runs_chart(all, Cost::time, picture_size); }},
    {"runs-energy",
     [](const Session& all, Number) { return runs_chart(all, Cost::energy, picture_size); }},
    {"timing",
     [](const Session& all, Number number) {
       return chart_of(all.runs, {}, [&](const session::StoredRun& run) {
         return number && *number != run.number ? std::nullopt : timing_chart(run, picture_size);
       });
     }},
    {"sweep", [](const Session& all, Number number) { return sweep_chart(all, number, {}); }},
    {"sweep-time",
     [](const Session& all, Number number) { return sweep_chart(all, number, Cost::time); }},
    {"sweep-energy",
     [](const Session& all, Number number) { return sweep_chart(all, number, Cost::energy); }},
    {"comparison",
     [](const Session& all, Number number) {
       return chart_of(all.comparisons, number, [](const session::StoredComparison& stored) {
         return comparison_chart(stored.comparison, Cost::time, picture_size);
       });
     }},
    {"comparison-energy",
     [](const Session& all, Number number) {
       return chart_of(all.comparisons, number, [](const session::StoredComparison& stored) {
         return comparison_chart(stored.comparison, Cost::energy, picture_size);
       });
     }},
    {"roofline",
     [](const Session& all, Number number) {
       return chart_of(all.roofs, number, [&](const lab::Roofline& roofs) {
         return roofline_chart(all, roofs, picture_size);
       });
     }},
});

/// Marks that lie close together, as a kernel's variants do, share the label of the first.
void label_with_room(Figure& roofline, std::span<const PlacedRun> runs) {
  constexpr std::size_t most_labels = 8;
  constexpr double lines_of_text = 12;
  const QPolygonF& roof = roofline.lines.front().points;
  double lowest = roof.front().y();
  for (const Figure::Mark& mark : roofline.marks) lowest = std::min(lowest, mark.at.y());
  const double line_height = std::log(roof.back().y() / lowest) / lines_of_text;
  const double label_width = std::log(roof.back().x() / roof.front().x()) / 3;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const QPointF at = roofline.marks[run].at;
    const auto near = std::ranges::find_if(groups, [&](const std::vector<std::size_t>& group) {
      const QPointF first = roofline.marks[group.front()].at;
      return std::abs(std::log(first.y() / at.y())) < line_height &&
             std::abs(std::log(first.x() / at.x())) < label_width;
    });
    if (near != groups.end()) {
      near->push_back(run);
    } else if (groups.size() < most_labels) {
      groups.push_back({run});
    }
  }
  for (const std::vector<std::size_t>& group : groups) {
    Figure::Mark& mark = roofline.marks[group.front()];
    mark.label_below = std::log(roof.back().y() / mark.at.y()) < line_height;
    mark.label = to_qt(brief(runs[group.front()].name, 36) +
                       (group.size() > 1 ? fmt::format(" and {} more", group.size() - 1) : ""));
  }
}

/// What the session records as the reason that a chart has no energy to show.
std::string why_no_energy(const Session& session, std::string_view chart, Number number) {
  std::string reason;
  for (int index = 0; chart == "sweep-energy" && index < std::ssize(session.sweeps); ++index) {
    if (!number || *number == index + 1) reason = session.sweeps[index].sweep.no_energy;
  }
  for (const session::StoredRun& run : session.runs) {
    if (chart == "runs-energy" && run.run.measurement)
      reason = run.run.measurement->no_energy.reason;
  }
  return reason;
}

}  // namespace

MaybeDrawing timeline_chart(const Session& session, int width) {
  std::vector<Metric> metrics{Metric::power, Metric::utilization, Metric::memory_used,
                              Metric::temperature, Metric::clock};
  std::erase_if(metrics, [&](Metric metric) {
    return std::ranges::none_of(session.devices,
                                [&](const auto& log) { return log.columns.contains(metric); });
  });
  if (metrics.empty()) return std::nullopt;
  const auto height = static_cast<int>(104 + 66 * metrics.size()) * width / 690;
  const auto chart = std::make_shared<Chart>(session::Timeline(session).history(),
                                             std::move(metrics), Chart::Style::full);
  chart->resize(width, height);
  chart->set_stored();
  Drawing drawing = chart->drawing();
  if (drawing.size.isEmpty()) return std::nullopt;
  drawing.paint = [chart, paint = drawing.paint](QPainter& painter) { paint(painter); };
  return drawing;
}

MaybeDrawing runs_chart(const Session& session, Cost cost, QSize size) {
  std::vector<NamedRun> runs;
  runs.reserve(session.runs.size());
  for (const session::StoredRun& run : session.runs)
    runs.push_back({run.number, to_qt(run.name), &run.run});
  Figure figure = runs_figure(runs, cost);
  if (figure.marks.empty()) return std::nullopt;
  return draw_figure(std::move(figure), cost == Cost::time ? "Time by run" : "Energy by run", size);
}

MaybeDrawing timing_chart(const session::StoredRun& run, QSize size) {
  const std::optional<lab::Measurement>& measured = run.run.measurement;
  if (!measured || measured->time.distribution.empty()) return std::nullopt;
  return draw_figure(distribution_figure(measured->time), to_qt("Samples of " + run.name), size);
}

MaybeDrawing cost_chart(const lab::Sweep& sweep, Cost cost, QSize size) {
  const lab::Ranking ranking = lab::rank(sweep.points);
  if (sweep.axes.empty() || (cost == Cost::time ? ranking.time : ranking.energy).order.empty())
    return std::nullopt;
  Figure figure = cost_figure(sweep, ranking, cost);
  const QString title = cost == Cost::time ? "Time of a launch" : "Energy of a launch";
  const QString key = figure.cells.empty() ? "" : "; darker is less";
  return draw_figure(std::move(figure), title + key, size);
}

MaybeDrawing trade_off_chart(const lab::Sweep& sweep, QSize size) {
  const lab::Ranking ranking = lab::rank(sweep.points);
  if (ranking.energy.order.empty()) return std::nullopt;
  Figure figure = trade_off_figure(sweep, ranking);
  // On paper there is no tooltip to say which point it is.
  for (Figure::Mark& mark : figure.marks) {
    if (!mark.label.isEmpty())
      mark.label += to_qt(": " + brief(label_of(sweep.points[mark.id], sweep.axes), 28));
  }
  return draw_figure(std::move(figure), "Time against energy", size);
}

MaybeDrawing comparison_chart(const lab::KernelComparison& comparison, Cost cost, QSize size) {
  if (!has_ratios(comparison, cost)) return std::nullopt;
  const QString quantity = cost == Cost::time ? "Time" : "Energy";
  return draw_figure(comparison_figure(comparison, cost),
                     quantity + " relative to the baseline, with its 99% interval", size);
}

std::vector<PlacedRun> runs_under(const Session& session, const lab::Roofline& roofs) {
  std::vector<PlacedRun> placed;
  const auto add = [&](const lab::Run& run, const std::string& name) {
    if (run.device != roofs.device) return;
    if (const auto placement = lab::place(run))
      placed.push_back({name + (run.report.emulated ? " (emulated)" : ""), *placement});
  };
  for (const session::StoredSweep& stored : session.sweeps) {
    const lab::Sweep& sweep = stored.sweep;
    if (const auto best = lab::rank(sweep.points).time.best())
      add(sweep.points[*best], stored.name + ' ' + label_of(sweep.points[*best], sweep.axes));
  }
  for (const session::StoredComparison& stored : session.comparisons) {
    const std::vector<std::string> names = names_of(stored.comparison);
    const std::vector<lab::Run> runs = stored.comparison.median_runs();
    for (std::size_t i = 0; i < names.size(); ++i) add(runs[i], names[i]);
  }
  for (const session::StoredRun& run : session.runs) add(run.run, run.name);
  return placed;
}

MaybeDrawing roofline_chart(const Session& session, const lab::Roofline& roofs, QSize size) {
  if (!(roofs.bytes_per_second > 0 && roofs.operations_per_second > 0)) return std::nullopt;
  const std::vector<PlacedRun> runs = runs_under(session, roofs);
  std::vector<lab::Placement> placements;
  placements.reserve(runs.size());
  for (const PlacedRun& run : runs) placements.push_back(run.placement);
  Figure figure = roofline_figure(roofs, placements);
  label_with_room(figure, runs);
  return draw_figure(std::move(figure),
                     to_qt("Roofline of " + device_label(roofs.device, roofs.device_name)), size);
}

Result<Drawing> named_chart(const Session& session, std::string_view name) {
  const std::string wanted = name.empty() ? "timeline" : to_lower(name);
  const std::vector<std::string_view> parts = split(wanted, ':');
  const Number number = parts.size() == 2 ? parse_integer<int>(parts[1]) : std::nullopt;
  const auto* chart = std::ranges::find(named_charts, parts[0], &NamedChart::name);
  if (chart != named_charts.end() && (number || parts.size() == 1)) {
    if (const MaybeDrawing drawing = chart->draw(session, number)) return with_title(*drawing);
  }
  std::vector<std::string_view> present;
  for (const NamedChart& other : named_charts) {
    if (other.draw(session, {})) present.push_back(other.name);
  }
  if (present.empty()) return fail("there is nothing to draw in this session");
  const std::string reason = why_no_energy(session, parts[0], number);
  return fail("there is no chart '{}' in this session{}; it has {}", wanted,
              reason.empty()
                  ? ""
                  : fmt::format(", as energy was not measured ({})", brief(reason, longest_reason)),
              fmt::join(present, ", "));
}

}  // namespace wattlab::ui::report
