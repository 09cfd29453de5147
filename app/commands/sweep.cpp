#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/terminal.h"
#include "core/backend/devices.h"
#include "core/base/text.h"
#include "core/lab/study/study_json.h"
#include "core/record/verdict.h"
#include "core/session/recorder.h"

namespace wattlab::app {
namespace {

struct SweepFlags {
  std::string file;
  JobFlags job;
  MeasureFlags measure;
  ContextFlags context;
  std::string state;
  bool fresh = false;
  bool once = false;
  bool sanitize = false;
};

Result<lab::Job> make_job(const SweepFlags& flags) {
  lab::Job job = TRY(flags.job.make_job(lab::Task::run, flags.file));
  job.options.sanitize = flags.sanitize;
  TRY(flags.measure.apply(job));
  if (flags.once || flags.sanitize) job.measure.reset();
  if (flags.sanitize && job.device.empty()) job.device = lab::cpu_device;
  for (lab::SweepAxis& axis : job.experiment.sweep) {
    const bool is_set =
        std::ranges::any_of(flags.job.assignments, [&](std::string_view assignment) {
          return trim(assignment.substr(0, assignment.find('='))) == axis.param;
        });
    if (is_set) axis.values = {job.experiment.params.at(axis.param)};
  }
  return lab::resolve_sweep(std::move(job));
}

/// The table's head is printed before any point is known, so it goes by what the job asks for.
bool can_have(const lab::Job& job, const lab::FigureInfo& figure, std::string_view device) {
  const bool is_for_a_gpu =
      launches_a_grid(job.experiment.language) || lab::is_native(device, lab::Form::ptx);
  if (figure.kind == lab::FigureKind::resource) return is_for_a_gpu;
  if (!job.measure) return false;
  if (figure.kind == lab::FigureKind::energy) return job.measure->energy_window.has_value();
  return figure.kind != lab::FigureKind::profile || is_for_a_gpu;
}

std::size_t width_of(const lab::FigureInfo& figure) {
  const bool has_error =
      figure.kind == lab::FigureKind::time || figure.kind == lab::FigureKind::energy;
  const std::size_t usual = figure.kind == lab::FigureKind::rate ? 10 : 6;
  return std::max<std::size_t>(figure.label.size(), has_error ? 14 : usual);
}

/// Prints each point as it comes.
class Table {
 public:
  Table(const lab::Job& job, std::string on_host) : job_(job), on_host_(std::move(on_host)) {}

  void catch_up(const lab::Sweep& sweep) {
    if (widths_.empty()) print_head(sweep);
    if (sweep.points.size() < printed_) {
      fmt::print("One point needs its inputs restored, so all are measured again that way.\n");
      printed_ = 0;
    }
    for (; printed_ < sweep.points.size(); ++printed_) {
      const lab::Run& point = sweep.points[printed_];
      const lab::Assessment found = lab::assess(point);
      std::string line(found.mark());
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        line += fmt::format(" {:>{}} ", lab::to_string(point.params.at(sweep.axes[i].param)),
                            widths_[i]);
      }
      for (const lab::FigureInfo* figure : figures_) {
        if (found.is_bad()) break;
        const std::string text = figure_text(*figure, point);
        line += fmt::format(" {:<{}} ", text.empty() ? "–" : text, width_of(*figure));
      }
      line += ' ' + lab::verdict_with_conditions(point);
      if (const std::string remark = found.remark(); !remark.empty() && remark != found.verdict) {
        line += (found.is_bad() ? ": " : "; ") + remark;
      }
      fmt::print("{}\n", line);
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
    for (const lab::FigureInfo& figure : lab::run_figures()) {
      if (!can_have(job_, figure, sweep.device.id)) continue;
      figures_.push_back(&figure);
      fmt::print(" {:<{}} ", figure.label, width_of(figure));
    }
    fmt::print(" verdict\n");
  }

  const lab::Job& job_;
  std::string on_host_;
  std::vector<const lab::FigureInfo*> figures_;
  std::vector<std::size_t> widths_;
  std::size_t printed_ = 0;
};

void print_summary(const lab::Sweep& sweep) {
  const lab::Ranking ranking = lab::rank(sweep.points);
  const auto print_point = [&](std::string_view title, std::size_t index) {
    const lab::Run& point = sweep.points[index];
    print_field(title, fmt::format("{}: {}{}", label_of(point, sweep.axes), time_text(point),
                                   point.measurement->energy ? ", " + energy_text(point) : ""));
  };
  const auto print_best = [&](std::string_view title, const lab::Standings& standings) {
    if (standings.best()) print_point(title, *standings.best());
    if (standings.ties.empty()) return;
    print_field("", "within the noise of " + counted(standings.ties.size(), "other point"));
  };
  fmt::print("\n");
  print_best("fastest", ranking.time);
  print_best("lowest energy", ranking.energy);
  for (std::size_t i = 1; i + 1 < ranking.front.size(); ++i) {
    print_point(i == 1 ? "between them" : "", ranking.front[i]);
  }
  for (const std::size_t best : ranking.best_of_each_size) {
    print_point(best == ranking.best_of_each_size.front() ? "best of a size" : "", best);
  }
  if (!sweep.no_energy.empty()) print_field("energy", "not measured: " + sweep.no_energy);
  const std::size_t failures = sweep.count_failures();
  if (failures > 0) print_field("failed", counted(failures, "point"));
  const std::size_t timed = std::ranges::count_if(sweep.points, lab::figures_of);
  if (timed == 0 && failures < sweep.points.size()) {
    print_field("not timed",
                counted(sweep.points.size() - failures, "point") + " ran without a failure");
  }
  if (const std::size_t unlike = timed - ranking.time.order.size(); unlike > 0) {
    print_field("not ranked", counted(unlike, "point") + " measured differently from the rest");
  }
  for (const std::string& note : notes_on(sweep)) print_field("note", note);
  if (!sweep.is_complete()) {
    print_field("stopped", fmt::format("after {} of {}; the same command resumes",
                                       sweep.points.size(), sweep.planned));
  }
}

/// Where no point ran at all, the fault is not with one of them.
ExitCode exit_code_of(const lab::Sweep& sweep) {
  const std::size_t failures = sweep.count_failures();
  if (failures == 0) return ExitCode::done;
  return failures < sweep.points.size() ? ExitCode::failed : exit_code(sweep.points.front().status);
}

ExitCode sweep_at(CommandContext& context, const lab::Job& job, const SweepFlags& flags) {
  Table table(job, context.via().on_host());
  StatusLine status;
  const Instant started = Clock::now();
  const auto sweep = context.via().sweep(
      job, {flags.state, flags.fresh}, [&](const lab::Sweep& so_far, std::optional<Seconds> left) {
        if (session::is_due_for_recording(so_far)) context.recording().add(job, so_far, started);
        status.show({});
        if (!flags.job.json) table.catch_up(so_far);
        status.show(lab::describe_progress(so_far.points.size(), so_far.planned, left));
      });
  status.show({});
  if (!sweep) return report(sweep.error(), flags.job.json);
  context.recording().add(job, *sweep, started);
  flags.job.json ? print_json(public_json(*sweep), context.via().host()) : print_summary(*sweep);
  print_diagnostics(sweep->warnings);
  return exit_code_of(*sweep);
}

ExitCode perform(const SweepFlags& flags) {
  const Result<lab::Job> job = make_job(flags);
  if (!job) return report(job.error(), flags.job.json);
  ContextOptions options{.json = flags.job.json, .sweep = &*job, .plan = plan_reading({&*job, 1})};
  if (const Status free = options.plan.add(flags.state, "--state"); !free) {
    return report(free.error(), flags.job.json);
  }
  return CommandContext::visit(flags.context, options, [&](CommandContext& context) {
    return sweep_at(context, *job, flags);
  });
}

}  // namespace

Action declare_sweep(Flags& flags) {
  auto chosen = std::make_shared<SweepFlags>();
  flags.required("FILE", chosen->file, "An experiment with a [sweep] table");
  chosen->job.declare_running(flags);
  chosen->measure.declare(flags);
  flags.flag("--once", chosen->once, "Launch each point once and check, but do not measure");
  flags.flag("--sanitize", chosen->sanitize,
             "Find bad accesses and races at each point, on the CPU");
  flags.option("--state", "FILE", chosen->state,
               "Keep the finished points here, and resume from it");
  flags.flag("--fresh", chosen->fresh, "Start over instead of resuming");
  chosen->context.via.declare_for_sweep(flags);
  chosen->context.record.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
