#include <nlohmann/json.hpp>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/terminal.h"
#include "core/experiment/resolve.h"
#include "core/lab/lab.h"
#include "core/lab/study/study_json.h"
#include "core/record/run_json.h"
#include "core/record/verdict.h"

namespace wattlab::app {
namespace {

struct RooflineFlags {
  std::vector<std::string> files;
  JobFlags job;
  MeasureFlags measure;
  ContextFlags context;
  bool fresh = false;
};

struct Chart {
  lab::Roofline roofs;
  bool cached = false;
  /// One for each file.
  std::vector<lab::Run> runs;
};

Result<std::vector<lab::Job>> make_jobs(const RooflineFlags& flags) {
  std::vector<lab::Job> jobs;
  jobs.reserve(flags.files.size());
  for (const std::string& file : flags.files) {
    jobs.push_back(lab::resolve(TRY(flags.job.make_job(lab::Task::run, file))));
    TRY(flags.measure.apply(jobs.back()));
  }
  return jobs;
}

Result<Chart> make_chart(CommandContext& context, std::vector<lab::Job> jobs,
                         const RooflineFlags& flags) {
  const lab::Language language =
      jobs.empty() ? lab::Language::ptx : jobs.front().experiment.language;
  const ComputeDevice device = TRY(context.via().resolve(flags.job.device, language));
  const int threads = flags.job.threads.value_or(0);

  StatusLine status;
  const auto run_job = [&](const lab::Job& job) {
    status.show(fmt::format("Measuring {}…", fs::path(job.experiment.source).filename().string()));
    return context.via().run(job);
  };
  // Work is counted on a CPU runner, which another machine may lack.
  lab::Lab here;
  const auto count_here = [&](const lab::Job& job) { return here.run(job, {}, context.stop()); };
  Chart chart;
  for (lab::Job& job : jobs) {
    job.device = device.id;
    lab::Run run = run_job(job);
    if (!run.measurement) return Failed(lab::failure_of(run));
    if (const Status counted = lab::count_work(job, run, count_here); !counted) {
      run.report.diagnostics.push_back(
          {{run.source},
           Severity::warning,
           "its work could not be counted: " + counted.error().message()});
    }
    context.recording().add(job, run);
    chart.runs.push_back(std::move(run));
  }
  const auto cached = flags.fresh ? std::nullopt : lab::cached_roofs(device, threads);
  chart.roofs = cached ? *cached : TRY(lab::measure_roofs(device, threads, run_job));
  chart.cached = cached.has_value();
  context.recording().add(chart.roofs);
  return chart;
}

void print_chart(const Chart& chart, const std::vector<std::string>& files, const Via& via) {
  const lab::Roofline& roofs = chart.roofs;
  fmt::print(
      "{} ({}){}{}\n", roofs.device, roofs.device_name, via.on_host(),
      chart.cached ? fmt::format(", as on {}; --fresh measures again", roofs.measured_on) : "");
  print_field("bandwidth", format_si(roofs.bytes_per_second, "B/s"));
  print_field("arithmetic",
              format_si(roofs.operations_per_second, "FLOP/s") + " in " + roofs.arithmetic);
  print_field("ridge", fmt::format("{:.3g} FLOP/B", roofs.ridge()));
  if (!roofs.warning.empty())
    print_field("warning", "the measured peaks may be too low: " + roofs.warning);
  for (std::size_t i = 0; i < files.size(); ++i) {
    const lab::Run& run = chart.runs[i];
    const lab::Assessment found = lab::assess(run);
    fmt::print("{} {}: {}\n", found.mark(), files[i],
               found.is_bad() ? found.complaint : found.verdict);
    if (const auto placement = lab::place(run)) {
      print_field("intensity", fmt::format("{:.3g} FLOP/B", placement->intensity));
      print_field("rate",
                  fmt::format("{}, {}", format_si(placement->operations_per_second, "FLOP/s"),
                              describe_placement(*placement, roofs)));
    } else if (!found.is_bad()) {
      print_field("not placed",
                  "it needs both `operations` and `bytes`; state them in the experiment");
    }
    print_fields(lab::describe(found));
  }
}

void print_chart_json(const Chart& chart, const Via& via) {
  nlohmann::ordered_json json{{"status", "ok"}};
  json.update(public_json(chart.roofs));
  json["cached"] = chart.cached;
  json["runs"] = nlohmann::ordered_json::array();
  for (const lab::Run& run : chart.runs) {
    auto entry = lab::public_json(run);
    auto& placed = entry["roofline"];
    if (const auto placement = lab::place(run)) {
      placed["operations_per_byte"] = placement->intensity;
      placed["operations_per_s"] = placement->operations_per_second;
      placed["roof_operations_per_s"] = chart.roofs.limit_at(placement->intensity);
      placed["bound"] = placement->intensity < chart.roofs.ridge() ? "memory" : "arithmetic";
    }
    if (run.status != lab::RunStatus::ok) json["status"] = entry["status"];
    json["runs"].push_back(std::move(entry));
  }
  print_json(std::move(json), via.host());
}

ExitCode chart_at(CommandContext& context, const std::vector<lab::Job>& jobs,
                  const RooflineFlags& flags) {
  const Result<Chart> chart = make_chart(context, jobs, flags);
  if (context.stop().stop_requested()) return ExitCode::fault;
  if (!chart) return report(chart.error(), flags.job.json);
  flags.job.json ? print_chart_json(*chart, context.via())
                 : print_chart(*chart, flags.files, context.via());
  ExitCode code = ExitCode::done;
  for (const lab::Run& run : chart->runs) {
    print_diagnostics(run.report.diagnostics);
    code = std::max(code, exit_code(run.status));
  }
  return code;
}

ExitCode perform(const RooflineFlags& flags) {
  const auto jobs = make_jobs(flags);
  if (!jobs) return report(jobs.error(), flags.job.json);
  return CommandContext::visit(
      flags.context, {.json = flags.job.json, .plan = plan_reading(*jobs)},
      [&](CommandContext& context) { return chart_at(context, *jobs, flags); });
}

}  // namespace

Action declare_roofline(Flags& flags) {
  auto chosen = std::make_shared<RooflineFlags>();
  flags.words("FILE", chosen->files, "Experiments or sources to run and place on the roofline");
  flags.flag("--fresh", chosen->fresh, "Measure the peaks again instead of using the cached ones");
  chosen->job.declare_running(flags);
  chosen->measure.declare(flags);
  chosen->context.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
