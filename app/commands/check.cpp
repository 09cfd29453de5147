#include "app/command_context.h"
#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/terminal.h"
#include "core/experiment/resolve.h"

namespace wattlab::app {
namespace {

void print_description(const lab::Run& run) {
  fmt::print("✓ {} is valid\n", run.source);
  for (const Signature& entry : run.entries) {
    fmt::print("entry {}\n", entry.name);
    for (const Parameter& input : entry.parameters) {
      print_field("input", fmt::format("{}: {}", input.name, format_type(input)));
    }
    for (const Parameter& output : entry.results) {
      print_field("output", (output.name.empty() ? "" : output.name + ": ") + format_type(output));
    }
  }
  print_facts(run.report.facts);
}

struct CheckFlags {
  std::string file;
  JobFlags job;
  ContextFlags context;
};

ExitCode check_at(CommandContext& context, const lab::Job& job, const CheckFlags& flags) {
  lab::Run run = context.via().run(job);
  if (run.status == lab::RunStatus::cancelled) return exit_code(run.status);
  run.device = run.device_name = {};
  if (flags.job.json) {
    print_json(run, context.via().host());
  } else if (run.status == lab::RunStatus::ok) {
    print_description(run);
  }
  print_diagnostics(run.report.diagnostics);
  return exit_code(run.status);
}

ExitCode perform(const CheckFlags& flags) {
  const Result<lab::Job> job = flags.job.make_job(lab::Task::check, flags.file);
  if (!job) return report(job.error(), flags.job.json);
  return CommandContext::visit(
      flags.context, {.json = flags.job.json},
      [&](CommandContext& context) { return check_at(context, lab::resolve(*job), flags); });
}

}  // namespace

Action declare_check(Flags& flags) {
  auto chosen = std::make_shared<CheckFlags>();
  flags.required("FILE", chosen->file, "An experiment (.toml) or a bare source");
  chosen->job.declare_reading(flags);
  chosen->context.via.declare(flags);
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
