#include "ui/runs/figures.h"

#include <algorithm>
#include <cmath>

#include "core/record/describe.h"
#include "ui/common/capitalized.h"

namespace wattlab::ui {
namespace {

/// A figure of one of a sweep's points.
struct Amount {
  int id = 0;
  double value = 0;
  /// Its interval.
  double low = 0;
  double high = 0;
};

std::optional<Amount> amount_of(int id, const lab::Run& run, Cost cost) {
  const std::optional<lab::Measurement>& measured = run.measurement;
  if (!measured || (cost == Cost::energy && !measured->energy)) return std::nullopt;
  if (cost == Cost::energy) {
    const double joules = measured->energy->per_launch.value;
    const double error = measured->energy->error.value;
    return Amount{id, joules, joules - error, joules + error};
  }
  const Seconds median = measured->time.median;
  const auto [low, high] = measured->time.interval.value_or(lab::TimeInterval{median, median});
  return Amount{id, median.count(), low.count(), high.count()};
}

const lab::Standings& standings_by(const lab::Ranking& ranking, Cost cost) {
  return cost == Cost::time ? ranking.time : ranking.energy;
}

/// Of the points that are ranked, in the sweep's order.
std::vector<Amount> amounts_of(const lab::Sweep& sweep, const lab::Ranking& ranking, Cost cost) {
  std::vector<std::size_t> ranked = standings_by(ranking, cost).order;
  std::ranges::sort(ranked);
  std::vector<Amount> amounts;
  amounts.reserve(ranked.size());
  for (const std::size_t id : ranked)
    amounts.push_back(*amount_of(static_cast<int>(id), sweep.points[id], cost));
  return amounts;
}

Figure::Axis cost_axis(Cost cost, std::span<const Amount> amounts) {
  constexpr double widest_linear = 30;
  Figure::Axis axis = cost == Cost::time ? Figure::Axis{"time of a launch", "s"}
                                         : Figure::Axis{"energy of a launch", "J"};
  if (amounts.empty()) return axis;
  const auto [least, most] = std::ranges::minmax(amounts, {}, &Amount::value);
  axis.logarithmic = least.value > 0 && most.value > widest_linear * least.value;
  return axis;
}

Figure::Axis axis_of(const lab::SweepAxis& swept) {
  Figure::Axis axis{to_qt(swept.param)};
  for (const lab::ParamValue& value : swept.values) axis.categories << to_qt(lab::to_string(value));
  return axis;
}

int place_on(const lab::SweepAxis& axis, const lab::Run& point) {
  return static_cast<int>(std::ranges::find(axis.values, point.params.at(axis.param)) -
                          axis.values.begin());
}

Figure::Mark mark_of(double x, const Amount& amount, Tone colour) {
  // An error bar must stay above zero, for a logarithmic axis.
  const double low = amount.low > 0 ? amount.low : amount.value / 100;
  return {.at = {x, amount.value},
          .id = amount.id,
          .error = amount.high - amount.value,
          .tone = colour,
          .error_below = amount.value - low};
}

const std::optional<lab::Ratio>& ratio_of(const lab::ComparedKernel& kernel, Cost cost) {
  return cost == Cost::time ? kernel.time_ratio : kernel.energy_ratio;
}

QString best_title(const lab::Ranking& ranking, Cost cost) {
  if (cost == Cost::time) return ranking.time.ties.empty() ? "fastest" : "among the fastest";
  return ranking.energy.ties.empty() ? "lowest energy" : "among the lowest in energy";
}

void name_the_best(Figure& figure, const lab::Ranking& ranking, Cost cost) {
  if (figure.marks.empty() || ranking.time.spans_sizes) return;
  Figure::Mark& best =
      *std::ranges::min_element(figure.marks, {}, [](auto& m) { return m.at.y(); });
  best.tone = Tone::good;
  best.label = best_title(ranking, cost);
}

Figure line_figure(const lab::Sweep& sweep, const lab::Ranking& ranking, const lab::SweepAxis& axis,
                   Cost cost) {
  const std::vector<Amount> amounts = amounts_of(sweep, ranking, cost);
  Figure figure{.x = axis_of(axis), .y = cost_axis(cost, amounts), .lines = {{}}};
  figure.y.from_zero = true;
  for (const Amount& amount : amounts) {
    figure.marks.push_back(mark_of(place_on(axis, sweep.points[amount.id]), amount, Tone::accent));
    figure.lines[0].points << figure.marks.back().at;
  }
  name_the_best(figure, ranking, cost);
  return figure;
}

Figure heat_figure(const lab::Sweep& sweep, const lab::Ranking& ranking,
                   const lab::SweepAxis& across, const lab::SweepAxis& up, Cost cost) {
  Figure figure{axis_of(across), axis_of(up)};
  for (int id = 0; id < std::ssize(sweep.points); ++id) {
    const lab::Run& point = sweep.points[id];
    figure.cells.push_back({{place_on(across, point), place_on(up, point)},
                            id,
                            {},
                            point.status == lab::RunStatus::ok ? "–" : "failed"});
  }
  const std::vector<Amount> amounts = amounts_of(sweep, ranking, cost);
  if (amounts.empty()) return figure;
  const auto [least, most] = std::ranges::minmax(amounts, {}, &Amount::value);
  const double span = std::log(most.value / least.value);
  for (const Amount& amount : amounts) {
    Figure::Cell& cell = figure.cells[amount.id];
    cell.heat = span > 0 && std::isfinite(span) ? std::log(amount.value / least.value) / span : 0;
    cell.text = to_qt(format_si(amount.value, cost == Cost::time ? "s" : "J"));
  }
  if (const auto best = standings_by(ranking, cost).best()) figure.cells[*best].is_best = true;
  return figure;
}

Figure ranking_figure(const lab::Sweep& sweep, const lab::Ranking& ranking, Cost cost) {
  std::vector<Amount> amounts = amounts_of(sweep, ranking, cost);
  const bool is_ranked = !ranking.time.spans_sizes;
  if (is_ranked) std::ranges::sort(amounts, {}, &Amount::value);
  Figure figure{{is_ranked ? "points, from best to worst" : "points, in order"},
                cost_axis(cost, amounts)};
  figure.x.from_zero = figure.y.from_zero = true;
  for (const Amount& amount : amounts) {
    figure.marks.push_back(
        mark_of(1.0 + static_cast<double>(figure.marks.size()), amount, Tone::accent));
  }
  name_the_best(figure, ranking, cost);
  return figure;
}

/// A long name takes two lines: the kernel, and what tells the run from its namesakes.
QString tick_label(const QString& name, qsizetype room) {
  if (name.size() <= room) return name;
  const auto fitted = [room](const QString& line) {
    return line.size() <= room ? line : "…" + line.right(room - 1);
  };
  return (fitted(name.section(' ', 0, 0)) + '\n' + fitted(name.section(' ', 1))).trimmed();
}

}  // namespace

QString title_of(std::size_t point, const lab::Ranking& ranking) {
  QStringList titles;
  if (point == ranking.time.best()) titles << best_title(ranking, Cost::time);
  if (point == ranking.energy.best()) titles << best_title(ranking, Cost::energy);
  if (std::ranges::binary_search(ranking.best_of_each_size, point)) titles << "best of its size";
  return titles.join(" and ");
}

Figure distribution_figure(const lab::Timing& time) {
  // A few stragglers would squeeze all the rest into one bar.
  const lab::TimeInterval middle =
      time.quartiles.value_or(lab::TimeInterval{time.median, time.median});
  const double fence = (middle.high + 5 * (middle.high - middle.low)).count();
  const double low = time.min.value_or(middle.low).count();
  const Seconds slowest = time.max.value_or(middle.high);
  const double high = std::max(std::min(slowest.count(), fence), low * 1.002 + 1e-12);
  const int bins = std::clamp(static_cast<int>(2 * std::sqrt(time.samples)), 8, 40);
  Figure figure{{"time of a launch", "s"}, {.title = "% of samples", .from_zero = true}};
  figure.bar_width = (high - low) / bins;
  for (int bin = 0; bin < bins; ++bin)
    figure.bars << QPointF(low + (bin + 0.5) * figure.bar_width, 0);

  const double each = 100.0 / static_cast<double>(time.distribution.size());
  double beyond = 0;
  double tallest = 0;
  for (const Seconds sample : time.distribution) {
    if (sample.count() > high) {
      beyond += each;
      continue;
    }
    const int bin =
        std::clamp(static_cast<int>((sample.count() - low) / figure.bar_width), 0, bins - 1);
    tallest = std::max(tallest, figure.bars[bin].ry() += each);
  }
  const double median = time.median.count();
  figure.lines.push_back(
      {QPolygonF() << QPointF(median, 0) << QPointF(median, tallest), Tone::accent, "median"});
  if (beyond > 0) {
    figure.x.title +=
        to_qt(fmt::format("; {} take longer, up to {}", lab::format_percent(beyond / 100),
                          wattlab::to_string(slowest)));
  }
  return figure;
}

Figure roofline_figure(const lab::Roofline& roofs, std::span<const lab::Placement> runs) {
  Figure figure{{.title = "operations for each byte", .logarithmic = true},
                {.unit = "FLOP/s", .logarithmic = true}};
  double left = roofs.ridge() / 100;
  double right = roofs.ridge() * 30;
  for (const lab::Placement& run : runs) {
    left = std::min(left, run.intensity / 2);
    right = std::max(right, run.intensity * 20);
    figure.marks.push_back(
        {{run.intensity, run.operations_per_second}, static_cast<int>(figure.marks.size())});
  }
  const QPointF ridge(roofs.ridge(), roofs.operations_per_second);
  figure.lines.push_back({QPolygonF({{left, roofs.limit_at(left)}, ridge, {right, ridge.y()}}),
                          Tone::accent,
                          to_qt(format_si(ridge.y(), "FLOP/s") + " in " + roofs.arithmetic)});
  return figure;
}

Figure with_latest_run_marked(Figure figure) {
  if (!figure.marks.empty()) {
    figure.marks.back().tone = Tone::good;
    figure.marks.back().label = "latest run";
  }
  return figure;
}

Figure trade_off_figure(const lab::Sweep& sweep, const lab::Ranking& ranking) {
  const std::vector<Amount> energies = amounts_of(sweep, ranking, Cost::energy);
  Figure figure{cost_axis(Cost::time, amounts_of(sweep, ranking, Cost::time)),
                cost_axis(Cost::energy, energies)};
  for (const Amount& energy : energies) {
    figure.marks.push_back(
        mark_of(sweep.points[energy.id].measurement->time.median.count(), energy, Tone::muted));
  }
  Figure::Line& front = figure.lines.emplace_back();
  for (const std::size_t index : ranking.front) {
    Figure::Mark& mark =
        *std::ranges::lower_bound(figure.marks, static_cast<int>(index), {}, &Figure::Mark::id);
    mark.label = title_of(index, ranking);
    mark.tone = mark.label.isEmpty() ? Tone::accent : Tone::good;
    // Nothing lies below the lowest energy.
    mark.label_below = index == ranking.energy.best();
    front.points << mark.at;
  }
  return figure;
}

Figure cost_figure(const lab::Sweep& sweep, const lab::Ranking& ranking, Cost cost) {
  std::vector<const lab::SweepAxis*> varied;
  for (const lab::SweepAxis& axis : sweep.axes) {
    if (axis.values.size() > 1) varied.push_back(&axis);
  }
  if (varied.size() > 2) return ranking_figure(sweep, ranking, cost);
  if (varied.size() == 2) return heat_figure(sweep, ranking, *varied[0], *varied[1], cost);
  return line_figure(sweep, ranking, varied.empty() ? sweep.axes.front() : *varied[0], cost);
}

Figure runs_figure(std::span<const NamedRun> runs, Cost cost) {
  constexpr qsizetype most_names = 8;
  constexpr qsizetype letters_across = 84;
  const qsizetype drawn = std::ranges::count_if(
      runs, [&](const NamedRun& each) { return amount_of(0, *each.run, cost).has_value(); });
  const bool has_names = drawn <= most_names;
  Figure figure{{has_names ? "" : "run"}};
  std::vector<Amount> amounts;
  for (const auto& [number, name, run] : runs) {
    const std::optional<Amount> amount = amount_of(number, *run, cost);
    if (!amount) continue;
    amounts.push_back(*amount);
    figure.marks.push_back(mark_of(static_cast<double>(figure.marks.size()), amounts.back(),
                                   run->status == lab::RunStatus::ok ? Tone::accent : Tone::bad));
    const QString label =
        has_names ? tick_label(name, letters_across / drawn) : QString::number(number);
    figure.x.categories << label + (run->report.emulated ? "*" : "");
    if (run->report.emulated)
      figure.x.title = (has_names ? "" : "run; ") + QString("* is emulated on the CPU");
  }
  figure.y = cost_axis(cost, amounts);
  figure.y.from_zero = true;
  return figure;
}

Figure comparison_figure(const lab::KernelComparison& comparison, Cost cost) {
  constexpr qsizetype longest_name = 18;
  Figure figure{.y = {cost == Cost::time ? "relative time" : "relative energy"}};
  for (int id = 0; id < std::ssize(comparison.kernels); ++id) {
    const lab::ComparedKernel& kernel = comparison.kernels[id];
    const QString name = comparison.is_a_and_b() && kernel.name != kernel.run.variant
                             ? QString(id == 0 ? "A" : "B")
                             : to_qt(kernel.name).simplified();
    figure.x.categories << (name.size() > longest_name ? "…" + name.right(longest_name) : name);
    if (std::cmp_equal(id, comparison.baseline)) {
      figure.marks.push_back({.at = QPointF(id, 1), .id = id, .label = "baseline"});
    }
    const std::optional<lab::Ratio>& ratio = ratio_of(kernel, cost);
    if (!ratio) continue;
    figure.marks.push_back({.at = QPointF(id, ratio->value),
                            .id = id,
                            .error = ratio->high - ratio->value,
                            .tone = is_clear(*ratio) ? Tone::accent : Tone::muted,
                            .label = to_qt(cost == Cost::time ? lab::format_time_change(*ratio)
                                                              : lab::format_energy_change(*ratio)),
                            .error_below = ratio->value - ratio->low});
  }
  figure.lines.push_back(
      {QPolygonF() << QPointF(-0.5, 1) << QPointF(figure.x.categories.size() - 0.5, 1),
       Tone::muted});
  return figure;
}

bool has_ratios(const lab::KernelComparison& comparison, Cost cost) {
  return std::ranges::any_of(
      comparison.kernels, [&](const auto& kernel) { return ratio_of(kernel, cost).has_value(); });
}

QString heading_of(const lab::FigureInfo& figure) { return capitalized(to_qt(figure.label)); }

}  // namespace wattlab::ui
