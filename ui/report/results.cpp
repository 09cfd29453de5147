#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.h"
#include "core/record/describe.h"
#include "ui/common/verdict_text.h"
#include "ui/report/charts.h"
#include "ui/report/findings.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using lab::describe_params;
using session::Session;
using session::StoredRun;

constexpr QSize half_size(page_width / 2 - 5, 230);
constexpr QSize full_size(page_width, 250);
constexpr std::size_t most_studies = 12;
constexpr std::size_t most_side_by_side = 5;
constexpr int longest_remark = 300;
constexpr std::string_view where_the_rest_is = "An export to .runs.csv has them all.";

/// Two to a row, if they are narrow.
void add_charts(const std::vector<MaybeDrawing>& drawings, Blocks& blocks) {
  Charts row;
  for (const MaybeDrawing& drawing : drawings) {
    if (!drawing) continue;
    row.drawings.push_back(*drawing);
    if (row.drawings.size() == 2 || drawing->size.width() > half_size.width())
      blocks.emplace_back(std::exchange(row, {}));
  }
  if (!row.drawings.empty()) blocks.emplace_back(std::move(row));
}

void add_caption(const std::string& text, Blocks& blocks) {
  if (!text.empty()) blocks.emplace_back(Paragraph{to_qt(text), true});
}

template <typename Value>
QString text_of(const Value& value) {
  return to_qt(wattlab::to_string(value));
}

/// Both ends in the unit of the higher, and with the digits that tell them apart.
QString interval_text(const lab::TimeInterval& interval) {
  const QString high = text_of(interval.high);
  const double shown = high.section(' ', 0, 0).toDouble();
  if (!(shown > 0)) return {};
  const double unit = std::pow(1000, std::round(std::log10(interval.high.count() / shown) / 3));
  const int decimals = shown < 10 ? 3 : (shown < 100 ? 2 : 1);
  return QStringLiteral("%1–%2 ")
             .arg(interval.low.count() / unit, 0, 'f', decimals)
             .arg(interval.high.count() / unit, 0, 'f', decimals) +
         high.section(' ', 1);
}

Table::Row run_row(const StoredRun& stored) {
  const lab::Run& run = stored.run;
  const lab::Assessment found = assess(run);
  Table::Row row{{QString::number(stored.number), to_qt(stored.name), to_qt(brief(run.device)),
                  marked_verdict(found), "", "", "", "", ""}};
  QStringList remarks{to_qt(brief(describe_params(run.params), longest_remark))};
  if (stored.name.find(remarks.front().toStdString()) != std::string::npos) remarks.clear();
  if (found.is_bad()) {
    row.tone = Tone::bad;
    remarks << to_qt(brief(found.complaint, longest_remark));
  }
  if (const std::optional<lab::Measurement>& measured = run.measurement) {
    row.cells[4] = text_of(measured->time.median);
    if (measured->time.interval) row.cells[5] = interval_text(*measured->time.interval);
    row.cells[6] = QString::number(measured->time.samples);
    if (const std::optional<lab::Energy>& energy = measured->energy) {
      row.cells[7] = to_qt(lab::with_error(energy->per_launch, energy->error));
      row.cells[8] = text_of(energy->mean_power);
    }
  }
  for (const auto* texts : {&found.limits, &found.conditions, &found.doubts}) {
    for (const std::string& text : *texts) remarks << to_qt(brief(text, longest_remark));
  }
  remarks.removeAll("");
  row.remark = remarks.join(" · ");
  return row;
}

/// All of them, or else the best of each group, some that failed, and the latest.
std::set<const StoredRun*> runs_to_list(const Session& session, std::span<const Rivals> groups) {
  constexpr std::size_t most = 200;
  std::set<const StoredRun*> listed;
  for (const Rivals& group : groups) {
    for (std::size_t place = 0; place < std::min<std::size_t>(group.size(), 5); ++place) {
      if (listed.size() < most / 4) listed.insert(group[place]);
    }
  }
  for (const StoredRun& run : session.runs) {
    if (assess(run.run).is_bad() && listed.size() < most / 2) listed.insert(&run);
  }
  for (auto run = session.runs.rbegin(); run != session.runs.rend() && listed.size() < most; ++run)
    listed.insert(&*run);
  return listed;
}

void add_distributions(std::span<const Rivals> groups, Blocks& blocks) {
  constexpr std::size_t most = 4;
  std::vector<const StoredRun*> runs;
  for (std::size_t place = 0; place < 2; ++place) {
    for (const Rivals& group : groups) {
      if (place < group.size() && runs.size() < most) runs.push_back(group[place]);
    }
  }
  std::ranges::sort(runs);
  std::vector<MaybeDrawing> drawings;
  drawings.reserve(runs.size());
  const QSize size(runs.size() == 1 ? page_width : half_size.width(), 190);
  for (const StoredRun* run : runs) drawings.push_back(timing_chart(*run, size));
  add_charts(drawings, blocks);
}

/// Fastest first, then those that are not ranked; over several sizes, in the sweep's order. Of
/// many: the first, those with the lowest energy and a few failures.
std::vector<std::size_t> points_to_list(const lab::Sweep& sweep, const lab::Ranking& ranking) {
  constexpr std::size_t most_whole = 40;
  constexpr std::size_t most_of_a_kind = 12;
  std::vector<std::size_t> order;
  if (ranking.time.best()) order = ranking.time.order;
  const std::set ranked(order.begin(), order.end());
  for (std::size_t index = 0; index < sweep.points.size(); ++index) {
    if (!ranked.contains(index)) order.push_back(index);
  }
  if (order.size() <= most_whole) return order;
  const auto on_front =
      std::span(ranking.front).last(std::min(ranking.front.size(), most_of_a_kind));
  std::size_t working = 0;
  std::size_t failed = 0;
  std::erase_if(order, [&](std::size_t index) {
    const std::size_t seen =
        sweep.points[index].status == lab::RunStatus::ok ? ++working : ++failed;
    return seen > most_of_a_kind && std::ranges::count(on_front, index) == 0;
  });
  return order;
}

Table::Row point_row(const lab::Sweep& sweep, const lab::Ranking& ranking, std::size_t index,
                     std::span<const lab::FigureInfo* const> figures) {
  const lab::Run& point = sweep.points[index];
  const lab::Assessment found = assess(point);
  const QString title = title_of(index, ranking);
  Table::Row row{{to_qt(brief(label_of(point, sweep.axes)))}};
  for (const lab::FigureInfo* figure : figures) row.cells << to_qt(figure_text(*figure, point));
  QStringList remarks{marked_verdict(found), title};
  if (title.isEmpty() && std::ranges::count(ranking.front, index) > 0)
    remarks << "a best trade-off";
  const auto add_ratio = [&](const lab::Standings& standings, auto ratio_of, const char* what) {
    if (!standings.best() || standings.best() == index) return;
    const std::optional<lab::Ratio> ratio = ratio_of(sweep.points[*standings.best()], point);
    if (ratio) remarks << to_qt(fmt::format("{:.2f}× the lowest {}", ratio->value, what));
  };
  add_ratio(ranking.time, lab::time_ratio, "time");
  add_ratio(ranking.energy, lab::energy_ratio, "energy");
  if (const lab::Measurement* measured = figures_of(point))
    remarks << to_qt(counted(measured->time.samples, "sample"));
  remarks << to_qt(brief(found.remark(), longest_remark));
  remarks.removeAll("");
  row.remark = remarks.join(" · ");
  if (!title.isEmpty()) row.tone = Tone::good;
  if (found.is_bad()) row.tone = Tone::bad;
  return row;
}

/// What was the same for every point.
std::string setting_text(const session::StoredSweep& stored, const lab::Ranking& ranking) {
  lab::Params fixed = stored.job.experiment.params;
  for (const lab::SweepAxis& axis : stored.sweep.axes) fixed.erase(axis.param);
  QStringList parts;
  if (!fixed.empty()) parts << to_qt(brief(describe_params(fixed), longest_remark));
  if (const std::vector<std::size_t>& timed = ranking.time.order; !timed.empty()) {
    for (const std::string& word : assess(stored.sweep.points[timed.front()]).conditions)
      parts << to_qt(word);
  }
  return parts.empty() ? "" : "At every point: " + parts.join(", ").toStdString() + ". ";
}

void add_sweep(const session::StoredSweep& stored, Blocks& blocks) {
  const lab::Sweep& sweep = stored.sweep;
  const lab::Ranking ranking = lab::rank(sweep.points);
  blocks.emplace_back(Heading{to_qt(fmt::format("{} on {}", brief(stored.name),
                                                device_label(sweep.device.id, sweep.device.name))),
                              true});
  const bool is_small =
      std::ranges::all_of(sweep.axes, [](auto& axis) { return axis.values.size() <= 5; });
  const QSize size = !ranking.energy.order.empty() && is_small ? half_size : full_size;
  add_charts({cost_chart(sweep, Cost::time, size), cost_chart(sweep, Cost::energy, size),
              trade_off_chart(sweep, full_size)},
             blocks);
  if (ranking.front.size() > 1)
    add_caption("The line joins the points that no other beats in both time and energy.", blocks);
  const std::vector<const lab::FigureInfo*> figures = lab::figures_among(sweep.points);
  Table table{{{"Point"}}};
  for (const lab::FigureInfo* figure : figures)
    table.columns.push_back({heading_of(*figure), true});
  for (const std::size_t index : points_to_list(sweep, ranking))
    table.rows.push_back(point_row(sweep, ranking, index, figures));
  std::string caption = setting_text(stored, ranking);
  if (table.rows.size() < sweep.points.size()) {
    caption += fmt::format("These are {} of {} points: the {}, and the first that failed. {} ",
                           table.rows.size(), sweep.points.size(),
                           ranking.time.best() ? "best" : "first", where_the_rest_is);
  }
  if (sweep.excluded > 0)
    caption += fmt::format("The constraints ruled out {}.", counted(sweep.excluded, "combination"));
  add_table(std::move(table), blocks);
  add_caption(caption, blocks);
}

/// Of the kernels from `first` up to `end`.
Table side_by_side_table(const lab::KernelComparison& comparison,
                         std::span<const std::string> names, std::span<const lab::ComparedRow> rows,
                         std::size_t first, std::size_t end) {
  Table table{{{""}}};
  for (const lab::ComparedRow& row : rows) table.rows.push_back({{heading_of(*row.figure)}});
  for (std::size_t i = first; i < end; ++i) {
    table.columns.push_back(
        {to_qt(brief(names[i], 24) + (i == comparison.baseline ? " (baseline)" : "")), true});
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const lab::ComparedFigure& cell = rows[row].cells[i];
      const std::string change = cell.change.empty() ? "" : " (" + cell.change + ')';
      table.rows[row].cells << (cell.value ? to_qt(cell.text + change) : "–");
    }
  }
  return table;
}

void add_comparison(const lab::KernelComparison& comparison, Blocks& blocks) {
  const std::vector<std::string> names = names_of(comparison);
  blocks.emplace_back(Heading{
      to_qt(fmt::format("{} against {}",
                        comparison.is_a_and_b() ? names[1] : counted(names.size() - 1, "kernel"),
                        names[comparison.baseline])),
      true});
  Table verdicts{{{"Kernel"}, {"Device"}, {"Answer"}, {"Parameters"}}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const lab::Run& run = comparison.kernels[i].run;
    lab::Assessment found = assess(run);
    found.verdict = lab::verdict_with_conditions(run);
    verdicts.rows.push_back({{to_qt(names[i]), to_qt(brief(run.device)), marked_verdict(found),
                              to_qt(brief(describe_params(run.params), longest_remark))},
                             found.is_bad() ? std::optional(Tone::bad) : std::nullopt,
                             to_qt(brief(found.complaint, longest_remark))});
  }
  add_table(std::move(verdicts), blocks);
  const std::vector<lab::ComparedRow> rows = side_by_side(comparison);
  const std::size_t tables = (names.size() + most_side_by_side - 1) / most_side_by_side;
  for (std::size_t i = 0; i < tables; ++i) {
    add_table(side_by_side_table(comparison, names, rows, i * names.size() / tables,
                                 (i + 1) * names.size() / tables),
              blocks);
  }
  std::string caption = sentence(comparison.method());
  if (!comparison.no_energy.empty()) caption += ' ' + no_energy_text(comparison.no_energy);
  for (const std::string& omission : comparison.omissions())
    caption += ' ' + sentence(brief(omission, longest_remark));
  add_caption(caption, blocks);
  add_charts({comparison_chart(comparison, Cost::time, {page_width, 210}),
              comparison_chart(comparison, Cost::energy, {page_width, 210})},
             blocks);
}

void add_roofline(const Session& session, const lab::Roofline& roofs, Blocks& blocks) {
  constexpr std::size_t most_rows = 20;
  add_charts({roofline_chart(session, roofs, full_size)}, blocks);
  add_caption(
      fmt::format(
          "Built-in kernels measured a peak bandwidth of {} and a peak rate of {} on {}. {}",
          format_si(roofs.bytes_per_second, "B/s"),
          format_si(roofs.operations_per_second, "FLOP/s"), brief(roofs.measured_on),
          roofs.warning.empty()
              ? ""
              : sentence("They may be low: " + brief(roofs.warning, longest_remark))),
      blocks);
  const std::vector<PlacedRun> runs = runs_under(session, roofs);
  Table table{{{"Kernel"}, {"Intensity", true}, {"Rate", true}, {"Reaches"}}};
  for (const auto& [name, placement] :
       std::span(runs).subspan(skip_early(runs.size(), most_rows, "runs on it", blocks))) {
    table.rows.push_back(
        {{to_qt(brief(name, 60)), to_qt(fmt::format("{:.3g} FLOP/B", placement.intensity)),
          to_qt(format_si(placement.operations_per_second, "FLOP/s")),
          to_qt(describe_placement(placement, roofs))}});
  }
  add_table(std::move(table), blocks);
}

}  // namespace

void add_runs(const Session& session, Blocks& blocks) {
  if (session.runs.empty()) return;
  const std::vector<Rivals> groups = rivals_of(session);
  if (std::ranges::count_if(session.runs, [](auto& run) { return !!run.run.measurement; }) > 1) {
    // The names of the runs need the page's whole width.
    for (const Cost cost : {Cost::time, Cost::energy})
      add_charts({runs_chart(session, cost, {page_width, half_size.height()})}, blocks);
  }
  Table table{{{"#", true},
               {"Kernel"},
               {"Device"},
               {"Answer"},
               {"Median", true},
               {"95% interval", true},
               {"Samples", true},
               {"Energy", true},
               {"Power", true}}};
  for (const StoredRun* run : runs_to_list(session, groups)) table.rows.push_back(run_row(*run));
  const std::size_t listed = table.rows.size();
  add_table(std::move(table), blocks);
  if (listed < session.runs.size()) {
    add_caption(fmt::format("These are {} of {} runs: the best, the first that failed and the "
                            "latest. {}",
                            listed, session.runs.size(), where_the_rest_is),
                blocks);
  }
  add_distributions(groups, blocks);
}

void add_comparisons(const Session& session, Blocks& blocks) {
  const std::span all(session.comparisons);
  for (const auto& one : all.subspan(skip_early(all.size(), most_studies, "comparisons", blocks)))
    add_comparison(one.comparison, blocks);
}

void add_sweeps(const Session& session, Blocks& blocks) {
  const std::span all(session.sweeps);
  for (const auto& one : all.subspan(skip_early(all.size(), most_studies, "sweeps", blocks)))
    add_sweep(one, blocks);
}

void add_programs(const Session& session, Blocks& blocks) {
  const std::span all(session.programs);
  for (const auto& one : all.subspan(skip_early(all.size(), most_studies, "programs", blocks))) {
    blocks.emplace_back(Heading{to_qt(command_text(one.command)), true});
    blocks.emplace_back(Paragraph{to_qt(fmt::format("It {}.", outcome_text(one)))});
    Table table{
        {{"Device"}, {"Energy", true}, {"Mean power", true}, {"Peak power", true}, {"Covers"}}};
    for (const auto& [device, use, no_energy] : one.usage.devices) {
      const QString name = to_qt(device_label(device.id, device.name));
      if (use) {
        table.rows.push_back(
            {{name, to_qt(lab::with_error(use->energy, use->error)), text_of(use->mean_power),
              text_of(use->peak_power), to_qt(to_string(device.coverage))}});
      } else {
        table.rows.push_back(
            {{name, "", "", "", to_qt("nothing: " + brief(no_energy.reason, longest_remark))}});
      }
    }
    add_table(std::move(table), blocks);
    add_phases(one.usage.phases, blocks);
  }
}

void add_rooflines(const Session& session, Blocks& blocks) {
  std::set<std::string> devices;
  for (auto roofs = session.roofs.rbegin(); roofs != session.roofs.rend(); ++roofs) {
    if (devices.size() < most_studies && devices.insert(roofs->device).second)
      add_roofline(session, *roofs, blocks);
  }
}

}  // namespace wattlab::ui::report
