#include <algorithm>
#include <ctime>
#include <set>

#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/debug_flags.h"
#include "app/job_flags.h"
#include "app/measure_flags.h"
#include "app/terminal.h"
#include "app/watch.h"
#include "core/base/calendar.h"
#include "core/base/text.h"
#include "core/experiment/resolve.h"
#include "core/language/mlir/ir_diff.h"
#include "core/record/describe.h"
#include "core/record/layer_text.h"
#include "core/record/run_text.h"
#include "core/record/verdict.h"
#include "core/tensor/npy.h"

namespace wattlab::app {
namespace {

struct RunFlags {
  std::string file;
  JobFlags job;
  MeasureFlags measure;
  ContextFlags context;
  DebugFlags debug;
  bool once = false;
  bool watch = false;
  bool sanitize = false;
  bool profile = false;
  bool emit = false;
  std::string save_folder;
  std::string object_folder;
  lab::MlirSpec mlir;
};

Result<lab::Job> make_job(const RunFlags& flags) {
  lab::Job job = TRY(flags.job.make_job(lab::Task::run, flags.file));
  job.keep_outputs = !flags.save_folder.empty();
  job.options.sanitize = flags.sanitize;
  job.options.profile = flags.profile;
  TRY(flags.measure.apply(job));
  if (flags.once) job.measure.reset();
  TRY(flags.debug.apply(job));
  job.options.listings = job.options.mlir.trace_passes = flags.emit;
  job.options.mlir.object_file = !flags.object_folder.empty();

  lab::MlirSpec& mlir = job.experiment.mlir;
  if (!flags.mlir.pipeline.empty()) mlir.pipeline = flags.mlir.pipeline;
  if (!flags.mlir.transform.empty()) mlir.transform = flags.mlir.transform;
  if (flags.mlir.opt_level) mlir.opt_level = flags.mlir.opt_level;
  if (flags.mlir.index_bits) mlir.index_bits = flags.mlir.index_bits;
  std::ranges::copy(flags.mlir.libraries, std::back_inserter(mlir.libraries));
  return job;
}

/// A name from a source or an experiment must not lead out of the folder.
Result<fs::path> file_in(const fs::path& folder, std::string name) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return fail(Location{folder}, "cannot make the folder: {}", error.message());
  std::ranges::replace(name, '/', '_');
  return folder / name;
}

bool holds(const fs::path& file, const Tensor& data) {
  const Result<Tensor> old = read_npy(file);
  return old && old->type() == as_stored_in_npy(data.type()) && old->shape() == data.shape() &&
         as_chars(old->bytes()) == as_chars(data.bytes());
}

Status save_output(const lab::Output& output, const fs::path& folder, WritePlan& plan) {
  const fs::path file = TRY(file_in(folder, output.name + ".npy"));
  // An input that the kernel left alone has been saved already.
  if (plan.reads(file) && holds(file, *output.data)) return {};
  TRY(plan.add(file, fmt::format("--save of '{}'", output.name)));
  return write_npy(file, *output.data);
}

Status save_object(const GeneratedFile& generated, const fs::path& folder, WritePlan& plan) {
  const fs::path file = TRY(file_in(folder, generated.name));
  TRY(plan.add(file, "--object"));
  return write_file(file, generated.bytes);
}

/// A file that cannot be saved costs neither the others nor a verdict against the kernel.
void save_files(lab::Run& run, const RunFlags& flags, WritePlan plan) {
  std::set<std::string> said;
  const auto note = [&](Status saved) {
    if (saved || !said.insert(saved.error().text()).second) return;
    const lab::RunStatus verdict = run.status;
    run.fail(std::move(saved.error()));
    if (verdict != lab::RunStatus::ok) run.status = verdict;
  };
  // What a fault has left must not replace the outputs of a good run.
  const bool is_cut_short = run.status == lab::RunStatus::fault && run.report.stopped;
  for (const lab::Output& output : run.outputs) {
    if (output.data && !flags.save_folder.empty() && !is_cut_short)
      note(save_output(output, flags.save_folder, plan));
  }
  for (const GeneratedFile& file : run.report.files) {
    note(save_object(file, flags.object_folder, plan));
  }
  if (!flags.object_folder.empty() && run.report.files.empty() && run.first_launch_time) {
    note(fail("--object needs an MLIR kernel on the cpu device"));
  }
}

void print_listings(const std::vector<Listing>& listings) {
  const std::string* before = nullptr;
  for (const auto& [title, text, pass_time, source_lines] : listings) {
    fmt::print("// ===== {}{} =====\n", title, pass_time ? " (" + to_string(*pass_time) + ")" : "");
    if (!pass_time || before == nullptr) {
      fmt::print("{}\n", text);
    } else if (text == *before) {
      fmt::print("// no change\n");
    } else {
      fmt::print("{}\n// ----- difference -----\n{}\n", text,
                 lab::format_diff(lab::diff_ir(*before, text)));
    }
    if (pass_time) before = &text;
  }
}

/// For lines of one file.
void print_profile_table(std::span<const LineProfile> profile, const std::string& file) {
  const auto source = read_source(file);
  const auto lines = split(source ? std::string_view(source->text) : "", '\n');
  fmt::print("\n{:>6} {:>12} {:>6} {:>10} {:>10} {:>10} {:>10}    {}\n", "line", "executions",
             "lanes", "divergent", "needed", "touched", "conflicts",
             fs::path(file).filename().string());
  const auto count = [](std::uint64_t n) { return n == 0 ? "" : std::to_string(n); };
  for (const LineProfile& line : profile) {
    const double lanes = static_cast<double>(line.active_lanes) /
                         std::max(1.0, static_cast<double>(line.executions));
    const bool is_known = line.line >= 1 && line.line <= std::ssize(lines);
    const std::string text = is_known ? quote_line(lines[line.line - 1], {1}) : "";
    fmt::print(
        "{:>6} {:>12} {:>6.1f} {:>10} {:>10} {:>10} {:>10}{}", line.line, line.executions, lanes,
        count(line.divergent_branches), count(line.sectors_needed), count(line.sectors_touched),
        (line.is_upper_bound ? "≤" : "") + count(line.bank_conflicts), text.empty() ? "\n" : text);
  }
}

void print_profile(const lab::Run& run) {
  const std::vector<LineProfile>& profile = run.report.profile;
  for (auto first = profile.begin(); first != profile.end();) {
    const auto end = std::find_if(
        first, profile.end(), [&](const LineProfile& line) { return line.file != first->file; });
    print_profile_table({first, end}, first->file.empty() ? run.source : first->file);
    first = end;
  }
  fmt::print(
      "Executions are of whole warps. Needed and touched are 32-byte sectors of global memory.\n");
  if (std::ranges::any_of(profile, &LineProfile::is_upper_bound))
    fmt::print("≤ marks an upper bound: ptxas may merge neighbouring accesses into vectors.\n");
}

void print_run(const lab::Run& run, const Via& via) {
  print_listings(run.report.listings);
  fmt::print("{}{}", run.printed, run.printed.empty() || run.printed.ends_with('\n') ? "" : "\n");
  if (run.report.stopped && !run.first_launch_time) print_stop(run);
  if (!run.first_launch_time) return;
  const lab::Assessment found = lab::assess(run);
  fmt::print("{} {} on {} ({}){}: {}\n", found.mark(), lab::run_title(run), run.device,
             run.device_name, via.on_host(), found.verdict);
  for (const lab::Output& output : run.outputs) {
    if (!output.written && !output.comparison && !output.is_wrong()) continue;
    print_field(output.name,
                fmt::format("{} = {}", format_type(output.type, output.shape), output.preview));
    if (const std::string check = lab::describe_check(output); !check.empty())
      print_field("", check);
  }
  if (run.compile_time) print_field("compile", to_string(*run.compile_time));
  if (run.measurement) {
    print_fields(lab::describe_figures(run));
  } else {
    print_field("first launch", to_string(*run.first_launch_time));
  }
  print_fields(lab::describe_launches(run));
  print_facts(run.report.facts);
  print_fields(lab::describe(found));
  if (run.report.layers) fmt::print("\n{}", lab::format_table(*run.report.layers));
  if (!run.report.profile.empty()) print_profile(run);
  if (run.report.stopped) print_stop(run);
}

lab::Run run_showing_progress(Via& via, const lab::Job& job, const std::stop_token& stop) {
  StatusLine status;
  const auto show = [&](lab::Progress progress) {
    status.show(fmt::format("{}…", to_string(progress.stage)));
  };
  return via.run(job, {.progress = show}, stop);
}

ExitCode run_job(CommandContext& context, lab::Job job, const RunFlags& flags,
                 const std::stop_token& stop = {}) {
  // Hashing a large file takes as long as loading it, and one run has no use for the hashes.
  if (context.recording().is_on() || flags.watch) job = lab::resolve(std::move(job));
  const WritePlan plan = plan_reading({&job, 1});
  // A watched experiment may have come to name the session.
  if (context.recording().is_on() && plan.reads(flags.context.record.path)) {
    return report(
        fail(Location{flags.context.record.path}, "--record names this file, which is now an input")
            .value(),
        flags.job.json);
  }
  lab::Run run = run_showing_progress(context.via(), job, stop);
  if (run.status == lab::RunStatus::cancelled) return exit_code(run.status);
  context.recording().add(job, run);
  save_files(run, flags, plan);
  flags.job.json ? print_json(run, context.via().host()) : print_run(run, context.via());
  print_diagnostics(run.report.diagnostics);
  return exit_code(run.status);
}

void announce_run(const fs::path& file, const Paths& changed) {
  std::string cause = changed.empty() ? "" : changed.front().filename().string();
  if (changed.size() > 1) cause += " and " + counted(changed.size() - 1, "other file");
  fmt::print(stderr, "[{}] {}\n", calendar_text("%T", std::time(nullptr)),
             changed.empty() ? fmt::format("Running {}…", file.filename().string())
                             : cause + " changed; running again…");
}

ExitCode watch(CommandContext& context, const RunFlags& flags) {
  const auto files = [&] {
    const Result<lab::Job> job = make_job(flags);
    return job ? lab::paths_of(lab::list_files(*job)) : Paths{flags.file};
  };
  const auto run_again = [&](const Paths& changed, const std::stop_token& outdated) {
    announce_run(flags.file, changed);
    const Result<lab::Job> job = make_job(flags);
    job ? run_job(context, *job, flags, outdated) : report(job.error(), flags.job.json);
    std::fflush(stdout);
    if (!outdated.stop_requested()) fmt::print(stderr, "Waiting for a change; Ctrl-C ends.\n\n");
  };
  repeat_on_change(files, run_again, context.stop());
  return ExitCode::done;
}

ExitCode perform(const RunFlags& flags) {
  const Result<lab::Job> job = make_job(flags);
  std::error_code ignored;
  const bool may_be_mended = flags.watch && fs::exists(flags.file, ignored);
  if (!job && !may_be_mended) return report(job.error(), flags.job.json);
  const ContextOptions options{
      .json = flags.job.json,
      .endless = flags.watch,
      .plan = job ? plan_reading({&*job, 1}) : WritePlan({fs::path(flags.file)})};
  return CommandContext::visit(flags.context, options, [&](CommandContext& context) {
    return flags.watch ? watch(context, flags) : run_job(context, *job, flags);
  });
}

}  // namespace

Action declare_run(Flags& flags) {
  auto chosen = std::make_shared<RunFlags>();
  flags.required("FILE", chosen->file, "An experiment (.toml) or a bare source");
  chosen->job.declare_running(flags);
  flags.flag("--once", chosen->once, "Launch once and check, but do not measure");
  flags.option("--save", "DIR", chosen->save_folder,
               "Write each buffer and result as DIR/NAME.npy");
  flags.flag("--watch", chosen->watch,
             "Run again whenever the experiment or one of its files changes");
  chosen->context.declare(flags);
  chosen->measure.declare(flags);
  flags.flag("--sanitize", chosen->sanitize, "Find bad accesses and races, on the CPU");
  flags.flag("--profile", chosen->profile,
             "Show what each line of PTX or op of a model does, on the CPU");
  chosen->debug.declare(flags);
  flags.flag("--emit", chosen->emit, "Print the generated code; for MLIR, after each pass");
  lab::MlirSpec& mlir = chosen->mlir;
  flags.option("--pipeline", "PASSES", mlir.pipeline, "MLIR: passes in place of the default");
  flags.option("--transform", "FILE", mlir.transform, "MLIR: a transform-dialect script");
  flags.option("-O", "LEVEL", mlir.opt_level, 0, 3, "MLIR: the optimization level");
  flags.option("--index-bits", "N", mlir.index_bits, 32, 64, "MLIR: the width of index, 32 or 64");
  flags.option("--library", "FILE", mlir.libraries, "MLIR: a shared library of external functions");
  flags.option("--object", "DIR", chosen->object_folder,
               "MLIR: save the object file and a C header");
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
