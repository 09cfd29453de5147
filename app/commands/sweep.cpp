#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/site.h"
#include "app/terminal.h"
#include "core/base/text.h"
#include "core/lab/study/study_json.h"
#include "core/lab/study/ties.h"
#include "core/session/recorder.h"

namespace wattlab::app {
namespace {

struct SweepFlags {
  std::string file;
  JobFlags job;
  MeasureFlags measure;
  SiteFlags site;
  std::string state;
  bool fresh = false;
};

Result<lab::Job> make_job(const SweepFlags& flags) {
  lab::Job job = TRY(flags.job.make_job(lab::Task::run, flags.file));
  job.measure = flags.measure.options();
  for (lab::SweepAxis& axis : job.experiment.sweep) {
    const bool is_set =
        std::ranges::any_of(flags.job.assignments, [&](std::string_view assignment) {
          return trim(assignment.substr(0, assignment.find('='))) == axis.param;
        });
    if (is_set) axis.values = {job.experiment.params.at(axis.param)};
  }
  return job;
}

/// Prints each point as it comes.
class Table {
 public:
  explicit Table(std::string on_host) : on_host_(std::move(on_host)) {}

  void catch_up(const lab::Sweep& sweep) {
    if (widths_.empty()) print_head(sweep);
    for (; printed_ < sweep.points.size(); ++printed_) {
      const lab::SweepPoint& point = sweep.points[printed_];
      std::string line = point.figures ? "✓" : "✗";
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        line += fmt::format(" {:>{}} ", lab::to_string(point.params.at(sweep.axes[i].param)),
                            widths_[i]);
      }
      if (point.figures) {
        line +=
            fmt::format(" {:<16} {:<16}", time_text(*point.figures), energy_text(*point.figures));
      }
      fmt::print("{}\n", trim(line + ' ' + point.remark));
    }
    std::fflush(stdout);
  }

 private:
  void print_head(const lab::Sweep& sweep) {
    fmt::print("{} on {} ({}){}", counted(sweep.planned, "point"), sweep.device.id,
               sweep.device.name, on_host_);
    if (sweep.excluded > 0) fmt::print("; the constraints rule out {} more", sweep.excluded);
    if (sweep.resumed > 0) fmt::print("; resuming after {} (--fresh starts over)", sweep.resumed);
    fmt::print("\n ");
    for (const lab::SweepAxis& axis : sweep.axes) {
      std::size_t width = axis.param.size();
      for (const auto& value : axis.values) width = std::max(width, lab::to_string(value).size());
      widths_.push_back(width);
      fmt::print(" {:>{}} ", axis.param, width);
    }
    fmt::print(" {:<16} energy\n", "time");
  }

  std::string on_host_;
  std::vector<std::size_t> widths_;
  std::size_t printed_ = 0;
};

std::size_t count_ties(const lab::Sweep& sweep, std::size_t best) {
  const lab::PointFigures& fastest = *sweep.points[best].figures;
  const auto overlaps = [&](const lab::SweepPoint& point) {
    return point.figures && lab::ties_in_time(*point.figures, fastest);
  };
  return std::ranges::count_if(sweep.points, overlaps) - 1;
}

void print_summary(const lab::Sweep& sweep) {
  const lab::Ranking ranking = lab::rank(sweep.points);
  const auto print_point = [&](std::string_view title, std::size_t index) {
    const lab::SweepPoint& point = sweep.points[index];
    print_field(title,
                fmt::format("{}: {}{}", label_of(point, sweep.axes), time_text(*point.figures),
                            point.figures->energy ? ", " + energy_text(*point.figures) : ""));
  };
  fmt::print("\n");
  if (ranking.fastest) {
    print_point("fastest", *ranking.fastest);
    if (const std::size_t close = count_ties(sweep, *ranking.fastest); close > 0) {
      print_field("", "within the noise of " + counted(close, "other point"));
    }
  }
  if (ranking.thriftiest) print_point("thriftiest", *ranking.thriftiest);
  for (std::size_t i = 1; i + 1 < ranking.front.size(); ++i) {
    print_point(i == 1 ? "between them" : "", ranking.front[i]);
  }
  if (!sweep.no_energy.empty()) print_field("energy", "not measured: " + sweep.no_energy);
  const auto failures = std::ranges::count_if(sweep.points, [](auto& p) { return !p.figures; });
  if (failures > 0) print_field("failed", counted(failures, "point"));
  if (ranking.fastest && !sweep.points[*ranking.fastest].checked) {
    print_field("note", "the experiment expects nothing, so no answer was checked");
  }
  if (!sweep.is_complete()) {
    print_field("stopped", fmt::format("after {} of {}; the same command resumes",
                                       sweep.points.size(), sweep.planned));
  }
}

/// Where no point ran at all, the fault is not with one of them.
ExitCode exit_code_of(const lab::Sweep& sweep) {
  const auto good =
      std::ranges::count_if(sweep.points, [](auto& p) { return p.figures.has_value(); });
  if (good == std::ssize(sweep.points)) return ExitCode::done;
  return good > 0 ? ExitCode::failed : exit_code(sweep.points.front().status);
}

ExitCode sweep_at(Site& site, const lab::Job& job, const SweepFlags& flags) {
  Table table(site.via().on_host());
  StatusLine status;
  const Instant started = Clock::now();
  const auto sweep = site.via().sweep(
      job, {flags.state, flags.fresh}, [&](const lab::Sweep& so_far, std::optional<Seconds> left) {
        if (session::is_due_for_recording(so_far)) site.recording().add(job, so_far, started);
        status.show({});
        if (!flags.job.json) table.catch_up(so_far);
        status.show(lab::describe_progress(so_far.points.size(), so_far.planned, left));
      });
  status.show({});
  if (!sweep) return report(sweep.error(), flags.job.json);
  site.recording().add(job, *sweep, started);
  flags.job.json ? print_json(public_json(*sweep), site.via().host()) : print_summary(*sweep);
  print_diagnostics(sweep->warnings);
  return exit_code_of(*sweep);
}

ExitCode perform(const SweepFlags& flags) {
  const Result<lab::Job> job = make_job(flags);
  if (!job) return report(job.error(), flags.job.json);
  return Site::visit(flags.site, {.json = flags.job.json, .sweep = &*job},
                     [&](Site& site) { return sweep_at(site, site.pinned(*job), flags); });
}

}  // namespace

Action declare_sweep(Flags& flags) {
  auto chosen = std::make_shared<SweepFlags>();
  flags.required("FILE", chosen->file, "An experiment with a [sweep] table");
  chosen->job.declare_running(flags);
  chosen->measure.declare(flags);
  flags.option("--state", "FILE", chosen->state,
               "Keep the finished points here, and resume from it");
  flags.flag("--fresh", chosen->fresh, "Start over instead of resuming");
  chosen->site.via.declare_for_sweep(flags);
  chosen->site.record.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
