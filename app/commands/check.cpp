#include "app/commands/commands.h"
#include "app/job_flags.h"
#include "app/terminal.h"
#include "core/lab/lab.h"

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

ExitCode perform(const std::string& file, const JobFlags& flags) {
  Result<lab::Job> job = flags.make_job(lab::Task::check, file);
  if (!job) return report(std::move(job.error()), flags.json);
  lab::Run run = lab::Lab().run(std::move(*job));
  run.device = run.device_name = {};
  if (flags.json) {
    print_json(run);
  } else if (run.status == lab::RunStatus::ok) {
    print_description(run);
  }
  print_diagnostics(run.report.diagnostics);
  return exit_code(run.status);
}

}  // namespace

Action declare_check(Flags& flags) {
  auto file = std::make_shared<std::string>();
  auto chosen = std::make_shared<JobFlags>();
  flags.required("FILE", *file, "An experiment (.toml) or a bare source");
  chosen->declare_reading(flags);
  return [file, chosen] { return perform(*file, *chosen); };
}

}  // namespace wattlab::app
