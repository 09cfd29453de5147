#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/record/describe.h"
#include "core/telemetry/history/processes.h"
#include "ui/report/charts.h"
#include "ui/report/findings.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using session::Session;
using telemetry::Metric;

constexpr int longest_text = 600;

void add_paragraph(const std::string& text, Blocks& blocks) {
  blocks.emplace_back(Paragraph{to_qt(text)});
}

Table::Row readings_row(const session::DeviceLog& log) {
  Table::Row row{{to_qt(brief(log.info.id)), "", "", "", "", "", "", ""}};
  const auto text = [](Metric metric, double value) { return to_qt(format_value(metric, value)); };
  if (const auto power = summary_of(log, Metric::power)) {
    row.cells[1] = to_qt(wattlab::to_string(Joules(power->integral)));
    row.cells[2] = text(Metric::power, power->mean());
    row.cells[3] = text(Metric::power, power->peak);
    row.cells[4] = to_qt(duration_text(power->covered));
  }
  if (const auto use = summary_of(log, Metric::utilization))
    row.cells[5] = text(Metric::utilization, use->mean());
  if (const auto memory = summary_of(log, Metric::memory_used))
    row.cells[6] = text(Metric::memory_used, memory->peak);
  if (const auto heat = summary_of(log, Metric::temperature))
    row.cells[7] = text(Metric::temperature, heat->peak);
  return row;
}

void add_processes(const Session& session, Blocks& blocks) {
  constexpr std::size_t most_of_a_device = 3;
  Table table{
      {{"Device"}, {"Process"}, {"Mean load", true}, {"Peak memory", true}, {"Seen for", true}}};
  for (const session::DeviceLog& log : session.devices) {
    if (log.processes.empty()) continue;
    telemetry::ProcessTrack track;
    for (const telemetry::ProcessSpan& span : log.processes) track.append(span);
    const session::TimeRange all{log.processes.front().time.begin, log.processes.back().time.end};
    for (const telemetry::ProcessSummary& process : track.summarize(all, 0, most_of_a_device)) {
      const Seconds length = process.time.length();
      if (length <= Seconds(0)) continue;
      table.rows.push_back(
          {{to_qt(brief(log.info.id)),
            process.name.empty() ? "(unknown)" : to_qt(brief(process.name, 40)),
            process.busy ? QString::number(100 * *process.busy / length, 'f', 1) + '%' : "",
            process.peak_memory_bytes ? to_qt(format_bytes(*process.peak_memory_bytes)) : "",
            to_qt(duration_text(length))}});
    }
  }
  if (table.rows.empty()) return;
  add_table(std::move(table), blocks);
  blocks.emplace_back(Paragraph{
      "These are the busiest processes of each device. A load of 100% is the whole device.", true});
}

void add_notes(const Session& session, Blocks& blocks) {
  constexpr std::size_t most = 200;
  const std::span all(session.notes);
  const bool spans_days =
      session::extent(session).value_or(session::TimeRange()).length() > std::chrono::hours(12);
  Table table{{{"Time"}, {"Note"}}};
  for (const session::Note& note : all.subspan(skip_early(all.size(), most, "notes", blocks))) {
    table.rows.push_back({{clock_text(note.time, spans_days ? "d MMM HH:mm:ss" : "HH:mm:ss"),
                           to_qt(brief(note.text, 2000))}});
  }
  add_table(std::move(table), blocks);
}

/// One text, and all that ran it.
struct Listed {
  const lab::Job* job;
  std::vector<std::string> users;
  /// The first use of each experiment file, for each of its variants.
  std::map<std::pair<std::string_view, std::string_view>, const lab::Experiment*> experiments;
};

std::vector<Listed> sources_of(const Session& session) {
  std::vector<Listed> all;
  std::map<std::string_view, std::size_t> places;
  const auto add = [&](const lab::Job& job, std::string user) {
    const std::string& key = job.text ? *job.text : job.experiment.source;
    if (key.empty()) return;
    const auto [place, is_new] = places.try_emplace(key, all.size());
    if (is_new) all.push_back({&job});
    all[place->second].users.push_back(std::move(user));
    if (!job.experiment.path.empty())
      all[place->second].experiments.try_emplace({job.experiment.path, job.experiment.variant},
                                                 &job.experiment);
  };
  for (const session::StoredRun& run : session.runs) add(run.job, run.name);
  for (const session::StoredComparison& stored : session.comparisons) {
    const std::vector<std::string> names = names_of(stored.comparison);
    for (std::size_t i = 0; i < stored.jobs.size(); ++i) add(stored.jobs[i], names.at(i));
  }
  for (const session::StoredSweep& sweep : session.sweeps)
    add(sweep.job, "the sweep of " + brief(sweep.name, 60));
  return all;
}

void add_code(std::string_view source, Blocks& blocks) {
  constexpr std::size_t most_lines = 300;
  constexpr qsizetype longest_line = 300;
  std::vector<std::string_view> lines = split(source, '\n');
  while (!lines.empty() && trim(lines.back()).empty()) lines.pop_back();
  Code code;
  for (const std::string_view line : std::span(lines).first(std::min(lines.size(), most_lines))) {
    QString text = to_qt(line.substr(0, 4 * longest_line)).remove('\r').replace('\t', "    ");
    code.lines << (text.size() > longest_line ? text.left(longest_line) + "…" : text);
  }
  blocks.emplace_back(std::move(code));
  if (lines.size() <= most_lines) return;
  blocks.emplace_back(Paragraph{
      to_qt(fmt::format("The session holds {} more.", counted(lines.size() - most_lines, "line"))),
      true});
}

void add_source(const Listed& source, Blocks& blocks) {
  constexpr std::size_t most_users = 6;
  constexpr std::size_t most_experiments = 6;
  const lab::Job& job = *source.job;
  const auto named = std::span(source.users).first(std::min(source.users.size(), most_users));
  const std::size_t others = source.users.size() - named.size();
  blocks.emplace_back(Heading{
      to_qt(fmt::format("{}, in {}{}", brief(fs::path(job.experiment.source).filename().string()),
                        fmt::join(named, ", "),
                        others > 0 ? fmt::format(" and {} more", others) : "")),
      true});
  if (job.text) {
    add_code(*job.text, blocks);
  } else {
    add_paragraph("The session does not hold this source's text.", blocks);
  }
  for (const auto& [key, experiment] : source.experiments | std::views::take(most_experiments)) {
    const fs::path file(experiment->path);
    const std::string as_run = experiment->variant.empty()
                                   ? "as it was first run"
                                   : "as its variant " + brief(experiment->variant) + " was run";
    blocks.emplace_back(Heading{to_qt(brief(file.filename().string()) + ", " + as_run), true});
    add_code(lab::format_experiment(*experiment, file.parent_path()), blocks);
  }
}

/// The usual time between a device's samples.
QString interval_of(const session::DeviceLog& log) {
  constexpr std::size_t most_looked_at = 1001;
  std::vector<Seconds> steps;
  for (std::size_t index = 1; index < std::min(log.times.size(), most_looked_at); ++index)
    steps.push_back(log.times[index] - log.times[index - 1]);
  if (steps.empty()) return {};
  std::ranges::sort(steps);
  return to_qt(wattlab::to_string(steps[steps.size() / 2]));
}

Table::Row device_row(const session::DeviceLog& log) {
  const telemetry::DeviceInfo& info = log.info;
  const bool has_power = log.columns.contains(Metric::power);
  Table::Row row{{to_qt(brief(info.id)), to_qt(brief(info.name)), to_qt(brief(info.driver_version)),
                  to_qt(brief(info.source)), has_power ? to_qt(to_string(info.coverage)) : "",
                  QString::number(log.times.size()), interval_of(log)}};
  if (const auto why = log.absences.find(Metric::power); !has_power && why != log.absences.end())
    row.remark = to_qt("No power: " + brief(why->second.reason, longest_text));
  return row;
}

/// "NVML, by counter edges, covering the whole GPU", once each.
std::set<std::string> energy_methods(const Session& session) {
  std::set<std::string> methods;
  const auto add = [&](const lab::Run& run) {
    if (!run.measurement || !run.measurement->energy) return;
    const lab::Energy& energy = *run.measurement->energy;
    methods.insert(fmt::format("{} by {}, which covers {}", brief(energy.sensor),
                               lab::method_name(energy.method), brief(energy.coverage)));
  };
  for (const session::StoredRun& run : session.runs) add(run.run);
  for (const session::StoredComparison& stored : session.comparisons) {
    for (const lab::ComparedKernel& side : stored.comparison.kernels) add(side.run);
  }
  return methods;
}

void add_energy_method(const Session& session, Blocks& blocks) {
  const std::set<std::string> methods = energy_methods(session);
  const bool swept = std::ranges::any_of(session.sweeps, [](const session::StoredSweep& stored) {
    return !lab::rank(stored.sweep.points).energy.order.empty();
  });
  if (methods.empty() && !swept) return;
  add_paragraph(
      "The energy of a launch is what the sensor counted while the kernel ran back to back, "
      "divided "
      "by the launches. It includes idle draw. Its ± bounds the method's error and the drift of a "
      "warming chip, but not the sensor's calibration." +
          (methods.empty()
               ? ""
               : brief(fmt::format("It was read from {}.", fmt::join(methods, "; ")), longest_text)
                     .insert(0, " ")),
      blocks);
}

}  // namespace

void add_timeline(const Session& session, Blocks& blocks) {
  if (MaybeDrawing chart = timeline_chart(session, page_width)) {
    blocks.emplace_back(Charts{{std::move(*chart)}});
    const bool has_bands = session.runs.size() + session.sweeps.size() +
                               session.comparisons.size() + session.programs.size() >
                           0;
    if (has_bands) {
      blocks.emplace_back(
          Paragraph{"Each band is a run, a program or a phase. ✗ marks a failure.", true});
    }
  }
  Table table{{{"Device"},
               {"Energy", true},
               {"Mean power", true},
               {"Peak power", true},
               {"Measured for", true},
               {"Mean utilization", true},
               {"Peak memory", true},
               {"Hottest", true}}};
  for (const session::DeviceLog& log : session.devices) {
    Table::Row row = readings_row(log);
    if (row.cells.count("") + 1 < row.cells.size()) table.rows.push_back(std::move(row));
  }
  add_table(std::move(table), blocks);
  add_processes(session, blocks);
  add_notes(session, blocks);
}

void add_sources(const Session& session, Blocks& blocks) {
  constexpr std::size_t most = 8;
  const std::vector<Listed> all = sources_of(session);
  for (const Listed& one : std::span(all).subspan(skip_early(all.size(), most, "sources", blocks)))
    add_source(one, blocks);
}

void add_machine(const Session& session, Blocks& blocks) {
  const session::Origin& origin = session.origin;
  Table about{
      {{"Host"}, {"System"}, {"Wattlab"}, {"Recorded from"}},
      {{{to_qt(brief(origin.host)), to_qt(brief(origin.system)),
         to_qt(brief(origin.wattlab_version)), to_qt(brief(origin.description, longest_text))}}}};
  if (about.rows[0].cells.count("") < about.rows[0].cells.size())
    add_table(std::move(about), blocks);
  Table devices{{{"Device"},
                 {"Name"},
                 {"Driver"},
                 {"Read through"},
                 {"Power covers"},
                 {"Samples", true},
                 {"Every", true}}};
  for (const session::DeviceLog& log : session.devices) devices.rows.push_back(device_row(log));
  add_table(std::move(devices), blocks);
}

void add_method(const Session& session, Blocks& blocks) {
  const auto timed =
      std::ranges::count_if(session.runs, [](auto& run) { return !!run.run.measurement; });
  if (timed > 0 || !session.sweeps.empty() || !session.comparisons.empty()) {
    add_paragraph(
        "Each kernel was launched once and its answer checked, where one was expected, before it "
        "was timed. A time is that of one launch: the median of samples that are each the mean of "
        "a batch. Its ± is half the median's 95% interval, and describes one run; two runs of the "
        "same kernel differ by more.",
        blocks);
  }
  if (timed > 1) {
    add_paragraph(
        "Runs are ranked only against those with buffers of the same types and shapes, which need "
        "not compute the same thing. Two differ clearly when the interquartile ranges of their "
        "samples do "
        "not overlap.",
        blocks);
  }
  if (!session.sweeps.empty()) {
    add_paragraph(
        "A sweep measures each point once, so a drifting machine can reorder close points. Two "
        "points are within the noise when their intervals overlap.",
        blocks);
  }
  if (!session.comparisons.empty()) {
    add_paragraph(
        "A comparison measures every kernel in each round, in random order. A ratio of times or "
        "energies is the Hodges–Lehmann estimate with Wilcoxon's 99% interval, and is clear when "
        "the "
        "whole interval lies on one side of 1; otherwise it is marked ≈. Sectors and bank "
        "conflicts "
        "are counted in one further launch, on the CPU.",
        blocks);
  }
  add_energy_method(session, blocks);
  if (std::ranges::any_of(session.devices,
                          [](auto& log) { return log.columns.contains(Metric::power); })) {
    add_paragraph(
        "Energy on the timeline is power added up over time, taken as straight between samples, "
        "with gaps left out. It includes whatever else the device did. A reading that the hardware "
        "did not give is absent, never estimated.",
        blocks);
  }
  if (std::ranges::any_of(session.devices,
                          [](auto& log) { return log.info.power_window > Seconds(0); })) {
    add_paragraph(
        "Where a sensor gives the mean power over the second before, the chart shows that mean, "
        "and the energy is corrected for its lag.",
        blocks);
  }
}

}  // namespace wattlab::ui::report
